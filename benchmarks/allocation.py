"""The `learned` allocator against `hungarian` and `cost_aware`, on maps and days it never saw.

python benchmarks/allocation.py [--seeds N] [--allocator "learned(weights='FILE')"]
"""

import typer

import baselines
from baselines.compare.report.statistics import Estimate, estimate

# Each test map with its fleet, and the orders a step that are a light and a heavy load for it.
FLOORS = {
    "large": ({"map": "warehouse_large", "robots": 60}, (0.2, 0.45)),
    "tall": (
        {
            "map": "warehouse(block_rows=12, block_columns=4, block_width=10, stations=6)",
            "robots": 40,
        },
        (0.15, 0.45),
    ),
}
RUN = {"route_length": 1, "max_cycles": 1800, "warmup_steps": 300, "observation": "compact"}
RIVALS = ("hungarian", "cost_aware")
METRICS = {
    "orders_per_hour": "Orders an hour",
    "order_wait_mean": "Mean steps from order to delivery",
}


def shown(figure: Estimate, sign: str = "") -> str:
    return f"{figure.mean:{sign}.1f} ± {figure.margin:.1f}"


def main(seeds: int = 10, allocator: str = "learned", workers: int = 1, out: str | None = None):
    tables = {metric: [] for metric in METRICS}
    for floor, (settings, rates) in FLOORS.items():
        sweep = {"order_rate": rates, "allocator": [*RIVALS, allocator]}
        results = baselines.evaluate(
            {"flow": "flow", "pibt": "pibt(station_turns=True)"},
            seeds=seeds,
            sweep=sweep,
            workers=workers,
            out=out,
            **settings,
            **RUN,
        )
        assert not results.failures, results.failures[0]["error"]
        runs = {}
        for row in results.rows:  # in the order of their seeds
            case = runs.setdefault((row["policy"], row["order_rate"]), {})
            case.setdefault(row["allocator"], []).append(row)
        for (policy, rate), case in sorted(runs.items()):
            for metric, lines in tables.items():
                means = [shown(estimate(run[metric] for run in each)) for each in case.values()]
                pairs = (zip(case[allocator], case[rival], strict=True) for rival in RIVALS)
                gains = [shown(estimate(a[metric] - b[metric] for a, b in p), "+") for p in pairs]
                lines.append([floor, f"`{policy}`", f"{3600 * rate:,.0f}", *means, *gains])
    header = ["Map", "Driver", "Offered", *(f"`{name}`" for name in (*RIVALS, allocator))]
    header += [f"Less `{rival}`" for rival in RIVALS]
    for metric, lines in tables.items():
        print(f"\n{METRICS[metric]}:\n")
        for line in (header, ["---"] * len(header), *lines):
            print(f"| {' | '.join(line)} |")


if __name__ == "__main__":
    typer.run(main)
