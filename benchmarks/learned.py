"""The shipped warehouse agents on the test maps, beside `flow` and `pibt`, through `env.step`.

python benchmarks/learned.py [--seeds 10]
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


def main(seeds: int = 10) -> None:
    policies = ("flow", "learned", "flow(effort=0)", "pibt", "learned_local")
    print(
        "| Work | `flow` | `learned` | Of `flow`, % | `flow(effort=0)` | `pibt` | `learned_local` |"
        " Over `pibt` | Its stops |\n|---" + "|--:" * 8 + "|"
    )
    for name, settings in held_out(data(".")).items():
        results = baselines.evaluate(policies, seeds=seeds, observation="compact", **settings)
        key, form = (
            ("orders_per_hour", ",.0f") if "order_rate" in settings else ("throughput", ".2f")
        )
        runs = [[row for row in results.rows if row["policy"] == each] for each in policies]
        assert not any(row["safety_stops"] for of_policy in runs[:-1] for row in of_policy)
        flow, learned, lanes, pibt, local = np.array([[row[key] for row in rows] for rows in runs])
        stops = np.mean([row["safety_stops"] / row["steps"] / row["robots"] for row in runs[-1]])
        cells = (
            *(interval(each, form) for each in (flow, learned)),
            interval(100 * learned / flow, ".1f"),
            *(interval(each, form) for each in (lanes, pibt, local)),
            interval(local / pibt, ".2f"),
            f"{stops:.1%}",
        )
        print("|", " | ".join((name, *cells)), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
