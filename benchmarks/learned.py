"""The shipped warehouse agents on the test maps, as shares of `flow`, with stops priced.

python benchmarks/learned.py [--seeds 3]
"""

import numpy as np
import typer
from harness import data

import baselines
from baselines.compare.report.statistics import estimate
from baselines.training.floors import held_out


def interval(values: np.ndarray, form: str) -> str:
    found = estimate(values.tolist())
    return f"{found.mean:{form}} ± {found.margin:{form}}"


def main(seeds: int = 3) -> None:
    policies = ("flow", "learned", "flow(effort=0)", "right_of_way", "learned_local")
    print(
        "| Work | `flow` | `learned`, % | `flow(effort=0)`, % | `right_of_way`, % |"
        " `learned_local`, % | Without messages, % | Its stops |\n|---" + "|--:" * 7 + "|"
    )
    policies += ("learned_local(messages=False)",)
    for name, settings in held_out(data(".")).items():
        results = baselines.evaluate(policies, seeds=seeds, safety_stop_steps=5, **settings)
        key, form = (
            ("orders_per_hour", ",.0f") if "order_rate" in settings else ("throughput", ".2f")
        )
        runs = {each: [row for row in results.rows if row["policy"] == each] for each in policies}
        flow, *others = np.array([[row[key] for row in rows] for rows in runs.values()])
        local = runs.pop("learned_local")
        assert not any(row["safety_stops"] for rows in runs.values() for row in rows)
        stops = np.mean([row["safety_stops"] / row["steps"] / row["robots"] for row in local])
        shares = (interval(100 * each / flow, ".1f") for each in others)
        print(
            "|", " | ".join((name, interval(flow, form), *shares, f"{stops:.2%}")), "|", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
