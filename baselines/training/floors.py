"""The fixed split of maps, and the runs that the warehouse agents train on."""

from pathlib import Path
from typing import Any

import numpy as np

from warehouse_env import Kind, load_layout

TRAINING_MAPS = (
    "kiva(block_rows=5, block_columns=3, block_width=6)",
    "kiva(block_rows=6, block_columns=2, block_width=12)",
    "kiva(block_rows=7, block_columns=4, block_width=8)",
    "blocks(block_rows=6, block_columns=7, block_height=2, block_width=5, margin=3)",
    "blocks(block_rows=7, block_columns=9, block_height=1, block_width=4, margin=4)",
    "blocks(block_rows=9, block_columns=8, block_height=1, block_width=2, margin=5)",
    "blocks(block_rows=6, block_columns=8, block_height=2, block_width=3, margin=5)",
    "blocks(block_rows=8, block_columns=4, block_height=2, block_width=8, margin=2)",
    "blocks(block_rows=5, block_columns=6, block_height=2, block_width=4, aisle=2, margin=2)",
    "sortation(height=21, width=35)",
    "sortation(height=27, width=41)",
    *(f"random(height=24, width=28, density={0.05 * n:.2f}, seed={100 + n})" for n in range(1, 7)),
    "kiva(block_rows=2, block_columns=1, block_width=7)",
    "blocks(block_rows=2, block_columns=3, block_height=2, block_width=3, margin=1)",
    "blocks(block_rows=7, block_columns=5, block_height=2, block_width=6, margin=1)",
    "random(height=9, width=11, density=0.15, seed=110)",
    "rooms(rows=6, columns=6, size=3, loops=0.7, seed=101)",
    "rooms(rows=5, columns=6, size=4, loops=0.5, seed=102)",
    "rooms(rows=3, columns=4, size=6, loops=0.8, seed=103)",
    "maze(rows=11, columns=13, loops=0.4, seed=101)",
    "maze(rows=9, columns=15, loops=0.2, seed=102)",
    "comb(aisles=12, length=4, width=4)",
)
TRAINING_MAPS_WITH_STATIONS = (
    "warehouse_small",
    "warehouse(block_rows=6, block_columns=5, block_width=8)",
    "warehouse(block_rows=7, block_columns=9, block_width=5, stations=10)",
    "warehouse(block_rows=2, block_columns=3, block_width=3)",
    "warehouse(block_rows=3, block_columns=2, block_width=5, stations=2)",
)
_POGEMA = {"map": "pogema/warehouse-maps.yaml", "task": "goals", "max_cycles": 256}
_GOALS = {"task": "goals", "max_cycles": 500}
_LARGE = {
    "map": "warehouse_large",
    "robots": 100,
    "order_rate": 1,
    "max_cycles": 1800,
    "warmup_steps": 600,
}
_FAULTS = {"message_loss": 0.2, "miss_probability": 0.1, "fault_rate": 2e-5}
# On maps never trained on. Files are under the folder of outside benchmarks.
_TESTS: dict[str, dict[str, Any]] = {
    "POGEMA's warehouse, 192": _POGEMA | {"robots": 192},
    "kiva, 140": _GOALS | {"instance": "lifelong/kiva/kiva_140.json"},
    "League `warehouse_small`, 400": _GOALS
    | {"instance": "league/2023/warehouse/EI23-warehouse_small_400.json"},
    "`sortation_small`, 600": _GOALS
    | {"instance": "lifelong/sortation_small/sortation_small_0_600.json"},
    "warehouse-10-20-10-2-1, 1,000": _GOALS
    | {"map": "movingai/warehouse-10-20-10-2-1.map", "robots": 1000},
    "random-32-32-20, 200": _GOALS | {"map": "movingai/random-32-32-20.map", "robots": 200},
    "room-32-32-4, 200": _GOALS | {"map": "movingai/room-32-32-4.map", "robots": 200},
    "maze-32-32-2, 120": _GOALS | {"map": "movingai/maze-32-32-2.map", "robots": 120},
    "A tiny warehouse, 16": _GOALS
    | {"map": "kiva(block_rows=1, block_columns=1, block_width=4)", "robots": 16},
    "`warehouse_large`, 100, orders": _LARGE,
    "The same, with faults": _LARGE | _FAULTS,
}


def held_out(data: Path) -> dict[str, dict[str, Any]]:
    """The settings of each test, with its files in the folder `data`."""
    return {
        name: {key: data / value if "/" in str(value) else value for key, value in settings.items()}
        for name, settings in _TESTS.items()
    }


def draw_settings(rng: np.random.Generator, most_crowded: float, orders: bool) -> dict[str, Any]:
    """Settings: a training map, a fleet on up to that share of its floor, and perhaps faults."""
    floor = str(rng.choice(TRAINING_MAPS_WITH_STATIONS if orders else TRAINING_MAPS))
    layout = load_layout(floor)
    work: dict[str, Any]
    if orders:
        robots = int(rng.uniform(0.2, 1) * np.count_nonzero(layout.kinds == Kind.PARKING))
        work = {"order_rate": robots * rng.uniform(0.004, 0.025)}
    else:
        robots = int(rng.uniform(0.05, most_crowded) * len(layout.largest_part))
        task = "one_shot" if rng.random() < 0.08 else "goals"
        robots //= 3 if task == "one_shot" else 1
        work = {"task": task, "start_cells": layout.positions(layout.largest_part)}
        if task == "one_shot":
            work["goal_cells"] = work["start_cells"]
    faults = {}
    if rng.random() < (0.5 if orders else 0.15):
        faults = {
            "message_loss": rng.uniform(0, 0.25),
            "miss_probability": rng.uniform(0, 0.15),
            "fault_rate": rng.uniform(0, 0.02) / robots,
            "rescue_steps": 60,
        }
    return {"map": floor, "robots": max(robots, 1)} | work | faults


def draw_radio(rng: np.random.Generator, message_size: int) -> dict[str, Any]:
    """For robots that decide on board: clean, lossy or in bursts, and now and then no messages."""
    return {
        "message_loss": rng.uniform(0, 0.7) * (rng.random() < 0.5),
        "burst_steps": int(rng.choice([1, 1, 4, 12])),
        "message_size": message_size * (rng.random() < 0.85),
    }
