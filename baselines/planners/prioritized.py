"""Prioritized planning and WHCA*: plan, reserve, next."""

import numpy as np

from baselines.execution.executor import executed
from baselines.execution.options import DEFAULT_WINDOW
from baselines.planners.searching import SearchingPlanner
from baselines.search.query import Query
from baselines.search.reservations import HARD
from baselines.search.workspace import (
    NO_PATH,
    Workspace,
    adopt,
    begin_call,
    out_of_budget,
    plan_agent,
)
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import kernel


class _InOrder(SearchingPlanner):
    def solve(self, query: Query, distances: Distances) -> bool:
        restarts = plan_in_order(self.space, query, distances, HARD)
        self.counts["restarts"] += max(restarts, 0)
        return restarts >= 0


class Prioritized(_InOrder):
    """Robots plan in turn, oldest order first, and avoid one another all the way to their goals."""

    searches_past_window = True


class Whca(_InOrder):
    """Windowed cooperative A*: robots plan in turn, and avoid one another within the window."""

    def default_window(self, view: View) -> int:
        return DEFAULT_WINDOW


prioritized, whca = executed(Prioritized), executed(Whca)


@kernel
def plan_in_order(space: Workspace, query: Query, distances: Distances, weight: int) -> int:
    """Returns the restarts that it took, or -1. An agent with no path goes first next time."""
    agents = len(query.starts)
    order = np.empty(agents, np.int64)
    for agent in range(agents):
        order[agent] = agent
    space.search.state[0].budget = query.budget
    for restarts in range(agents + 1):
        begin_call(space, query, weight)
        for turn in range(agents):
            path = plan_agent(space, query, distances, order[turn], 1.0)
            if path == NO_PATH:
                break
            adopt(space, order[turn], path)
        else:
            return restarts
        if turn == 0 or out_of_budget(space):
            break
        for place in range(turn, 0, -1):
            order[place], order[place - 1] = order[place - 1], order[place]
    return -1
