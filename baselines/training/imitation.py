"""`learned`: the network drives, and `flow` says what it should have done (DAgger).

Labels cost less than learning from them, so each is used once and none is kept.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.execution.executor import Executor
from baselines.execution.planner import Setup
from baselines.learned.drivers import Learned
from baselines.planners.flow.planner import Flow
from baselines.search.query import Query
from baselines.training.practice import STRETCH_STEPS, DriverRecipe, PracticeRun, masked
from warehouse_env import View
from warehouse_env.support.jit import Array

_NO_LABEL = -1
# A robot that wishes to wait in doubt starts a jam, and the shield stops one that must wait anyway.
_LABEL_WEIGHTS = 0.45, 1.0, 1.0, 1.0, 1.0


class _Teacher(Flow):
    """Labels are the moves that it wishes for, before PIBT."""

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self.wishes = np.zeros(len(view.agents), np.int64)

    def preferences(self, query: Query, cells: Array, view: View, ahead: int) -> Array:
        scores = super().preferences(query, cells, view, ahead)
        self.wishes[query.robots] = scores.argmax(axis=1)
        return scores


class _TaughtRun(PracticeRun):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.teacher = _Teacher()
        self._teaching = Executor(self.teacher)
        self._teaching.reset(self.env.view(), self.seed)  # one seed, so the same guidance graph

    def act(self, view: View) -> dict[str, Any]:
        self.teacher.wishes.fill(_NO_LABEL)
        self._teaching.routes(view)
        return super().act(view)


class LearnedRecipe(DriverRecipe):
    name, observation, learner, run = Learned.name, Learned.observation, Learned, _TaughtRun
    widths = 256, 128, 64, 5
    rounds, noise, most_crowded, rate, minibatch = 150, 0.0, 0.48, 1e-3, 1024

    def lessons(self, run: _TaughtRun) -> dict[str, Array]:
        rows = []
        for _, choice, _ in run.drive(STRETCH_STEPS):
            labels = (run.learner.true_actions() == run.teacher.wishes[:, None]).argmax(axis=1)
            kept = choice.deciding & choice.allowed[np.arange(len(labels)), labels]
            kept &= run.teacher.wishes != _NO_LABEL
            rows.append((choice.inputs[kept], choice.allowed[kept], labels[kept]))
        columns = map(np.concatenate, zip(*rows, strict=True))
        return dict(zip(("inputs", "allowed", "labels"), columns, strict=False))

    def loss(self, batch: dict[str, torch.Tensor], done: float) -> torch.Tensor:
        logits = masked(self.network(batch["inputs"]), batch["allowed"])
        return nn.functional.cross_entropy(
            logits, batch["labels"], logits.new_tensor(_LABEL_WEIGHTS)
        )
