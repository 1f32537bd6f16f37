"""The published warehouse system's ablations, each one keyword here.

python benchmarks/ablations.py [--seeds N]
"""

from typing import Any

import typer
from harness import mean, play

PLANNERS = ("pibt", "whca", "prioritized", "ecbs")
AISLE = [[7, column] for column in range(16, 22)]
CLOSURE = [{"step": 900, "block_cells": AISLE}, {"step": 2700, "unblock_cells": AISLE}]


def main(seeds: int = 10) -> None:
    def row(
        label: str, options: str = "", planners: tuple[str, ...] = PLANNERS, **settings: Any
    ) -> None:
        settings |= {"warmup_steps": 600, "observation": "compact"}
        options = ", ".join(filter(None, ("station_turns=True", options)))
        runs = [[play(f"{p}({options})", s, **settings) for s in range(seeds)] for p in planners]
        every = [run for of_planner in runs for run in of_planner]
        rates = " / ".join(f"{mean(of_planner, 'orders_per_hour'):.0f}" for of_planner in runs)
        stops = sum(run["safety_stops"] + run["violations"] for run in every)
        frozen = sum(run["frozen_from"] is not None for run in every)
        print(f"| {label} | {rates} | {stops:,} | {frozen} of {len(every)} |", flush=True)

    print(f"| Run | Orders an hour: {' / '.join(PLANNERS)} | Stops and violations | Frozen |")
    late = {"robots": 25, "miss_probability": 0.1}
    for traffic in ("graph", "reservations", "none"):
        row(f"25 robots, 10% missed, `traffic={traffic}`", f"traffic={traffic}", **late)
    for options in ("window=None", "window=None, recovery=False", "window=None, traffic=none"):
        row(f"the same, `prioritized({options})`", options, ("prioritized",), **late)
    row("25 robots", robots=25)
    row("25 robots, an aisle closed for half the hour", robots=25, events=CLOSURE)
    row("10 robots")
    row("10 robots, an aisle closed for half the hour", events=CLOSURE)
    row("10 robots, 30% lost", message_loss=0.3)
    row("10 robots, 20% lost, `silent_robots=trust`", "silent_robots=trust", message_loss=0.2)
    row("scenario `faulty`: 20% lost, 10% missed, a closure, two deaths", scenario="faulty")


if __name__ == "__main__":
    typer.run(main)
