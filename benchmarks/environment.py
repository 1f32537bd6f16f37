"""Robot-steps a second of the environment alone: random actions, with observations and resets.

    python benchmarks/environment.py [--pogema PYTHON] [--compile]

PYTHON is the interpreter of an environment of its own that has pogema 1.4.0.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import typer
from harness import data, rival

import warehouse_env

EPISODE = 256
FAULTS = {
    "message_loss": 0.2,
    "miss_probability": 0.1,
    "fault_rate": 1e-4,
    "repair_steps": 60,
    "events": [
        {"step": 50, "block_cells": [[16, column] for column in range(30, 36)]},
        {"step": 150, "unblock_cells": [[16, column] for column in range(30, 36)]},
    ],
}
POGEMA = """
import sys, time, numpy as np
from pogema import GridConfig, pogema_v0
rows = open(sys.argv[1]).read().split("map\\n")[1].replace("@", "#")
for integration in (None, "PettingZoo"):
    config = GridConfig(map=rows, num_agents=256, on_target="restart", collision_system="soft",
                        obs_radius=5, max_episode_steps=256, seed=0, integration=integration)
    env = pogema_v0(config)
    moves, best = np.random.default_rng(0).integers(0, 5, (256, 256)).tolist(), 0
    for _ in range(4):
        steps = [dict(zip(env.possible_agents, row)) if integration else list(row) for row in moves]
        began = time.process_time()
        env.reset()
        for actions in steps:
            env.step(actions)
        best = max(best, 256 * 256 / (time.process_time() - began))
    print(best)
"""


def rate(env: Any, robots: int, steps: int = EPISODE, same_day: bool = False) -> float:
    """The best of several episodes. With `same_day`, no episode but the first builds tables."""
    moves = np.random.default_rng(0).integers(0, 5, (steps, robots))
    if isinstance(env, warehouse_env.WarehouseEnv):
        moves = [dict(zip(env.possible_agents, row, strict=True)) for row in moves.tolist()]
    best = 0.0
    for episode in range(2 if steps > EPISODE else 12):
        began = time.process_time()
        env.reset(seed=0 if same_day else 100 * episode)
        for actions in moves:
            env.step(actions)
        best = max(best, steps * robots / (time.process_time() - began))
    return best


def both(robots: int, warehouses: int = 8, steps: int = EPISODE, **settings: Any) -> np.ndarray:
    """The rates of the parallel and the vector face."""
    settings |= {"robots": robots, "max_cycles": steps}
    same_day = steps < EPISODE
    vector = rate(
        warehouse_env.vector_env(warehouses, **settings), warehouses * robots, steps, same_day
    )
    return np.array([rate(warehouse_env.parallel_env(**settings), robots, steps, same_day), vector])


def show(label: str, rates: np.ndarray, note: str = "") -> None:
    print(f"{label:<44}{rates[0] / 1e6:>9.2f}M{rates[1] / 1e6:>9.2f}M  {note}", flush=True)


def launch(cache: str | None = None) -> float:
    code = "import warehouse_env as w; e = w.parallel_env(); e.reset(); e.step({})"
    began = time.perf_counter()
    rival(
        "env",
        f"FLEETGYM_CACHE={cache or os.environ.get('FLEETGYM_CACHE', '')}",
        sys.executable,
        "-c",
        code,
    )
    return time.perf_counter() - began


def main(pogema: Path | None = None, compile: bool = False) -> None:
    kiva = {"map": data("lifelong/kiva/kiva.map"), "task": "goals"}
    print(f"{'robot-steps a second':<44}{'parallel':>10}{'vector':>10}")
    ours = both(256, **kiva)
    show("kiva, 256 robots", ours)
    if pogema:
        theirs = np.array(rival(pogema, "-c", POGEMA, kiva["map"])[0].split()[::-1], float)
        show("pogema (PettingZoo; native)", theirs, "ours: {:.1f}x, {:.1f}x".format(*ours / theirs))
    show("the same, compact observation", both(256, observation="compact", **kiva))
    show("the same, routes of 8 (one move each)", both(256, route_length=8, **kiva))

    orders = {"map": "warehouse(block_rows=10, block_columns=14, block_width=8)", "order_rate": 0.5}
    for steps in (3600, EPISODE):  # early on, every idle robot's home has a table to repair
        clean, faulty = (both(256, 8, steps, **orders, **faults) for faults in ({}, FAULTS))
        show(f"orders, 256 robots, {steps} steps", clean)
        show(
            "the same, every fault on", faulty, "slower by {:.2f}x, {:.2f}x".format(*clean / faulty)
        )
    show("orders, 10 robots (vector: 256 warehouses)", both(10, 256))

    for robots, size in (
        (100, "8, block_columns=3"),
        (1000, "25, block_columns=11"),
        (10_000, "70, block_columns=25"),
    ):
        floor = {"map": f"kiva(block_rows={size}, block_width=8)", "task": "goals"}
        layout = warehouse_env.load_layout(floor["map"])
        floor["map"] = warehouse_env.Layout(layout.kinds, goal_marks=layout.goal_marks)
        show(f"{robots:,} robots in one warehouse, tables built", both(robots, 1, 64, **floor))

    print(f"launch to the first step: {min(launch() for _ in range(3)):.2f} s")
    if compile:
        with tempfile.TemporaryDirectory() as empty:
            print(f"the same with nothing compiled: {launch(empty):.0f} s")


if __name__ == "__main__":
    typer.run(main)
