"""The recipe of `rail_learned`: PPO, with one network for all trains, each on its own costs."""

import functools

import numpy as np
import torch
from torch import nn

from baselines.training.advantages import advantages_of
from baselines.training.recipe import (
    FIRST_SEED,
    RULED_OUT,
    TrainingRecipe,
    clipped_gain,
    perceptron,
)
from flatland_bridge.engine.episode import CompiledEpisode
from flatland_bridge.engine.generator import generate
from flatland_bridge.learned.driver import NAME, OBSERVATION
from flatland_bridge.learned.rules import INPUTS, WAIT
from flatland_bridge.training.episodes import Experience, play
from flatland_bridge.training.split import draw_recipe
from warehouse_env.support.jit import Array

_RULES = "4.2.6"  # where braking is free, trains learn to dawdle until they miss the end
_TRACE = 0.8  # GAE's lambda, a decision. Nothing is discounted.
_EPOCHS, _BATCH = 3, 1024
_RATE, _DOUBT = 1e-3, 0.003  # both fall evenly to 0
# The first score of any branch, for a moving train and for any other. Halts at random teach little,
# and so does one wait by a train that would set out at its next chance anyway.
_KEEN, _SHY = 3.0, -1.5


class RailRecipe(TrainingRecipe):
    name = NAME
    observation = OBSERVATION
    widths = (96, 64, 1)
    rounds = 400
    plotted = "score"
    railways = 24  # in a round

    def __init__(self, device: torch.device) -> None:
        super().__init__(device)
        first, second, last = self.network[::2]
        with torch.no_grad():  # one unit of each layer carries `moving` to the score
            first.weight[0], second.weight[0], first.bias[0], second.bias[0] = 0, 0, 0, 0
            first.weight[0, INPUTS.index("moving")] = second.weight[0, 0] = 2
            last.weight[0, 0], last.bias[0] = (_KEEN - _SHY) / 4, _SHY

    def aids(self) -> dict[str, nn.Module]:
        return {"critic": perceptron(2 * len(INPUTS), 96, 64, 1)}

    def train_round(self, done: float, rng: np.random.Generator) -> dict[str, float]:
        episodes = [
            CompiledEpisode(
                generate(draw_recipe(rng), int(rng.integers(FIRST_SEED, 2**62))),
                _RULES,
            )
            for _ in range(self.railways)
        ]
        experience = play(episodes, self.model(), rng)
        self._learn(experience, 1 - done)
        return experience.figures | {"decisions": len(experience.costs)}

    def _learn(self, experience: Experience, to_go: float) -> None:
        tensor = functools.partial(torch.as_tensor, device=self.device)
        inputs, allowed, answers = map(tensor, experience[:3])
        outlook, critic = tensor(_two_best_branches(experience.inputs)), self.networks["critic"]
        with torch.no_grad():
            before = self._log_odds(inputs, allowed).gather(1, answers[:, None])[:, 0]
            values = critic(outlook)[:, 0]
        rewards = -experience.costs
        estimates = values.numpy(force=True)
        advantages = tensor(advantages_of(rewards, estimates, experience.last, 1.0, _TRACE))
        returns = values + advantages
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)

        for _ in range(_EPOCHS):
            for rows in torch.randperm(len(answers)).chunk(max(len(answers) // _BATCH, 1)):
                odds = self._log_odds(inputs[rows], allowed[rows])
                ratio = (odds.gather(1, answers[rows, None])[:, 0] - before[rows]).exp()
                gain = clipped_gain(ratio, advantages[rows])
                # Unlike entropy, this still pulls on an answer that has become very unlikely.
                doubt = (odds * allowed[rows]).sum(dim=1)
                error = (critic(outlook[rows])[:, 0] - returns[rows]).square()
                self.descend((error - gain - _DOUBT * to_go * doubt).mean(), _RATE * to_go)

    def _log_odds(self, inputs: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
        """The log softmax of `driver.scores`."""
        asking, branches = allowed[:, :WAIT].nonzero(as_tuple=True)
        table = torch.where(allowed, 0.0, RULED_OUT)
        table[asking, branches] = self.network(inputs[asking, branches])[:, 0]
        return table.log_softmax(dim=1)


def _two_best_branches(inputs: Array) -> Array:
    """The critic's inputs. No switch has more than two ways on."""
    rank = inputs[..., INPUTS.index("detour")] - 2 * inputs[..., INPUTS.index("open")]
    best = np.argsort(rank, axis=1, kind="stable")[:, :2]
    return inputs[np.arange(len(inputs))[:, None], best].reshape(len(inputs), -1)
