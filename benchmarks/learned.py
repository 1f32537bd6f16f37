"""The shipped warehouse agents on the test maps, beside `flow` and `pibt`, through `env.step`.

python benchmarks/learned.py [--seeds 10]
"""

import numpy as np
import typer
from harness import data

import baselines
from baselines.compare.statistics import estimate


def goals_on(floor: str, robots: int, steps: int) -> dict[str, object]:
    return {"map": data(floor), "task": "goals", "robots": robots, "max_cycles": steps}


def instance(path: str) -> dict[str, object]:
    return {"instance": data(path), "max_cycles": 500}


def interval(values: np.ndarray, form: str) -> str:
    found = estimate(values.tolist())
    return f"{found.mean:{form}} ± {found.margin:{form}}"


def main(seeds: int = 10) -> None:
    large = {"map": "warehouse_large", "robots": 100, "warmup_steps": 600, "max_cycles": 1800}
    faults = {"message_loss": 0.2, "miss_probability": 0.1, "fault_rate": 2e-5}
    cases = {
        "POGEMA's warehouse, 128": goals_on("pogema/warehouse-maps.yaml", 128, 256),
        "POGEMA's warehouse, 192": goals_on("pogema/warehouse-maps.yaml", 192, 256),
        "kiva, 140": instance("lifelong/kiva/kiva_140.json"),
        "League `warehouse_small`, 400": instance(
            "league/2023/warehouse/EI23-warehouse_small_400.json"
        ),
        "`sortation_small`, 600": instance("lifelong/sortation_small/sortation_small_0_600.json"),
        "warehouse-10-20-10-2-1, 1,000": goals_on("movingai/warehouse-10-20-10-2-1.map", 1000, 500),
        "random-32-32-20, 200": goals_on("movingai/random-32-32-20.map", 200, 500),
        "`warehouse_large`, 100, orders": large | {"order_rate": 1},
        "The same, with faults": large | faults | {"order_rate": 1},
    }
    policies = ("flow", "learned", "flow(effort=0)", "pibt", "learned_local")
    print(
        "| Work | `flow` | `learned` | Of `flow`, % | `flow(effort=0)` | `pibt` | `learned_local` |"
        " Over `pibt` | Its stops |\n|---" + "|--:" * 8 + "|"
    )
    for name, settings in cases.items():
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
