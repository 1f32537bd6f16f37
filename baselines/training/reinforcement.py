"""`learned_local`: PPO on board, on each robot's progress and that of its neighbours."""

from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import nn

from baselines.learned.intents import MESSAGE_SIZE
from baselines.learned.onboard import LearnedLocal
from baselines.planners.flow.guidance_graph import STEP
from baselines.planners.onboard.senses import OnboardPolicy
from baselines.training.advantages import advantages_of
from baselines.training.floors import draw_radio
from baselines.training.practice import STRETCH_STEPS, Choice, DriverRecipe, PracticeRun, masked
from baselines.training.recipe import clipped_gain, perceptron
from warehouse_env import Layout, View
from warehouse_env.layout.distances import look_up
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array

_STOP_STEPS = (0, 2, 5, 5, 5, 8)
_STOP_PENALTY, _PENALTY_A_STOP_STEP = 0.3, 0.2  # beyond the progress that it costs
_USUAL_COST, _MOST_GAIN = 2 * STEP, 4
_DISCOUNT, _TRACE, _ENTROPY = 0.95, 0.8, 0.015
_VALUE_SCALE = 5  # brings the critic's outputs near 1
_NEIGHBOURHOOD = np.add.outer(abs(np.arange(-2, 3)), abs(np.arange(-2, 3)))[None] <= 2


class _RewardedRun(PracticeRun):
    def deciding(self, view: View, allowed: Array) -> Array:
        return allowed.sum(axis=1) > 1

    def gains(self) -> tuple[Array, Array]:
        """Where each robot last chose, and what its move gained under the lanes, in usual moves."""
        cells, goals = self.learner.own["cell"].copy(), self.learner.own["goal"].copy()
        now = self.env.positions() @ (self.env.view().layout.width, 1)
        present = (cells != NOWHERE) & (now >= 0)
        ends = np.concatenate([cells[present], now[present]]).astype(np.int32)
        costs, gains = np.empty(len(ends), np.int64), np.zeros(len(cells), np.float32)
        look_up(self.learner.tables.distances, ends, np.tile(goals[present], 2), costs)
        gains[present] = np.subtract(*costs.reshape(2, -1)) / _USUAL_COST
        return cells, gains.clip(-_MOST_GAIN, _MOST_GAIN)


class LocalRecipe(DriverRecipe):
    name, observation = LearnedLocal.name, LearnedLocal.observation
    learner, run = LearnedLocal, _RewardedRun
    widths = 192, 96, 64, 5
    rounds, noise, most_crowded, rate, minibatch = 240, 1.0, 0.3, 1.2e-3, 2048

    def aids(self) -> dict[str, nn.Module]:
        return {"critic": perceptron(self.network[0].in_features, 96, 32, 1)}

    def settings(self, world: dict[str, Any], rng: np.random.Generator | None) -> dict[str, Any]:
        stop_steps, radio = 5, {"message_size": MESSAGE_SIZE}
        if rng is not None:
            stop_steps, radio = int(rng.choice(_STOP_STEPS)), draw_radio(rng, MESSAGE_SIZE)
        penalty = _STOP_PENALTY + _PENALTY_A_STOP_STEP * stop_steps
        priced = {
            "safety_stop_steps": stop_steps,
            "reward_weights": {"goal": 0, "safety_stop": -penalty},
        }
        return world | radio | priced | {**OnboardPolicy.interface}

    def lessons(self, run: _RewardedRun) -> dict[str, Array]:
        steps = []
        for _, choice, penalties in run.drive(STRETCH_STEPS):
            cells, gains = run.gains()
            steps.append((*choice, cells, gains + penalties))
        if len(steps) < 2:
            return {}
        *chosen, cells, rewards = map(np.stack, zip(*steps, strict=True))
        choices = Choice(*chosen)
        with torch.no_grad():
            values = self._values(self.tensor(choices.inputs)).numpy(force=True)
        advantages = _advantages(rewards, values)
        columns = {
            "inputs": choices.inputs,
            "allowed": choices.allowed,
            "logits": choices.logits,
            "moves": choices.draws.argmax(axis=-1, keepdims=True),
            # No robot would give way for its own sake alone.
            "advantages": _sum_nearby(advantages, cells, run.env.view().layout),
            "returns": values + advantages,
        }
        choices.deciding[-1] = False  # the last step only gives the values that the others end on
        return {name: column[choices.deciding] for name, column in columns.items()}

    def loss(self, batch: dict[str, torch.Tensor], done: float) -> torch.Tensor:
        now = masked(self.network(batch["inputs"]), batch["allowed"]).log_softmax(1)
        before = masked(batch["logits"], batch["allowed"]).log_softmax(1)
        ratio = (now - before).gather(1, batch["moves"])[:, 0].exp()
        advantages = batch["advantages"] / batch["advantages"].std()
        gain = clipped_gain(ratio, advantages)
        entropy = -(now.exp() * now).sum(1)
        error = (self._values(batch["inputs"]) - batch["returns"]) / _VALUE_SCALE
        return (error.square() - gain - _ENTROPY * (1 - done) * entropy).mean()

    def _values(self, inputs: torch.Tensor) -> torch.Tensor:
        return _VALUE_SCALE * self.networks["critic"](inputs)[..., 0]


def _advantages(rewards: Array, values: Array) -> Array:
    """(steps, robots) The last step pays its own value, so the others end on that."""
    rewards, last = np.vstack([rewards[:-1], values[-1:]]), np.zeros(values.shape, bool)
    last[-1] = True
    by_robot = advantages_of(rewards.T.ravel(), values.T.ravel(), last.T.ravel(), _DISCOUNT, _TRACE)
    return by_robot.reshape(values.T.shape).T


def _sum_nearby(values: Array, cells: Array, layout: Layout) -> Array:
    """(steps, robots) Over the robots within two moves, itself included."""
    steps, grid = np.arange(len(cells))[:, None], np.zeros((len(cells), layout.size), np.float32)
    present = cells != NOWHERE
    grid[present.nonzero()[0], cells[present]] = values[present]
    sums = ndimage.correlate(grid.reshape(-1, *layout.kinds.shape), _NEIGHBOURHOOD, mode="constant")
    return sums.reshape(grid.shape)[steps, cells]
