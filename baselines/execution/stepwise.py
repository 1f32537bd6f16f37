"""Policies that decide one step at a time: they rank each robot's moves, and PIBT settles them."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from baselines.execution.executor import Executor
from baselines.execution.options import ExecutionOptions
from baselines.search.query import NO_WINDOW, Query
from baselines.search.usher import line_up, move, new_usher
from warehouse_env import View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances

_LONGEST_ROLLOUT = 20


class StepwiseOptions(ExecutionOptions):
    station_turns: bool = Field(False, description="Off, the first robot to arrive is served")


class Stepwise(Executor):
    """Subclasses call `guide` in `prepare`, and give `preferences`."""

    Options: ClassVar[type[ExecutionOptions]] = StepwiseOptions
    shares_goals = True
    looks_past_goal = False

    def preferences(self, query: Query, cells: Array) -> Array:
        """(agents, 5) float32: a score for each move from these cells. Higher is tried first."""
        raise NotImplementedError

    def guide(self, view: View, tables: Distances, wait_cost: int) -> None:
        """Name the cost-to-go that ranks the robots, and each one's moves of equal score."""
        self._guide = tables
        self.usher = new_usher(view, self.dead_ends, self.options.recovery, wait_cost)

    def default_window(self, view: View) -> int:
        return view.route_length

    def default_period(self, view: View) -> int:
        return 1

    def steps_to_plan(self, query: Query) -> int:
        """As many as can be released, or as must last until the next call."""
        least = _LONGEST_ROLLOUT if query.window == NO_WINDOW else 1
        return max(self.moves_ahead(self.view), self.period, least)

    def plan(self, query: Query, distances: Distances) -> Array:
        cells = np.empty((self.steps_to_plan(query) + 1, len(query.starts)), np.int32)
        cells[0] = query.starts
        for step in range(len(cells) - 1):
            line_up(self.usher, self._guide, query, self.view.robots, cells[step])
            scores = self.preferences(query, cells[step])
            move(self.usher, self._guide, query, cells[step], scores, cells[step + 1])
        return cells.T

    def counters(self) -> dict[str, int]:
        counters = super().counters()
        return counters and counters | {"overruled": int(self.usher.overruled[0])}
