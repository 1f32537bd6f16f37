"""Masked PPO for trains, in one file. All share one network, and drive through the shield.

python examples/train_rail.py                   # a couple of minutes on one core
"""

from dataclasses import dataclass

import numpy as np
import torch
import typer
from torch import nn

import baselines
import flatland_bridge
from flatland_bridge.observations import RailObserver, new_sheets


@dataclass
class Arguments:
    scenario: str = "rail_small"  # a new railway of this kind in every episode
    railways: int = 32
    updates: int = 120
    steps: int = 128  # of every train, between two updates
    minibatch: int = 1024
    learning_rate: float = 2e-3
    discount: float = 0.99
    trace: float = 0.9  # GAE's lambda
    clip: float = 0.2
    entropy: float = 0.005
    seeds: int = 10  # of the closing comparison
    seed: int = 0


def perceptron(inputs: int, outputs: int) -> nn.Sequential:
    hidden = nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


def log_odds(actor: nn.Module, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    return actor(observations).masked_fill(masks == 0, -1e4).log_softmax(-1)


class Driver:
    """The trained actor as a policy."""

    domain = "rail"

    def __init__(self, actor: nn.Module) -> None:
        self.actor = actor

    def reset(self, view, seed=None) -> None:
        self.observer = RailObserver(view)

    def act(self, observations, view) -> dict[str, int]:
        seen = new_sheets(len(view.agents))
        self.observer.fill(view, False, seen)
        odds = log_odds(self.actor, torch.from_numpy(seen.rows), torch.from_numpy(seen.masks))
        return dict(zip(view.agents, odds.argmax(-1).numpy() * seen.required, strict=True))


def main(args: Arguments) -> None:
    torch.manual_seed(args.seed)
    railways = flatland_bridge.vector_env(args.railways, args.scenario, reward="shaped")
    envs = flatland_bridge.VectorShield(railways)
    observations, infos = envs.reset(seed=1000 + args.seed)
    actor, critic = (perceptron(observations.shape[1], outputs) for outputs in (5, 1))
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], args.learning_rate)

    for update in range(args.updates):
        rollout = []
        for _ in range(args.steps):
            seen, masks = torch.from_numpy(observations), torch.from_numpy(infos["action_mask"])
            required = torch.from_numpy(infos["action_required"])
            with torch.no_grad():
                odds = log_odds(actor, seen, masks)
            # A train with no decision to make gets action 0, and teaches the actor nothing.
            actions = torch.multinomial(odds.exp(), 1) * required[:, None]
            observations, rewards, terminated, truncated, infos = envs.step(actions[:, 0].numpy())
            paid = torch.from_numpy(rewards.astype(np.float32) / 100)
            goes_on = torch.from_numpy(~(terminated | truncated))
            rollout.append((seen, masks, required, actions, odds.gather(1, actions), paid, goes_on))
        seen, masks, required, actions, before, paid, goes_on = map(
            torch.stack, zip(*rollout, strict=True)
        )

        with torch.no_grad():
            values = critic(torch.cat([seen, torch.from_numpy(observations)[None]]))[..., 0]
        advantages = paid + args.discount * goes_on * values[1:] - values[:-1]
        for step in reversed(range(args.steps - 1)):
            advantages[step] += args.discount * args.trace * goes_on[step] * advantages[step + 1]
        returns = advantages + values[:-1]

        # The critic also learns from a sample of the steps with no decision.
        used = (required | (torch.rand(required.shape) < 0.1)).nonzero()
        for part in used[torch.randperm(len(used))].split(args.minibatch):
            rows = tuple(part.T)
            odds = log_odds(actor, seen[rows], masks[rows])
            ratio = (odds.gather(1, actions[rows]) - before[rows])[:, 0].exp()
            advantage = advantages[rows] / advantages[required].std()
            gain = torch.minimum(
                ratio * advantage, ratio.clamp(1 - args.clip, 1 + args.clip) * advantage
            )
            gain += args.entropy * -(odds.exp() * odds).sum(-1)
            error = (critic(seen[rows])[:, 0] - returns[rows]).square()
            optimizer.zero_grad()
            (error - gain * required[rows]).mean().backward()
            optimizer.step()
        if update % 10 == 9 and (ended := [each for each in railways.final_metrics if each]):
            print(f"update {update + 1}: score {np.mean([each['score'] for each in ended]):.3f}")

    policies = {"trained": flatland_bridge.Shield(Driver(actor)), "sipp": "sipp"}
    print(baselines.evaluate(policies, args.scenario, args.seeds))


if __name__ == "__main__":
    commands = typer.Typer(add_completion=False)
    commands.command()(Arguments)
    if isinstance(parsed := commands(standalone_mode=False), Arguments):
        main(parsed)
