"""What the teammates of `fleetgym/Robot-v0` deliver beside a learner that ignores their plans.

python benchmarks/teammates.py
"""

import itertools

import gymnasium
import numpy as np

import baselines  # noqa: F401  registers the environment
from baselines.compare.report.statistics import estimate
from warehouse_env import View

SETTINGS = {"robots": 20, "order_rate": 0.2, "max_cycles": 600, "observation": "compact"}
SEEDS = range(5)


def towards_goal(view: View) -> int:
    steps = view.distances(view.moves[view.cells[0]], view.goal[0])
    return int(np.where(steps < 0, np.inf, steps).argmin())


LEARNERS = {
    "stops in an aisle": lambda view, rng: towards_goal(view) if view.step < 3 else 0,
    "moves at random": lambda view, rng: int(rng.integers(5)),
    "heads for its goal, never yielding": lambda view, rng: towards_goal(view),
}


def main() -> None:
    print("| Learner | Teammates | `give_way` | Orders an hour | Safety stops |")
    print("|---|---|---|---|---|")
    for name, teammates, give_way in itertools.product(LEARNERS, ("flow", "pibt"), (True, False)):
        env = gymnasium.make(
            "fleetgym/Robot-v0", teammates=teammates, give_way=give_way, **SETTINGS
        ).unwrapped
        runs = []
        for seed in SEEDS:
            env.reset(seed=seed)
            rng = np.random.default_rng(seed)
            for _ in range(SETTINGS["max_cycles"]):
                env.step(LEARNERS[name](env.view(), rng))
            runs.append(env.metrics())
        rate, stops = (
            estimate(run[k] for run in runs) for k in ("orders_per_hour", "safety_stops")
        )
        figures = f"{rate.mean:.0f} ± {rate.margin:.0f} | {stops.mean:.0f}"
        print(f"| {name} | `{teammates}` | {give_way} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
