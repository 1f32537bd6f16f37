"""`learned` and `learned_local`: imitate `flow` on their own states (DAgger), then PPO."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from baselines.learned.drivers import Learned, LearnedLocal
from baselines.training.floors import draw_day
from baselines.training.practice import Practice, Stretch
from baselines.training.recipe import Recipe, perceptron
from warehouse_env.compiled import Array

_DAYS_WITH_GOALS, _DAYS_WITH_ORDERS = 7, 3  # side by side in a round
_STRETCHES, _STRETCH_STEPS = 6, 32
_DISCOUNT, _TRACE = 0.95, 0.8
_CLIP = 0.2


class DriverRecipe(Recipe):
    plotted = "progress"
    learner: ClassVar[Any]
    imitating: ClassVar[float]  # the first share of the rounds
    most_crowded: ClassVar[float]
    ranked: ClassVar[int]  # how many of a robot's choices, best first, make up its action
    penalties: ClassVar[dict[str, float]]
    care: ClassVar[float] = 0.5  # for each neighbour's gain, against its own
    rates = 1e-3, 2e-4
    minibatch = 1024, 2048
    critic_early = False
    entropy = 0.003

    def aids(self) -> dict[str, nn.Module]:
        return {"critic": perceptron(self.observation["size"], 64, 32, 1)}

    def train_round(self, done: float, rng: np.random.Generator) -> dict[str, float]:
        taught = done < self.imitating
        left = 1 - done / self.imitating if taught else (1 - done) / (1 - self.imitating)
        rate = self.rates[not taught] * (left + 0.01)
        if not taught and not self.memory:
            self._sharpen()
        floors = [
            Practice(
                self.learner,
                self._logits,
                draw_day(rng, self.most_crowded, orders) | {"reward_weights": self.penalties},
                rng,
                taught,
            )
            for orders in [False] * _DAYS_WITH_GOALS + [True] * _DAYS_WITH_ORDERS
        ]
        progress = []
        for _ in range(_STRETCHES):
            stretches = [floor.drive(_STRETCH_STEPS) for floor in floors]
            parts = [
                self._lessons(*pair, taught and not self.critic_early)
                for pair in zip(floors, stretches, strict=True)
            ]
            self._learn(parts, taught, rate)
            progress.append(np.concatenate([s.rewards.ravel() for s in stretches]).mean())
        return {"progress": np.mean(progress), "taught": taught}

    def _sharpen(self) -> None:
        """Imitation leaves doubts that, drawn from, would jam the floor."""
        self.memory["sharpened"] = np.ones(1)
        with torch.no_grad():
            for weights in self.network[-1].parameters():
                weights *= 2

    def _logits(self, inputs: Array) -> Array:
        with torch.no_grad():
            return self.network(torch.from_numpy(inputs).to(self.device)).numpy(force=True)

    def _lessons(self, floor: Practice, stretch: Stretch, quick) -> dict[str, torch.Tensor]:
        """A row for each decision. The last step only gives the values that the others end on."""
        inputs = torch.from_numpy(stretch.inputs).to(self.device)
        if quick:
            return {
                n: torch.from_numpy(getattr(stretch, n)[stretch.deciding])
                for n in ("inputs", "allowed", "labels")
            }
        with torch.no_grad():
            values = (
                self.networks["critic"](inputs)[..., 0].numpy(force=True) / (1 - _DISCOUNT) ** 0.5
            )
        advantages = np.zeros_like(values)
        for step in reversed(range(len(values) - 1)):
            ahead = values[step + 1] + _TRACE * advantages[step + 1]
            advantages[step] = stretch.rewards[step] + _DISCOUNT * ahead - values[step]
        # Nobody would give way for its own sake alone.
        shared = advantages + self.care * floor.around(stretch.cells, advantages)
        columns = {
            "allowed": stretch.allowed,
            "logits": stretch.logits,
            "choices": np.argsort(-stretch.draws)[..., : self.ranked],
            "labels": stretch.labels,
            "advantages": shared,
            "returns": (values + advantages) * (1 - _DISCOUNT) ** 0.5,
        }
        kept = torch.from_numpy(stretch.deciding[:-1]).to(self.device)
        tensors = {name: torch.from_numpy(array).to(self.device) for name, array in columns.items()}
        return {name: tensor[:-1][kept] for name, tensor in (tensors | {"inputs": inputs}).items()}

    def _learn(self, parts: list[dict[str, torch.Tensor]], taught: bool, rate: float) -> None:
        lessons = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        if "advantages" in lessons:
            lessons["advantages"] /= lessons["advantages"].std()
        count = len(lessons["labels"])
        for rows in torch.randperm(count).tensor_split(count // self.minibatch[not taught] + 1):
            batch = {
                name: tensor.index_select(0, rows.to(self.device))
                for name, tensor in lessons.items()
            }
            logits = self.network(batch["inputs"]).masked_fill(~batch["allowed"], -1e4)
            if "advantages" not in batch:
                self.descend(nn.functional.cross_entropy(logits, batch["labels"]), rate)
                continue
            values = self.networks["critic"](batch["inputs"])[:, 0]
            loss = (
                nn.functional.cross_entropy(logits, batch["labels"])
                if taught
                else self._ppo_loss(logits, batch)
            )
            self.descend(loss + nn.functional.mse_loss(values, batch["returns"]), rate)

    def _ppo_loss(self, logits: torch.Tensor, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        before = batch["logits"].masked_fill(~batch["allowed"], -1e4)
        ratio = (
            _log_chance(logits, batch["choices"]) - _log_chance(before, batch["choices"])
        ).exp()
        gain = torch.minimum(
            ratio * batch["advantages"], ratio.clamp(1 - _CLIP, 1 + _CLIP) * batch["advantages"]
        )
        chances = logits.log_softmax(1)
        return self.entropy * (chances.exp() * chances).sum(1).mean() - gain.mean()


def _log_chance(logits: torch.Tensor, choices: torch.Tensor) -> torch.Tensor:
    """Of drawing these moves in turn, without replacement."""
    total = logits.new_zeros(len(logits))
    for choice in choices.split(1, dim=1):
        total = total + logits.log_softmax(1).gather(1, choice)[:, 0]
        logits = logits.scatter(1, choice, -1e4)
    return total


class LearnedRecipe(DriverRecipe):
    name, observation, learner = Learned.name, Learned.observation, Learned
    widths = 256, 128, 64, 5
    rounds, imitating, most_crowded, ranked = 100, 0.4, 0.42, 2
    penalties = {"goal": 0}


class LocalRecipe(DriverRecipe):
    name, observation, learner = LearnedLocal.name, LearnedLocal.observation, LearnedLocal
    widths = 192, 96, 64, 5
    rounds, imitating, most_crowded, ranked = 100, 0.1, 0.25, 1
    penalties = {"goal": 0, "safety_stop": -0.5}
