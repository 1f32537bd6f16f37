"""`learned`: the network drives, and `flow` says what it should have done (DAgger).

Labels cost less than learning from them, so each is used once and none is kept.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.learned.drivers import Learned
from baselines.planners.flow import Flow
from baselines.search.query import Query
from baselines.training.practice import STRETCH_STEPS, Day, DriverRecipe, masked
from warehouse_env import View
from warehouse_env.compiled import Array

_NO_LABEL = -1
# A robot that wishes to wait in doubt starts a jam, and the shield stops one that must wait anyway.
_LABEL_WEIGHTS = 0.45, 1.0, 1.0, 1.0, 1.0


class _Teacher(Flow):
    """Labels are the moves that it wishes for, before PIBT."""

    def prepare(self, view: View) -> None:
        super().prepare(view)
        self.wishes = np.zeros(len(view.agents), np.int64)

    def preferences(self, query: Query, cells: Array) -> Array:
        scores = super().preferences(query, cells)
        self.wishes[query.robots] = scores.argmax(axis=1)
        return scores


class _TaughtDay(Day):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.teacher = _Teacher()
        self.teacher.reset(self.env.view(), self.seed)  # under one seed, both lay the same lanes

    def act(self, view: View) -> dict[str, Any]:
        self.teacher.wishes.fill(_NO_LABEL)
        self.teacher.routes(view)
        return super().act(view)


class LearnedRecipe(DriverRecipe):
    name, observation, learner, day = Learned.name, Learned.observation, Learned, _TaughtDay
    widths = 256, 128, 64, 5
    rounds, noise, most_crowded, rate, minibatch = 120, 0.0, 0.42, 1e-3, 1024

    def lessons(self, day: _TaughtDay) -> dict[str, Array]:
        rows = []
        for _, choice, _ in day.drive(STRETCH_STEPS):
            labels = (day.learner.true_actions() == day.teacher.wishes[:, None]).argmax(axis=1)
            kept = choice.deciding & choice.allowed[np.arange(len(labels)), labels]
            kept &= day.teacher.wishes != _NO_LABEL
            rows.append((choice.inputs[kept], choice.allowed[kept], labels[kept]))
        columns = map(np.concatenate, zip(*rows, strict=True))
        return dict(zip(("inputs", "allowed", "labels"), columns, strict=False))

    def loss(self, batch: dict[str, torch.Tensor], done: float) -> torch.Tensor:
        logits = masked(self.network(batch["inputs"]), batch["allowed"])
        return nn.functional.cross_entropy(
            logits, batch["labels"], logits.new_tensor(_LABEL_WEIGHTS)
        )
