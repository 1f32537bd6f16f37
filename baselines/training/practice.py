"""What the recipes of the two warehouse agents share: runs to practise on, and a yardstick."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from baselines.execution.executor import Executor
from baselines.execution.planner import Planner
from baselines.training.floors import TRAINING_MAPS, draw_settings
from baselines.training.recipe import FIRST_SEED, RULED_OUT, TrainingRecipe
from warehouse_env import Lease, View, parallel_env
from warehouse_env.support.jit import Array

_RUNS_WITH_GOALS, _RUNS_WITH_ORDERS = 7, 3  # side by side in a round
_STRETCHES = 6
STRETCH_STEPS = 32
_YARDSTICK = {"map": TRAINING_MAPS[0], "task": "goals", "robots": 120}
_YARDSTICK_STEPS = 128


class Choice(NamedTuple):
    """One step, with a row for each robot. Moves are in the robot's own frame."""

    inputs: Array
    allowed: Array
    logits: Array
    draws: Array  # the logits with noise: the robot tried the highest first
    deciding: Array  # whether its choice mattered


class PracticeRun:
    """A warehouse that the network drives."""

    def __init__(self, recipe: DriverRecipe, settings: dict[str, Any], seed: int) -> None:
        self.env = parallel_env(**{"observation": "compact"} | settings)
        self._observations, _ = self.env.reset(seed=seed)
        self.seed, self._recipe, self._rng = seed, recipe, np.random.default_rng(seed)
        self._chosen: tuple[Array, Array, Array, Array] | None = None
        self.learner = recipe.learner(self._choose)
        self._policy = Executor(self.learner) if isinstance(self.learner, Planner) else self.learner
        self._policy.reset(self.env.view(), seed)

    def drive(self, steps: int) -> Iterator[tuple[View, Choice, Array]]:
        """Take steps. Yields the view before each, the choice, and the environment's rewards."""
        for _ in range(steps):
            if not self.env.agents:
                return
            view, self._chosen = self.env.view(), None
            self._observations, rewards, *_ = self.env.step(self.act(view))
            if self._chosen:  # else no robot could be planned
                choice = Choice(*self._chosen, self.deciding(view, self._chosen[1]))
                yield view, choice, np.fromiter(rewards.values(), np.float32)

    def deciding(self, view: View, allowed: Array) -> Array:
        return (view.report_age == 0) & (view.service_left == 0) & (view.lease == Lease.LIVE)

    def act(self, view: View) -> dict[str, Any]:
        return self._policy.act(self._observations, view)

    def _choose(self, inputs: Array, allowed: Array) -> Array:
        with torch.no_grad():
            logits = self._recipe.network(self._recipe.tensor(inputs)).numpy(force=True)
        noise = self._recipe.noise * self._rng.gumbel(size=logits.shape)
        draws = np.where(allowed, logits + noise, -np.inf)
        self._chosen = inputs, allowed.copy(), logits, draws
        return draws


@contextmanager
def _quick_products() -> Iterator[None]:
    """Multiply matrices in bfloat16 where the processor can, which is twice as fast."""
    usual = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(usual)


class DriverRecipe(TrainingRecipe):
    """Each round opens fresh runs, and learns from them a stretch of steps at a time."""

    plotted = "goals a step"
    learner: ClassVar[Any]
    run: ClassVar[type[PracticeRun]] = PracticeRun
    noise: ClassVar[float]  # the temperature at which it drives
    most_crowded: ClassVar[float]  # the share of a floor that robots cover
    rate: ClassVar[float]  # at the start; it falls to nothing
    minibatch: ClassVar[int]

    def settings(self, world: dict[str, Any], rng: np.random.Generator | None) -> dict[str, Any]:
        """Of a run to practise on; with no `rng`, of the yardstick."""
        return world

    def lessons(self, run: Any) -> dict[str, Array]:
        """Drive a stretch. Returns arrays with a row for each decision; none if the run is over."""
        raise NotImplementedError

    def loss(self, batch: dict[str, torch.Tensor], done: float) -> torch.Tensor:
        raise NotImplementedError

    @_quick_products()
    def train_round(self, done: float, rng: np.random.Generator) -> dict[str, float]:
        runs = [
            self.run(
                self,
                self.settings(draw_settings(rng, self.most_crowded, orders), rng),
                int(rng.integers(FIRST_SEED, 2**62)),
            )
            for orders in [False] * _RUNS_WITH_GOALS + [True] * _RUNS_WITH_ORDERS
        ]
        for _ in range(_STRETCHES):
            parts = [part for run in runs if (part := self.lessons(run))]
            lessons = {
                name: self.tensor(np.concatenate([part[name] for part in parts]))
                for name in parts[0]
            }
            count = len(lessons["inputs"])
            for rows in (
                torch.randperm(count).to(self.device).tensor_split(count // self.minibatch + 1)
            ):
                batch = {name: column.index_select(0, rows) for name, column in lessons.items()}
                self.descend(self.loss(batch, done), self.rate * (1.01 - done))
        yardstick = PracticeRun(self, self.settings(_YARDSTICK, None), FIRST_SEED)
        for _ in yardstick.drive(_YARDSTICK_STEPS):
            pass
        return {self.plotted: yardstick.env.metrics()["throughput"]}

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)


def masked(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    return logits.masked_fill(~allowed, RULED_OUT)
