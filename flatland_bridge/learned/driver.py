"""Drives every train by a network that scores one branch at a time. Waiting scores 0."""

from pathlib import Path

import numpy as np

from baselines.learned.model import Model
from flatland_bridge.engine.view import RailView
from flatland_bridge.learned.interlocking import Interlocking
from flatland_bridge.learned.rules import INPUTS, WAIT, Questions, questions
from flatland_bridge.observations import RailObserver, new_sheets
from flatland_bridge.observations.forecast import SIGHT
from warehouse_env.support.jit import Array

NAME = "rail_learned"
OBSERVATION = {"size": len(INPUTS), "sight": SIGHT, "inputs": list(INPUTS)}


def load_model(path: Path) -> Model:
    return Model.load(path, NAME, OBSERVATION)


def linear_model(bias: float, **weights: float) -> Model:
    """A rule of thumb in the network's place: a weighted sum of the named inputs."""
    column = np.zeros((len(INPUTS), 1), np.float32)
    column[[INPUTS.index(name) for name in weights], 0] = list(weights.values())
    return Model(NAME, OBSERVATION, ((column, np.array([bias], np.float32)),))


def scores(model: Model, asked: Questions) -> Array:
    """(asking, 4), with minus infinity for an answer that is not allowed."""
    table, branches = np.where(asked.allowed, 0, -np.inf), asked.allowed[:, :WAIT]
    table[:, :WAIT][branches] = model(asked.inputs[branches])[:, 0]
    return table


class NetworkDispatcher:
    """Takes the best answer; of equal ones, the first."""

    def __init__(self, model: Model, view: RailView, shielded: bool) -> None:
        self._model, self._observer = model, RailObserver(view)
        self._interlocking = Interlocking(view) if shielded else None
        self._counts = {"decisions": 0, "chosen_waits": 0}

    def act(self, view: RailView) -> Array:
        if view.timetable is not self._observer.timetable:
            raise ValueError("This view is of another episode: call the policy's reset() first.")
        sheets, actions = new_sheets(len(view.trains)), np.zeros(len(view.trains), np.int64)
        self._observer.fill(view, False, sheets)
        if sheets.required.any():
            if self._interlocking:
                self._interlocking.close_branches(view, sheets)
            asked = questions(sheets)
            asked.answer(answers := scores(self._model, asked).argmax(axis=1), actions)
            free = asked.allowed.sum(axis=1) > 1
            self._counts["decisions"] += int(free.sum())
            self._counts["chosen_waits"] += int((answers[free] == WAIT).sum())
        if self._interlocking:
            self._interlocking.guard(view, actions)
        return actions

    def counters(self) -> dict[str, int]:
        return self._counts | (self._interlocking.counters() if self._interlocking else {})
