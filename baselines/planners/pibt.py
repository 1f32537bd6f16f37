"""PIBT as a policy."""

from baselines.execution.executor import executed
from baselines.execution.options import DEFAULT_WINDOW
from baselines.execution.planner import Planner, Setup
from baselines.search.pibt.rollout import roll_out
from baselines.search.pibt.state import new_pibt_state
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array

_LONGEST_ROLLOUT = 256


class Pibt(Planner):
    """Priority inheritance with backtracking: looks one step ahead, never searches, never fails."""

    shares_goals = clears_ways = True

    def default_window(self, view: View) -> int:
        """With orders it is rolled out like the other planners; else it decides step by step."""
        return DEFAULT_WINDOW if view.task == "orders" else view.route_length

    def default_period(self, view: View, window: int) -> int:
        rolled_out = view.task == "orders" or window == NO_WINDOW
        return super().default_period(view, window) if rolled_out else 1

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self._pibt = new_pibt_state(view.layout.size, len(view.agents), setup.dead_ends)

    def plan(self, query: Query, distances: Distances, view: View) -> Array:
        steps = _LONGEST_ROLLOUT if query.window == NO_WINDOW else query.window
        if view.task != "orders" and self.options.window == "auto":
            steps = min(steps, query.lookahead + self.setup.period - 1)  # no more can be released
        return roll_out(self._pibt, query, distances, steps)


pibt = executed(Pibt)
