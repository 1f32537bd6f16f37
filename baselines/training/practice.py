"""A learner driving one warehouse, and what it saw, chose and gained there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

import warehouse_env
from baselines.batched import BatchedPolicy
from baselines.learned.drivers import Chooser
from baselines.planners.flow import Flow
from baselines.planners.flow.lanes import STEP
from baselines.search.query import Query
from warehouse_env import Lease, View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import look_up

_USUAL_COST = 2 * STEP
_NEIGHBOURHOOD = np.add.outer(abs(np.arange(-2, 3)), abs(np.arange(-2, 3)))[None] <= 2


class Stretch(NamedTuple):
    """Arrays of (steps, robots, ...). Moves are in each robot's own frame."""

    inputs: Array
    allowed: Array
    logits: Array
    draws: Array  # the logits with noise: the robot tried the highest first
    labels: Array  # the teacher's move
    rewards: Array
    deciding: Array  # whether the robot was heard, and free to move
    cells: Array


class _Teacher(Flow):
    """Labels are the moves that it wishes for. Those left by PIBT would teach waiting in jams."""

    def prepare(self, view: View) -> None:
        super().prepare(view)
        self.wishes = np.zeros(len(view.agents), np.int64)

    def preferences(self, query: Query, cells: Array) -> Array:
        scores = super().preferences(query, cells)
        self.wishes[query.robots] = scores.argmax(axis=1)
        return scores


class Practice:
    def __init__(
        self,
        learner: Callable[[Chooser], Any],
        network: Callable[[Array], Array],
        settings: dict[str, Any],
        rng: np.random.Generator,
        taught: bool,
    ) -> None:
        self._network, self._rng, seed = network, rng, int(rng.integers(2**32, 2**62))
        self.envs = warehouse_env.vector_env(1, observation="compact", **settings)
        self.envs.reset(seed=seed)
        # Under one seed, the two lay the same lanes.
        self._learner = BatchedPolicy(self.envs, lambda: learner(self._choose), seed)
        self._teacher = BatchedPolicy(self.envs, _Teacher, seed) if taught else None
        self._noise = 0.0 if taught else 1.0
        self._chosen: tuple[Array, ...] = ()

    def drive(self, steps: int) -> Stretch:
        return Stretch(*map(np.stack, zip(*(self._step() for _ in range(steps)), strict=True)))

    def around(self, cells: Array, values: Array) -> Array:
        """For each step and robot, the sum of the values of the others within two moves."""
        layout, steps = self.envs.view().layout, np.arange(len(cells))[:, None]
        grid = np.zeros((len(cells), layout.size), np.float32)
        grid[steps, cells] = values
        sums = ndimage.correlate(
            grid.reshape(-1, *layout.kinds.shape), _NEIGHBOURHOOD, mode="constant"
        )
        return sums.reshape(grid.shape)[steps, cells] - values

    def _choose(self, inputs: Array, allowed: Array) -> Array:
        logits = self._network(inputs)
        draws = np.where(
            allowed, logits + self._noise * self._rng.gumbel(size=logits.shape), -np.inf
        )
        self._chosen, self._fresh = (inputs, allowed.copy(), logits, draws), True
        return draws

    def _step(self) -> Stretch:
        view, self._fresh = self.envs.view(), False
        actions, policy = self._learner.act(), self._learner.policies[0]
        taught = actions
        if self._teacher:
            self._teacher.act()
            taught = self._teacher.policies[0].wishes
        labels = (policy.true_actions() == taught[:, None]).argmax(axis=1)
        _, penalties, solved, *_ = self.envs.step(actions)
        free = (view.report_age == 0) & (view.service_left == 0) & (view.lease == Lease.LIVE)
        if solved[0]:  # the next step starts another episode
            self.envs.step(actions)
        gains = self._to_go(view, view) - self._to_go(view, self.envs.view())
        deciding = free & self._fresh & ~solved & self._chosen[1][np.arange(len(labels)), labels]
        rewards = gains.clip(-4, 4) * ~solved + penalties
        return Stretch(*self._chosen, labels, rewards.astype(np.float32), deciding, view.cells)

    def _to_go(self, goals: View, cells: View) -> Array:
        """Under the lanes, in usual moves."""
        observer, found = self._learner.policies[0].observer, np.empty(len(goals.goal), np.int64)
        there = np.where(cells.cells < 0, goals.goal, cells.cells)
        look_up(observer.tables, there, goals.goal.copy(), found)
        return found / _USUAL_COST
