"""Long runs on random maps with many pockets: `python -m tests.fuzz_long 0 200`."""

import numpy as np

import baselines
import warehouse_env
from tests import fuzz
from tests.support import drive

POLICIES = ("pibt", "flow", "flow(effort=0)", "learned", "whca", "lacam")


def draw(seed):
    """The settings, and the policy."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    floor = pick(
        f"rooms(rows=3, columns=4, size={pick(2, 3)}, loops={pick(0, 0.3)}, seed={seed})",
        f"maze(rows=6, columns=7, loops={pick(0, 0.1, 0.3)}, seed={seed})",
        f"comb(aisles={pick(4, 8)}, length={pick(2, 5, 9)}, width={pick(1, 2, 3)})",
        f"random(height=12, width=14, density={pick(0.2, 0.28, 0.35)}, seed={seed})",
    )
    free = len(warehouse_env.load_layout(floor).largest_part)
    settings = {"map": floor, "robots": max(int(free * rng.uniform(0.05, 0.5)), 1)}
    if rng.random() < 0.5:
        settings |= {
            "route_length": pick(1, 4),
            "message_loss": pick(0, 0.1),
            "miss_probability": pick(0, 0.1),
            "fault_rate": pick(0, 0.0001),
            "rescue_steps": 20,
            "repair_steps": 10,
        }
    return settings | {"max_cycles": 4000}, pick(*POLICIES)


def troubles(settings, name, seed=0, least_ratio=0.5):
    """What went wrong in a run; nothing, if all is well. Small fleets' rates vary a good deal."""
    env = warehouse_env.parallel_env(task="goals", observation="compact", **settings)
    earned = [sum(rewards.values()) for rewards in drive(env, baselines.make(name), seed)]
    _, second, _, last = (part.sum() for part in np.array_split(earned, 4))
    metrics = env.metrics()
    found = {name: metrics[name] for name in ("violations", "safety_stops", "starved")}
    found["decays"] = last <= least_ratio * second and (second, last)
    return {kind: value for kind, value in found.items() if value}


def problems(seed):
    return troubles(*draw(seed), seed)


if __name__ == "__main__":
    fuzz.main(problems, draw)
