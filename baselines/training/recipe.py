"""What a way of training is."""

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from baselines.learned.model import Model
from warehouse_env.support.jit import Array

FIRST_SEED = 2**32  # of the runs trained on; tests and benchmarks use those below
RULED_OUT = -1e4  # the logit of a forbidden action; minus infinity would give NaN gradients
_CLIP = 0.2


class TrainingRecipe:
    """Makes one model from nothing, in rounds.

    Between two rounds all that matters is in `networks`, `optimizer` and `memory`, so a run that
    resumes from its checkpoint ends with the same weights as one that was never stopped.
    """

    name: ClassVar[str]
    observation: ClassVar[Mapping[str, Any]]  # as in `Model`; JSON values, so no tuples
    widths: ClassVar[tuple[int, ...]]  # of the layers after the input, the output last
    rounds: ClassVar[int]  # for the shipped weights
    plotted: ClassVar[str]  # the figure of `train_round` that is the learning curve

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.network = perceptron(self.observation["size"], *self.widths)
        self.networks = nn.ModuleDict({"shipped": self.network, **self.aids()}).to(device)
        self.optimizer = torch.optim.Adam(self.networks.parameters(), fused=True)
        self.memory: dict[str, Array] = {}

    def aids(self) -> dict[str, nn.Module]:
        """Networks that only training needs, such as a critic."""
        return {}

    def train_round(self, done: float, rng: np.random.Generator) -> dict[str, float]:
        """Train on, `done` of the way through (from 0, and below 1). Returns figures to log."""
        raise NotImplementedError

    def model(self, command: str = "") -> Model:
        """A copy of the network as it stands."""
        layers = tuple(
            (layer.weight.T.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
            for layer in self.network
            if isinstance(layer, nn.Linear)
        )
        return Model(self.name, self.observation, layers, command)

    def descend(self, loss: torch.Tensor, rate: float) -> None:
        """One step of the optimizer."""
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.networks.parameters(), 1.0)
        self.optimizer.step()


def perceptron(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*[part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU())][:-1])


def clipped_gain(ratio: torch.Tensor, advantages: torch.Tensor) -> torch.Tensor:
    """PPO's objective, for each sample."""
    return torch.minimum(ratio * advantages, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantages)
