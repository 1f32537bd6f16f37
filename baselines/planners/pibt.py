"""PIBT as a policy."""

from baselines.execution.executor import Executor
from baselines.execution.options import DEFAULT_WINDOW
from baselines.search.query import NO_WINDOW, Query
from baselines.search.rollout import roll_out
from warehouse_env import View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances

_LONGEST_ROLLOUT = 256


class Pibt(Executor):
    """Priority inheritance with backtracking: looks one step ahead, never searches, never fails."""

    shares_goals = True

    def default_window(self, view: View) -> int:
        """With orders it is rolled out like the other planners; else it decides step by step."""
        return DEFAULT_WINDOW if view.task == "orders" else view.route_length

    def default_period(self, view: View) -> int:
        return (
            super().default_period(view) if view.task == "orders" or self.window == NO_WINDOW else 1
        )

    def plan(self, query: Query, distances: Distances) -> Array:
        steps = _LONGEST_ROLLOUT if query.window == NO_WINDOW else query.window
        return roll_out(self.crowd, query, distances, steps)
