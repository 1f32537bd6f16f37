"""Scores of a rail policy on a suite of scenarios, and its planning time.

    python benchmarks/rail_scores.py curriculum --policy sipp
    python benchmarks/rail_scores.py core --rules 4.2.6 --seeds 1 2

Without `--seeds`, each scenario replays its saved malfunctions. The suites of files need
FLEETGYM_DATA, the folder with `flatland/reference.csv`.
"""

import argparse
import csv
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import flatland_bridge
from baselines import make
from flatland_bridge.settings import RECIPES, Recipe
from flatland_bridge.training.split import TEST, VALIDATION

GENERATED_MAPS = 2
HELD_OUT = {"validation": VALIDATION, "test": TEST}


class Stopwatch:
    """Calls a function, and adds up the CPU time that it takes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.seconds = function, 0.0

    def __call__(self, *arguments: Any) -> Any:
        began = time.process_time()
        result = self._function(*arguments)
        self.seconds += time.process_time() - began
        return result


def data_folder() -> Path:
    if not os.environ.get("FLEETGYM_DATA"):
        raise SystemExit("Set FLEETGYM_DATA to the folder of outside benchmark files.")
    return Path(os.environ["FLEETGYM_DATA"]) / "flatland"


def scenarios(suite: str) -> dict[str, dict[str, Any]]:
    """The settings of each scenario of a suite, by name."""
    if suite in HELD_OUT:
        return {
            f"map {each.map_seed}": {
                "scenario": each.scenario,
                "map_seed": each.map_seed,
                "generator": "flatland",
            }
            for each in HELD_OUT[suite]
        }
    if suite == "sparse":
        recipes = (
            Recipe(size=50, cities=4 + n % 2, trains=50, stops=n // 2 % 2) for n in range(10)
        )
        return {
            f"map {seed}": {"scenario": recipe, "map_seed": seed, "generator": "flatland"}
            for seed, recipe in enumerate(recipes, 5000)
        }
    if suite == "generated":
        return {
            f"{name} map {seed}": {"scenario": name, "map_seed": seed}
            for name in RECIPES
            for seed in range(GENERATED_MAPS)
        }
    with (data_folder() / "reference.csv").open(encoding="utf-8") as listing:
        rows = list(csv.DictReader(listing))
    files = [row["file"] for row in rows if row["core"] == "yes"] if suite == "core" else []
    files = files or [row["file"] for row in rows if suite in row["file"]]
    if not files:
        raise SystemExit(f"No file in reference.csv has {suite!r} in its name.")
    return {Path(file).stem: {"scenario": data_folder() / file} for file in files}


def play(env: Any, policy_name: str, seed: int) -> dict[str, Any]:
    policy = make(policy_name)
    observations, _ = env.reset(seed=seed)
    prepare, act = Stopwatch(policy.reset), Stopwatch(policy.act)
    prepare(env.view(), seed)
    while env.agents:
        observations, *_ = env.step(act(observations, env.view()))
    return env.metrics() | {"planning": prepare.seconds + act.seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", help="core, generated, sparse, validation, test, or a file's name")
    parser.add_argument("--policy", default="sipp_lns", help="such as 'sipp(overstay=False)'")
    parser.add_argument("--seeds", type=int, nargs="+", help="draw malfunctions from these")
    parser.add_argument("--rules", default="4.3.0", choices=("4.2.6", "4.3.0"))
    parser.add_argument("--calm", action="store_true", help="with no malfunctions")
    arguments = parser.parse_args()

    suite = scenarios(arguments.suite)
    play(flatland_bridge.parallel_env("rail_storm"), arguments.policy, 0)  # compiles
    print(f"{arguments.policy} under the rules of Flatland {arguments.rules}")
    print(f"{'scenario':26} seed   score    home  halts  deadlocked  planning s")
    runs: dict[int, list[dict[str, Any]]] = {}
    for name, settings in suite.items():
        draws = "off" if arguments.calm else "seeded" if arguments.seeds else "saved"
        env = flatland_bridge.parallel_env(malfunctions=draws, rules=arguments.rules, **settings)
        for seed in arguments.seeds or [0]:
            run = play(env, arguments.policy, seed)
            runs.setdefault(seed, []).append(run)
            print(
                f"{name:26} {seed:4} {run['score']:7.4f} {run['delivered_share']:7.1%} "
                f"{run['charged_halts']:6} {run['deadlocked']:11} {run['planning']:11.2f}",
                flush=True,
            )
    for seed, played in runs.items():
        score, delivered, trains, planning = np.sum(
            [[run[key] for key in ("score", "delivered", "trains", "planning")] for run in played],
            axis=0,
        )
        print(
            f"seed {seed}: score {score:.3f} of {len(played)}, {delivered / trains:.1%} home "
            f"(least {min(run['delivered_share'] for run in played):.1%}); "
            f"planning {planning:.1f} s"
        )


if __name__ == "__main__":
    main()
