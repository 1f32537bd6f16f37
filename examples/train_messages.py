"""Train robots that decide on board and invent their own messages, and see what those add.

pip install stable-baselines3 sb3-contrib
python examples/train_messages.py [--bits 2] [--steps N]

One network chooses each robot's move and the bits that it broadcasts. A message helps only those
who hear it, so each robot is also paid the mean reward of its warehouse.
"""

from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import numpy as np
import typer
from gymnasium.vector import VectorRewardWrapper
from sb3_contrib import MaskablePPO

import baselines
import warehouse_env
from baselines.adapters.sb3 import SB3VecEnv

WORLD = {
    "map": "random(height=10, width=10, density=0.1)",
    "task": "goals",
    "robots": 12,
    "max_cycles": 256,
    "message_loss": 0.1,
    "safety_stop_steps": 5,
    "reward_weights": {"progress": 0.1, "safety_stop": -0.3},
}


@dataclass
class Arguments:
    """Train with messages and without, then compare both with the onboard rule."""

    bits: int = 2
    steps: int = 1_000_000  # of one robot
    warehouses: int = 16
    seed: int = 0
    test_seeds: int = 5
    out: Path = Path("trained")


class SharedCredit(VectorRewardWrapper):
    def rewards(self, rewards: np.ndarray) -> np.ndarray:
        by_warehouse = rewards.reshape(self.unwrapped.warehouses, -1)
        return (by_warehouse + by_warehouse.mean(axis=1, keepdims=True)).ravel()


def train(arguments: Arguments, bits: int) -> str:
    interface = {
        "control": "onboard",
        "observation": "compact",
        "view_radius": 2,
        "message_size": bits,
    }
    warehouses = warehouse_env.vector_env(arguments.warehouses, **WORLD, **interface)
    envs = SB3VecEnv(SharedCredit(warehouses))
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=envs.num_envs * 4,
        n_epochs=3,
        learning_rate=2e-3,
        gamma=0.95,
        seed=arguments.seed,
        device="cpu",
    )
    model.interface = interface  # so that `evaluate` runs it as it was trained
    arguments.out.mkdir(parents=True, exist_ok=True)
    model.learn(arguments.steps).save(file := arguments.out / f"bits_{bits}.zip")
    return f"{file}(deterministic=False)"  # sampling breaks standoffs


def main(arguments: Arguments) -> None:
    policies = {"trained": train(arguments, arguments.bits), "silent": train(arguments, 0)}
    seeds = range(10**6, 10**6 + arguments.test_seeds)  # that training never saw
    print(baselines.evaluate([policies, "right_of_way", "random"], seeds=seeds, **WORLD))


if __name__ == "__main__":
    with_flags = wraps(Arguments, updated=())  # one for each field
    typer.run(with_flags(lambda **flags: main(Arguments(**flags))))
