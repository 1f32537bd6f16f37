"""`rail_learned` beside `sipp`, and beside rules of thumb in its network's place.

    python benchmarks/rail_learned.py test --seeds 1 2
    FLEETGYM_DATA=... python benchmarks/rail_learned.py curriculum

The suites are those of `rail_scores.py`. Intervals are 95%, over the scenarios of the suite.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from rail_scores import play, scenarios

import flatland_bridge
from baselines.compare.report.statistics import estimate
from flatland_bridge.learned.driver import linear_model

RULES = {
    "shortest route": linear_model(2, detour=-1),
    # Sets out only if a route is clear, prefers clear branches, and halts before a head-on.
    "clear route": linear_model(4, off_map=-6, clear=4, clear_detour=-1, detour=-0.5, head_on=-10),
}


def compare(suite: str, seeds: list[int] | None, rules: str, policies: dict[str, str]) -> None:
    results: dict[str, list] = {label: [] for label in policies}
    for settings in scenarios(suite).values():
        env = flatland_bridge.parallel_env(
            malfunctions="seeded" if seeds else "saved", rules=rules, **settings
        )
        for label, name in policies.items():
            runs = [play(env, name, seed) for seed in seeds or [0]]
            keys = ("score", "delivered_share", "delivered", "trains")
            results[label].append([np.mean([run[key] for run in runs]) for key in keys])
    print(f"{suite} under the rules of Flatland {rules}")
    print("policy            sum  score a scenario  home a scenario  home in all")
    for label, rows in results.items():
        scores, shares, delivered, trains = np.transpose(rows)
        score, share = estimate(scores), estimate(shares)
        print(
            f"{label:15} {scores.sum():5.2f} {score.mean:9.3f} ± {score.margin or 0:.3f} "
            f"{share.mean:8.1%} ± {share.margin or 0:5.1%} {delivered.sum() / trains.sum():12.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("--seeds", type=int, nargs="+", help="draw malfunctions from these")
    parser.add_argument("--rules", default="4.3.0", choices=("4.2.6", "4.3.0"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        policies = {
            "sipp": "sipp",
            "rail_learned": "rail_learned",
            "no shield": "rail_learned(shield=False)",
        }
        for label, model in RULES.items():
            path = Path(folder) / f"{label}.safetensors"
            model.save(path)
            policies[label] = f"rail_learned(weights={str(path)!r})"
        compare(arguments.suite, arguments.seeds, arguments.rules, policies)


if __name__ == "__main__":
    main()
