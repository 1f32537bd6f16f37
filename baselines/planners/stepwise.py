"""Planners that decide one step at a time: they score each robot's moves for the shield."""

from typing import ClassVar

import numpy as np

from baselines.execution.planner import Planner, Setup
from baselines.search.pibt.shield import line_up, move, new_collision_shield
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array

_LONGEST_ROLLOUT = 20


class Stepwise(Planner):
    """Subclasses give `preferences`, and their `tables` rank the moves of equal score."""

    shares_goals = clears_ways = True
    looks_past_goal = False
    wait_cost: ClassVar[int] = 1  # on the scale of the guidance's moves

    def preferences(self, query: Query, cells: Array, view: View, ahead: int) -> Array:
        """(agents, 5) float32: a score for each move, some steps `ahead`. Higher is tried first."""
        raise NotImplementedError

    def default_window(self, view: View) -> int:
        return view.route_length

    def default_period(self, view: View, window: int) -> int:
        return 1

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self.shield = new_collision_shield(
            view, setup.dead_ends, self.options.recovery, self.wait_cost
        )

    def steps_to_plan(self, query: Query) -> int:
        """As many as can be released, or as must last until the next call."""
        least = _LONGEST_ROLLOUT if query.window == NO_WINDOW else 1
        return max(query.lookahead, self.setup.period, least)

    def plan(self, query: Query, distances: Distances, view: View) -> Array:
        cells = np.empty((self.steps_to_plan(query) + 1, len(query.starts)), np.int32)
        cells[0] = query.starts
        for step in range(len(cells) - 1):
            line_up(self.shield, distances, query, cells[step], step)
            scores = self.preferences(query, cells[step], view, step)
            move(self.shield, distances, query, scores, cells[step + 1])
        return cells.T

    def counters(self) -> dict[str, int]:
        return super().counters() | {"overruled": int(self.shield.overruled[0])}
