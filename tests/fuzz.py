"""Random floors, fleets, tasks, planners and faults.

`python -m tests.fuzz 0 1000` runs those seeds; the test suite runs a slice.
"""

import sys
import traceback

import numpy as np

import baselines
import warehouse_env
from tests.support import drive

COORDINATED = ("prioritized", "whca", "cbs", "ecbs", "pbs", "pibt", "lacam", "flow", "learned")
UNCOORDINATED = ("astar", "random")
ONBOARD = ("right_of_way", "learned_local", "random")
STEPS = 300


def draw(seed):
    """The settings, and the policy's name and options."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    task = pick("orders", "orders", "goals", "one_shot")
    rows, columns, width = pick(2, 3, 4), pick(2, 3, 4), pick(2, 4, 6)
    sizes = f"block_rows={rows}, block_columns={columns}, block_width={width}"
    floor = f"warehouse({sizes}, stations={pick(1, rows, rows, rows + 2)})"
    if task != "orders":
        scattered = f"random(height=12, width=14, density={pick(0.1, 0.2)}, seed={seed})"
        kiva = "kiva(block_rows=2, block_columns=2, block_width=4)"
        floor = pick(floor, floor, scattered, scattered, kiva, "sortation(height=11, width=13)")
    robots = int(rng.integers(1, pick(15, 15, 15, 19)))
    settings = {
        "map": floor,
        "task": task,
        "robots": robots,
        "max_cycles": STEPS,
        "order_rate": pick(0.05, 0.2, 0.6),
        "service_steps": pick(0, 2, 2, 7),
        "allocator": pick("nearest", "hungarian", "cost_aware", whole_trip),
        "starvation_steps": pick(600, 20, None),
        "goals_revealed": pick(1, 1, 3),
        "route_length": pick(1, 1, 2, 4, 8),
        "message_loss": pick(0, 0.1, 0.3),
        "miss_probability": pick(0, 0.1, 0.3),
        "heartbeat_timeout_steps": pick(1, 3, 5),
        "fault_rate": pick(0, 0, 0.002),
        "rescue_steps": pick(0, 3, 20, 60),
        "repair_steps": pick(None, 0, 15),
        "observation": pick("compact", "compact", "flat"),
    }
    kills = [
        {"step": int(rng.integers(STEPS)), "kill_robot": int(rng.integers(robots))}
        for _ in range(pick(0, 0, 0, 2))
    ]
    settings["events"] = kills + _closures(rng, settings)
    name = pick(*COORDINATED, *COORDINATED, *UNCOORDINATED)
    # A small budget is quicker, and brings the fallbacks in.
    changed = {"window": pick("auto", 8, None), "budget": pick(3000, 30_000)}
    if name == "flow":
        changed["effort"] = pick(0, 1, 2, 3)
    # On its default budget, CBS takes thirty times as long as the others.
    defaults = name in UNCOORDINATED or rng.random() < (0.1 if name == "cbs" else 0.5)
    settings |= _radio(pick)
    if rng.random() < 0.15:
        name, defaults = pick(*ONBOARD), True
        settings |= {"route_length": 1, "control": "onboard", **baselines.make(name).interface}
    return settings, name, {} if defaults else changed


def _radio(pick):
    zone = {"rows": [0, pick(1, 5)], "columns": [pick(0, 3), 7], "loss": pick(0, 0.3, 0.5)}
    return {
        "burst_steps": pick(1, 1, 1, 3),
        "dead_zones": pick([], [], [zone]),
        "safety_stop_steps": pick(0, 5),
    }


def whole_trip(view, robots, orders):
    fetch = view.distances(view.cells[robots, None], orders["pickup"])
    return fetch + view.distances(orders["pickup"], orders["dropoff"])


def _closures(rng, settings):
    layout, events = warehouse_env.load_layout(settings["map"]), []
    for _ in range(rng.integers(4)):
        first = rng.integers(len(layout.largest_part))
        cells = layout.positions(layout.largest_part[first : first + rng.integers(1, 4)]).tolist()
        step = int(rng.integers(200))
        more = [
            {"step": step, "block_cells": cells},
            {"step": step + int(rng.integers(1, 150)), "unblock_cells": cells},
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
    env, policy = warehouse_env.parallel_env(**settings), baselines.make(name, **options)
    positions = np.stack([env.positions() for _ in drive(env, policy, seed)])
    metrics = env.metrics()
    found = {
        "violations": metrics["violations"] or _collides(positions),
        "lost orders": _has_lost_orders(env.view(), metrics),
        "safety_stops": name in (*COORDINATED, "right_of_way") and metrics["safety_stops"],
        "frozen": name in COORDINATED
        and metrics["frozen_from"] is not None
        and not ((options or _has_long_outages(settings)) and _thaws(settings, policy, seed)),
    }
    for _ in drive(env, policy, seed):
        pass
    found["another run differs"] = env.metrics() != metrics  # the hash is among them
    return {kind: value for kind, value in found.items() if value}


def _has_long_outages(settings):
    return settings["burst_steps"] > 1 or settings["dead_zones"]


def _thaws(settings, policy, seed):
    """With a short window, a small budget or long outages a fleet may be slow, but not stuck."""
    env = warehouse_env.parallel_env(**settings | {"max_cycles": STEPS + 30})
    later = (env.metrics() for _ in drive(env, policy, seed) if env.view().step > STEPS)
    return any(metrics["frozen_from"] is None for metrics in later)


def _collides(positions):
    """Whether robots jump, share a cell or swap, judged without the monitor."""
    here = positions[..., 0] >= 0
    jumps = (abs(np.diff(positions, axis=0)).sum(axis=2) > 1) & here[1:] & here[:-1]
    cells = positions @ (1000, 1)
    pairs = here[:, :, None] & here[:, None] & ~np.eye(here.shape[1], dtype=bool)
    follows = (cells[1:, :, None] == cells[:-1, None]) & pairs[1:] & pairs[:-1]
    shares = (cells[:, :, None] == cells[:, None]) & pairs
    return bool(jumps.any() or shares.any() or (follows & follows.swapaxes(1, 2)).any())


def _has_lost_orders(view, metrics):
    """Each order is delivered, held by one live robot, or waits because none can take it."""
    orders, (holders,) = view.orders, np.nonzero(view.order >= 0)
    held = orders[orders["robot"] >= 0]
    unreported = metrics["delivered"] - (metrics["orders"] - len(orders))
    walks = view.distances(view.cells[view.free_robots, None], view.pending_orders["pickup"])
    return bool(
        not 0 <= unreported <= len(view.agents) + metrics["deaths"]
        or sorted(view.order[holders]) != held["number"].tolist()
        or (view.lease[holders] != warehouse_env.Lease.LIVE).any()
        or (walks >= 0).any()
    )


def main(problems, draw):
    seeds = range(*map(int, sys.argv[1:]))
    failures = 0
    for seed in seeds:
        try:
            found = problems(seed)
        except Exception:
            found = traceback.format_exc()
        if found:
            failures += 1
            print(seed, found, *draw(seed), flush=True)
    print(f"{failures} of {len(seeds)} scenarios failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(problems, draw)
