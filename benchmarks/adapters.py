"""Robot-steps a second through each library interface: random actions, with masks and resets.

    python benchmarks/adapters.py [--episodes N]

Interfaces whose library is not installed are left out. Times are CPU time, on one core.
"""

import importlib.util
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import typer

import baselines
import warehouse_env

EPISODE = 256
# Warehouses of the vector interfaces, and settings.
FLEETS = {
    "10 robots": (64, {"robots": 10}),
    "256 robots": (
        4,
        {
            "map": "warehouse(block_rows=10, block_columns=14, block_width=8)",
            "robots": 256,
            "order_rate": 0.5,
        },
    ),
}
Episode = Callable[[], int]  # plays one, and returns its robot-steps


def moves(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 5, (EPISODE, *shape))


def stepping(envs: Any, step: Callable[[Any], Any]) -> Episode:
    actions = moves(envs.num_envs)

    def episode() -> int:
        for row in actions:
            step(row)
        return actions.size

    return episode


def vector(warehouses: int, settings: dict[str, Any]) -> Any:
    envs = warehouse_env.vector_env(warehouses, autoreset_mode="SameStep", **settings)
    envs.reset(seed=0)
    return envs


def bare(warehouses: int, settings: dict[str, Any]) -> Episode:
    envs = vector(warehouses, settings)
    return stepping(envs, envs.step)


def sb3(warehouses: int, settings: dict[str, Any]) -> Episode:
    from baselines.adapters.sb3 import SB3VecEnv

    envs = SB3VecEnv(warehouse_env.vector_env(warehouses, **settings))
    envs.seed(0)
    envs.reset()
    return stepping(envs, lambda row: (envs.env_method("action_masks"), envs.step(row)))


def torchrl(warehouses: int, settings: dict[str, Any]) -> Episode:
    import torch

    from baselines.adapters.torchrl import TorchRLEnv

    env = TorchRLEnv(warehouse_env.vector_env(warehouses, **settings))
    env.set_seed(0)
    state = env.reset()

    def step(row: np.ndarray) -> None:
        nonlocal state
        state["agents", "action"] = torch.from_numpy(row.reshape(warehouses, -1))
        _, state = env.step_and_maybe_reset(state)

    return stepping(env.envs, step)


def rllib(warehouses: int, settings: dict[str, Any]) -> Episode:
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv

    env = ParallelPettingZooEnv(warehouse_env.parallel_env(**settings))
    names = env.par_env.possible_agents
    actions = [dict(zip(names, row, strict=True)) for row in moves(len(names)).tolist()]
    env.reset(seed=0)

    def episode() -> int:
        for row in actions:
            env.step(row)
        env.reset()
        return EPISODE * len(names)

    return episode


def teacher(warehouses: int, settings: dict[str, Any]) -> Episode:
    envs = vector(warehouses, settings)
    policy = baselines.BatchedPolicy(envs, "pibt", seed=0)
    return stepping(envs, lambda _: envs.step(policy.act()))


def gymnasium_env(name: str, **options: Any) -> Callable[..., Episode]:
    def made(warehouses: int, settings: dict[str, Any]) -> Episode:
        env, rng = gymnasium.make(name, **options, **settings), np.random.default_rng(0)
        env.reset(seed=0)

        def episode() -> int:
            (_, info), ended = env.reset(), False
            while not ended:
                allowed = np.flatnonzero(info["action_mask"])
                *_, ended, info = env.step(allowed[rng.integers(len(allowed))])
            return EPISODE * settings["robots"]

        return episode

    return made


def minari(warehouses: int, settings: dict[str, Any]) -> Episode:
    def episode() -> int:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MINARI_DATASETS_PATH"] = folder
            return baselines.export_minari("speed-v0", "pibt", **settings).total_steps

    return episode


INTERFACES = {
    "`vector_env`": ("gymnasium", bare),
    "`SB3VecEnv`": ("stable_baselines3", sb3),
    "`TorchRLEnv`": ("torchrl", torchrl),
    "RLlib's `ParallelPettingZooEnv`": ("tree", rllib),  # which only Ray's RLlib extra brings
    "`BatchedPolicy`, `pibt` driving": ("gymnasium", teacher),
    "`Robot-v0`, `pibt` driving the rest": (
        "gymnasium",
        gymnasium_env("fleetgym/Robot-v0", teammates="pibt"),
    ),
    "`Dispatch-v0`, `pibt` driving": (
        "gymnasium",
        gymnasium_env("fleetgym/Dispatch-v0", driver="pibt"),
    ),
    "`export_minari`, `pibt` driving": ("minari", minari),
}


def rate(episode: Episode, episodes: int) -> float:
    """The best of several. The first builds distance tables."""
    best = 0.0
    for _ in range(episodes):
        began = time.process_time()
        best = max(best, episode() / (time.process_time() - began))
    return best


def main(episodes: int = 5) -> None:
    print(f"| Robot-steps a second | {' | '.join(FLEETS)} |\n|---|---|---|")
    for label, (library, make) in INTERFACES.items():
        if importlib.util.find_spec(library):
            made = (
                make(count, given | {"max_cycles": EPISODE}) for count, given in FLEETS.values()
            )
            rates = " | ".join(f"{rate(episode, episodes) / 1e6:.3f}M" for episode in made)
            print(f"| {label} | {rates} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
