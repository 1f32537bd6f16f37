"""Random floors, fleets, tasks, planners and faults.

`python -m tests.fuzz 0 1000` runs those seeds; the test suite runs a slice.
"""

import sys

import numpy as np

import baselines
import warehouse_env
from tests.support import drive

PLANNERS = ("prioritized", "whca", "cbs", "ecbs", "pbs", "pibt", "lacam")


def draw(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    task = pick("orders", "orders", "goals", "one_shot")
    rows, columns, width = pick(2, 3, 4), pick(2, 3, 4), pick(2, 4, 6)
    floor = f"warehouse(block_rows={rows}, block_columns={columns}, block_width={width})"
    if task != "orders":
        scattered = f"random(height=12, width=14, density={pick(0.1, 0.2)}, seed={seed})"
        floor = pick(floor, scattered, "kiva(block_rows=2, block_columns=2, block_width=4)")
    settings = {
        "map": floor,
        "task": task,
        "robots": int(rng.integers(1, 15)),
        "max_cycles": 300,
        "order_rate": pick(0.05, 0.2, 0.6),
        "service_steps": pick(0, 2, 2, 7),
        "allocator": pick("nearest", "hungarian", "cost_aware"),
        "goals_revealed": pick(1, 1, 3),
        "route_length": pick(1, 1, 2, 4, 8),
        "message_loss": pick(0, 0.1, 0.3),
        "miss_probability": pick(0, 0.1, 0.3),
        "heartbeat_timeout_steps": pick(1, 3, 5),
        "fault_rate": pick(0, 0, 0.002),
        "rescue_steps": pick(0, 3, 20, 60),
        "repair_steps": pick(None, 0, 15),
        "observation": "compact",
    }
    settings["events"] = _closures(rng, settings)
    return settings, pick(*PLANNERS), {"window": pick("auto", "auto", 8, None), "budget": 30_000}


def _closures(rng, settings):
    layout, events = warehouse_env.load_layout(settings["map"]), []
    for _ in range(rng.integers(4)):
        first = rng.integers(len(layout.largest_part))
        cells = layout.positions(layout.largest_part[first : first + rng.integers(1, 4)]).tolist()
        step = int(rng.integers(200))
        more = [
            {"step": step, "block_cells": cells},
            {"step": step + int(rng.integers(1, 100)), "unblock_cells": cells},
        ]
        try:
            warehouse_env.parallel_env(**settings, events=events + more)
        except ValueError as error:
            if "cuts the floor" not in str(error):
                raise
        else:
            events += more
    return events


def problems(seed):
    """What went wrong in one scenario; nothing, if all is well."""
    settings, name, options = draw(seed)
    env, policy, hashes = (
        warehouse_env.parallel_env(**settings),
        baselines.make(name, **options),
        set(),
    )
    for _ in range(2):
        for _ in drive(env, policy, seed):
            pass
        metrics = env.metrics()
        hashes.add(metrics["trajectory_hash"])
    found = {
        key: metrics[key] for key in ("safety_stops", "violations", "frozen_from") if metrics[key]
    }
    if len(hashes) > 1:
        found["hashes"] = hashes
    if metrics["delivered"] + metrics["orders_open"] != metrics["orders"]:
        found["lost orders"] = True
    return found


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    failures = 0
    for seed in seeds:
        if found := problems(seed):
            failures += 1
            print(seed, found, *draw(seed), flush=True)
    print(f"{failures} of {len(seeds)} scenarios failed")
    sys.exit(failures > 0)
