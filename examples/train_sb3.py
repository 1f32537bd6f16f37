"""Train one network for every robot with Stable-Baselines3, then compare it with a planner.

pip install stable-baselines3 sb3-contrib
python examples/train_sb3.py [--no-masks] [--steps N] [--device cuda]
"""

from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import typer
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import baselines
import warehouse_env
from baselines.adapters.sb3 import SB3VecEnv

SETTINGS = {
    "task": "goals",
    "robots": 16,
    "max_cycles": 256,
    "observation": "compact",
    "reward_weights": {"progress": 0.1, "safety_stop": -0.05},
}


@dataclass
class Arguments:
    """Train, then compare with a planner."""

    masks: bool = True  # MaskablePPO, or else PPO
    steps: int = 1_000_000  # of one robot
    warehouses: int = 16
    seed: int = 0
    device: str = "cpu"
    rival: str = "pibt"
    test_seeds: int = 5
    out: Path = Path("trained")


def main(arguments: Arguments) -> None:
    envs = SB3VecEnv(warehouse_env.vector_env(arguments.warehouses, **SETTINGS))
    model = (MaskablePPO if arguments.masks else PPO)(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=envs.num_envs * 4,
        n_epochs=3,
        learning_rate=2e-3,
        gamma=0.97,
        ent_coef=0.01,
        seed=arguments.seed,
        device=arguments.device,
        verbose=1,
    )
    model.learn(arguments.steps, log_interval=8)
    arguments.out.mkdir(parents=True, exist_ok=True)
    model.save(file := arguments.out / "sb3.zip")

    # Sampled actions break the standoffs that two copies of one network get into.
    policies = {"trained": f"{file}(deterministic=False)"}
    seeds = range(10**6, 10**6 + arguments.test_seeds)  # days that training never saw
    results = baselines.evaluate([policies, arguments.rival, "random"], seeds=seeds, **SETTINGS)
    print(results)


if __name__ == "__main__":
    with_flags = wraps(Arguments, updated=())  # one for each field
    typer.run(with_flags(lambda **flags: main(Arguments(**flags))))
