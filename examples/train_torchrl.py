"""Train one network for every robot with TorchRL's PPO, then compare it with a planner.

pip install torchrl
python examples/train_torchrl.py [--steps N] [--device cuda]
"""

from dataclasses import dataclass
from functools import wraps

import numpy as np
import torch
import typer
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import baselines
import warehouse_env
from baselines.adapters.torchrl import TorchRLEnv

SETTINGS = {
    "task": "goals",
    "robots": 16,
    "max_cycles": 256,
    "observation": "compact",
    "reward_weights": {"progress": 0.1, "safety_stop": -0.05},
}
ROLLOUT, EPOCHS, MINIBATCHES = 32, 3, 8


@dataclass
class Arguments:
    """Train, then compare with a planner."""

    steps: int = 1_000_000  # of one robot
    warehouses: int = 16
    seed: int = 0
    device: str = "cpu"
    rival: str = "pibt"
    test_seeds: int = 5


def main(arguments: Arguments) -> None:
    torch.manual_seed(arguments.seed)
    envs = warehouse_env.vector_env(arguments.warehouses, **SETTINGS)
    env = TorchRLEnv(envs, arguments.device)
    env.set_seed(arguments.seed)

    size = envs.single_observation_space.shape[0]
    network, values = (MLP(size, n, num_cells=[64, 64], device=arguments.device) for n in (5, 1))
    actor = ProbabilisticActor(
        TensorDictModule(network, [("agents", "observation")], [("agents", "logits")]),
        in_keys={"logits": ("agents", "logits"), "mask": ("agents", "action_mask")},
        out_keys=[("agents", "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(values, [("agents", "observation")], [("agents", "value")])
    keys = {name: ("agents", name) for name in ("reward", "value", "done", "terminated")}
    estimator = GAE(gamma=0.97, lmbda=0.95, value_network=critic, device=arguments.device)
    estimator.set_keys(**keys)
    objective = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
    objective.set_keys(action=("agents", "action"), **keys)
    optimizer = torch.optim.Adam(objective.parameters(), 2e-3)

    rounds = max(arguments.steps // (ROLLOUT * envs.num_envs), 1)
    frames = ROLLOUT * arguments.warehouses  # a frame is a step of one warehouse
    collector = Collector(
        env,
        actor,
        frames_per_batch=frames,
        total_frames=rounds * frames,
        auto_register_policy_transforms=False,
    )
    for number, batch in enumerate(collector, 1):
        rewards = batch["next", "agents", "reward"]
        for end in ("done", "terminated"):  # the warehouse's, for each of its robots
            batch["next", "agents", end] = batch["next", end][..., None].expand_as(rewards)
        with torch.no_grad():
            samples = estimator(batch).reshape(-1)
        advantages = samples["advantage"]
        samples["advantage"] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(EPOCHS):
            for rows in torch.randperm(frames).chunk(MINIBATCHES):
                losses = objective(samples[rows])
                optimizer.zero_grad()
                sum(
                    losses[f"loss_{part}"] for part in ("objective", "critic", "entropy")
                ).backward()
                torch.nn.utils.clip_grad_norm_(objective.parameters(), 0.5)
                optimizer.step()
        print(f"round {number} of {rounds}: reward a step {rewards.mean():.4f}")
    collector.shutdown()
    network.cpu()

    @torch.no_grad()
    def trained(observations, view):
        logits = network(torch.from_numpy(np.stack(list(observations.values()))))
        moves = MaskedCategorical(logits, mask=torch.tensor(view.action_masks, dtype=bool)).sample()
        return dict(zip(observations, moves.tolist(), strict=True))

    seeds = range(10**6, 10**6 + arguments.test_seeds)  # days that training never saw
    results = baselines.evaluate([trained, arguments.rival, "random"], seeds=seeds, **SETTINGS)
    print(results)


if __name__ == "__main__":
    with_flags = wraps(Arguments, updated=())  # one for each field
    typer.run(with_flags(lambda **flags: main(Arguments(**flags))))
