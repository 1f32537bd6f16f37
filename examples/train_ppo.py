"""PPO in one file, from scratch. All robots share one network, and drive through the shield.

python examples/train_ppo.py                    # a minute or two on two cores
python examples/train_ppo.py --central-critic   # MAPPO: the critic also sees `state()`
"""

import time
from dataclasses import dataclass

import numpy as np
import torch
import typer
from torch import nn

import baselines
import warehouse_env


@dataclass
class Arguments:
    map: str = "kiva"
    robots: int = 192
    warehouses: int = 8
    updates: int = 300
    steps: int = 32  # of every robot, between two updates
    minibatch: int = 2048
    learning_rate: float = 2e-3
    discount: float = 0.9
    trace: float = 0.8  # GAE's lambda
    clip: float = 0.2
    entropy: float = 0.01
    central_critic: bool = False
    seeds: int = 10  # of the closing comparison
    seed: int = 0
    device: str = "cpu"


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, 64), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


class Agent(nn.Module):
    def __init__(self, observed: int, state: int) -> None:
        super().__init__()
        self.actor, self.critic = perceptron(observed, 128, 5), perceptron(observed, 64, 1)
        self.overseer = perceptron(state, 64, observed) if state else None

    def moves(self, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """The log of each move's chance."""
        return self.actor(observations).masked_fill(masks == 0, -1e4).log_softmax(-1)

    def values(self, observations: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """Of (..., robots, observed) observations, with the (..., state) of their warehouses."""
        if self.overseer:
            observations = observations + self.overseer(states).unsqueeze(-2)
        return self.critic(observations).squeeze(-1)


class Driver:
    """The trained actor as a policy. It gives scores, which the shield turns into moves."""

    def __init__(self, actor: nn.Module) -> None:
        self.actor = actor.cpu()

    def __call__(self, observations: dict, view: warehouse_env.View) -> np.ndarray:
        return self.actor(torch.from_numpy(np.stack(list(observations.values())))).numpy(force=True)


def main(args: Arguments) -> None:
    torch.manual_seed(args.seed)
    settings = {"map": args.map, "task": "goals", "robots": args.robots, "view_radius": 3}
    settings["max_cycles"] = 8 * args.steps  # so that episodes end only when a rollout does
    warehouses = warehouse_env.vector_env(
        args.warehouses, reward_weights={"goal": 0, "progress": 0.3}, **settings
    )
    envs = baselines.VectorShield(warehouses)

    def tensor(array: np.ndarray) -> torch.Tensor:
        """With a row for each warehouse."""
        by_warehouse = array.reshape(args.warehouses, args.robots, *array.shape[1:])
        return torch.as_tensor(by_warehouse, device=args.device)

    def state() -> torch.Tensor:
        truth = warehouses.state() if args.central_critic else np.zeros((args.warehouses, 0))
        return torch.as_tensor(truth, dtype=torch.float32, device=args.device)

    seen, infos = envs.reset(seed=10_000 + args.seed)
    agent = Agent(seen.shape[1], state().shape[1]).to(args.device)
    optimizer = torch.optim.Adam(agent.parameters(), fused=True)
    began, in_environment = time.perf_counter(), 0.0

    for update in range(args.updates):
        rollout = []
        for _ in range(args.steps):
            observations, masks, states = tensor(seen), tensor(infos["action_mask"]), state()
            with torch.no_grad():
                chances = agent.moves(observations, masks)
                values = agent.values(observations, states)
            draws = chances - torch.empty_like(chances).exponential_().log()  # best first
            actions = draws.argmax(-1, keepdim=True)
            stepping = time.perf_counter()
            seen, rewards, _, ended, infos = envs.step(draws.flatten(0, 1).numpy(force=True))
            cells = tensor(warehouses.positions()).float()
            in_environment += time.perf_counter() - stepping
            taken, rewards = chances.gather(-1, actions), tensor(rewards).float()
            rollout.append((observations, masks, states, actions, taken, values, rewards, cells))
        observations, masks, states, actions, taken, values, rewards, cells = map(
            torch.stack, zip(*rollout, strict=True)
        )

        with torch.no_grad():  # a time limit is no real end, so its value counts too
            ahead, advantages = agent.values(tensor(seen), state()), torch.zeros_like(values)
        for step in reversed(range(args.steps)):
            advantages[step] = rewards[step] + args.discount * ahead - values[step]
            ahead = values[step] + args.trace * advantages[step]
        returns = values + advantages
        # A robot shares in the luck of those near it; else it would never make way.
        nearby = torch.cdist(cells, cells) < 2.1
        advantages = (advantages + (nearby.float() @ advantages.unsqueeze(-1)).squeeze(-1)) / 2
        advantages = (advantages - advantages.mean()) / advantages.std()

        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - update / args.updates)
        columns = observations, masks, states, actions, taken, advantages, returns
        for rows in torch.randperm(args.steps * args.warehouses).split(
            -(-args.minibatch // args.robots)
        ):
            observed, mask, truth, action, before, advantage, target = (
                column.flatten(0, 1)[rows] for column in columns
            )
            chances = agent.moves(observed, mask)
            ratio = (chances.gather(-1, action) - before).exp().squeeze(-1)
            clipped = ratio.clamp(1 - args.clip, 1 + args.clip)
            loss = (
                -torch.minimum(ratio * advantage, clipped * advantage).mean()
                + args.entropy * (chances.exp() * chances).sum(-1).mean()
                + nn.functional.mse_loss(agent.values(observed, truth), target)
            )
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
            optimizer.step()

        if ended.all():
            goals = np.mean([metrics["throughput"] for metrics in warehouses.final_metrics])
            print(f"{time.perf_counter() - began:4.0f} s: {goals:.2f} goals a step", flush=True)
            seen, infos = envs.reset()

    seconds = time.perf_counter() - began
    print(f"Trained in {seconds:.0f} s, {in_environment / seconds:.0%} of it in the environment.")
    policies = {"ppo": baselines.Shield(Driver(agent.actor)), "pibt": "pibt", "flow": "flow"}
    print(baselines.evaluate(policies, "kiva", seeds=args.seeds, **settings))


if __name__ == "__main__":
    commands = typer.Typer(add_completion=False)
    commands.command()(Arguments)
    if isinstance(parsed := commands(standalone_mode=False), Arguments):
        main(parsed)
