"""Train one network for every robot with RLlib's PPO, then compare it with a planner.

pip install "ray[rllib]"
python examples/train_rllib.py [--steps N] [--device cuda]

RLlib's env runner and learner work in this process, and Ray itself never starts.
"""

import os

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # read as Ray is imported

from dataclasses import dataclass
from functools import wraps

import numpy as np
import torch
import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env

import baselines
import warehouse_env

SETTINGS = {
    "task": "goals",
    "robots": 16,
    "max_cycles": 256,
    "observation": "compact",
    "reward_weights": {"progress": 0.1, "safety_stop": -0.05},
}
ROLLOUT = 128  # steps of the warehouse


@dataclass
class Arguments:
    """Train, then compare with a planner."""

    steps: int = 150_000  # of one robot
    seed: int = 0
    device: str = "cpu"
    rival: str = "pibt"
    test_seeds: int = 5


def main(arguments: Arguments) -> None:
    device = torch.device(arguments.device)
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"device: RLlib learns on cpu or cuda, not on {arguments.device!r}")
    register_env(
        "warehouse", lambda given: ParallelPettingZooEnv(warehouse_env.parallel_env(**given))
    )
    config = (
        PPOConfig()
        .environment("warehouse", env_config=SETTINGS)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], vf_share_layers=False))
        .env_runners(num_env_runners=0)
        .learners(num_gpus_per_learner=int(device.type == "cuda"), local_gpu_idx=device.index or 0)
        .training(lr=2e-3, gamma=0.97, lambda_=0.95, entropy_coeff=0.01, clip_param=0.2)
        .training(use_kl_loss=False, grad_clip=0.5)
        .debugging(seed=arguments.seed)
    )
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())

    def share_weights():
        runner.module.set_state(learner.module.get_state(inference_only=True))

    rounds = max(arguments.steps // (ROLLOUT * SETTINGS["robots"]), 1)
    for number in range(1, rounds + 1):
        share_weights()
        episodes = runner.sample(num_timesteps=ROLLOUT)
        reward = sum(episode.get_return() for episode in episodes) / ROLLOUT / SETTINGS["robots"]
        learner.update(
            episodes=episodes, num_epochs=3, minibatch_size=512, shuffle_batch_per_epoch=True
        )
        runner.get_metrics()  # which lets go of the finished episodes
        print(f"round {number} of {rounds}: reward a step {reward:.4f}")
    share_weights()
    module = runner.module["shared"]
    runner.stop()

    def trained(observations):
        batch = {"obs": torch.from_numpy(np.stack(list(observations.values())))}
        logits = module.forward_inference(batch)["action_dist_inputs"]
        moves = torch.distributions.Categorical(logits=logits).sample()
        return dict(zip(observations, moves.tolist(), strict=True))

    seeds = range(10**6, 10**6 + arguments.test_seeds)  # days that training never saw
    results = baselines.evaluate([trained, arguments.rival, "random"], seeds=seeds, **SETTINGS)
    print(results)


if __name__ == "__main__":
    with_flags = wraps(Arguments, updated=())  # one for each field
    typer.run(with_flags(lambda **flags: main(Arguments(**flags))))
