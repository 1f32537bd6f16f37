"""Whether throughput lasts: 10,000 steps on maps full of pockets, with and without faults.

python benchmarks/long_runs.py [--policy flow --policy pibt] [--steps 10000] [--workers 2]
"""

import itertools
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import typer
from harness import data

import baselines
import warehouse_env

# The map, and the shares of its free cells that robots cover.
TUNED_ON = {
    "movingai/room-32-32-4.map": (0.44,),
    "movingai/maze-32-32-2.map": (0.45,),
    "random(density=0.3)": (0.15,),
    "comb": (0.29, 0.5),
    "maze(rows=10, columns=10, loops=0)": (0.05, 0.2),
    "movingai/den312d.map": (0.1,),
}
HELD_OUT = {
    "rooms(rows=5, columns=7, size=4, loops=0.4, seed=3)": (0.05, 0.3),
    "maze(rows=12, columns=14, loops=0.3, seed=3)": (0.1, 0.4),
    "comb(aisles=14, length=9, width=3)": (0.2,),
    "maze(rows=7, columns=9, loops=0, seed=3)": (0.1, 0.5),
    "random(height=24, width=28, density=0.2, seed=3)": (0.5,),
    "random(height=24, width=28, density=0.35, seed=4)": (0.25,),
}
FAULTS = {
    "message_loss": 0.1,
    "miss_probability": 0.05,
    "fault_rate": 0.00002,
    "rescue_steps": 30,
    "repair_steps": 30,
    "route_length": 4,
}


def quarters(policy_name: str, settings: dict[str, Any], seed: int) -> tuple[np.ndarray, int]:
    """The goals in each quarter of a run, and how many robots starved."""
    env = warehouse_env.parallel_env(task="goals", observation="compact", **settings)
    policy, goals = baselines.make(policy_name), [0]
    env.reset(seed=seed)
    policy.reset(env.view(), seed=seed)
    for _ in range(4):
        for _ in range(settings["max_cycles"] // 4):
            env.step(policy.act({}, env.view()))
        goals.append(env.metrics()["goals"])
    assert not env.metrics()["safety_stops"]
    return np.diff(goals), env.metrics()["starved"]


def main(
    policy: list[str] | None = None, steps: int = 10_000, seeds: int = 1, workers: int = 2
) -> None:
    """Each cell: goals in 1,000 steps, the last quarter over the second, and any robots starved."""
    policies = policy or ["flow", "pibt", "learned"]
    print(
        "| Map | Robots |", *(f"`{name}`{note} |" for note in ("", ", faults") for name in policies)
    )
    with ProcessPoolExecutor(workers) as pool:
        for name, shares in (TUNED_ON | HELD_OUT).items():
            layout = warehouse_env.load_layout(data(name) if name.endswith(".map") else name)
            for share in shares:
                robots = round(share * len(layout.largest_part))
                world = {"map": layout, "robots": robots, "max_cycles": steps}
                cells = [
                    [pool.submit(quarters, each, world | faults, seed) for seed in range(seeds)]
                    for faults, each in itertools.product(({}, FAULTS), policies)
                ]
                summaries = (_summary([run.result() for run in runs], steps) for runs in cells)
                print(f"| `{name}` | {robots} |", *summaries, flush=True)


def _summary(runs: list[tuple[np.ndarray, int]], steps: int) -> str:
    goals, starved = np.mean([run[0] for run in runs], axis=0), sum(run[1] for run in runs)
    figures = f"{1000 * goals.sum() / steps:,.0f}, {goals[3] / goals[1]:.2f}"
    return f"{figures}, {starved} starved |" if starved else f"{figures} |"


if __name__ == "__main__":
    typer.run(main)
