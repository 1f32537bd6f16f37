"""LaCAM as a policy."""

import numpy as np
from pydantic import Field

from baselines.execution.executor import executed
from baselines.execution.options import ExecutionOptions
from baselines.execution.planner import Planner, Setup
from baselines.search.lacam import lacam_search
from baselines.search.lns import improve
from baselines.search.pibt.state import new_pibt_state
from baselines.search.query import NO_WINDOW, Query
from baselines.search.workspace import new_workspace
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array

_RESTARTS, _RESTART_SHARE = 8, 0.7


class LacamOptions(ExecutionOptions):
    improve: bool = Field(
        True,
        description="On a one-shot problem, spend the rest of the budget lowering the sum of costs",
    )


class Lacam(Planner):
    """A complete search over configurations: solves one-shot problems of thousands of robots."""

    Options = LacamOptions
    looks_past_goal = False

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        cells, robots = view.layout.size, len(view.agents)
        self._pibt = new_pibt_state(cells, robots, setup.dead_ends)
        improves = self.options.improve and view.task == "one_shot" and setup.window == NO_WINDOW
        self._space = new_workspace(cells, robots, setup.budget) if improves else None

    def plan(self, query: Query, distances: Distances, view: View) -> Array | None:
        paths, used, _ = lacam_search(self._pibt, query, distances)
        if paths is not None and self._space is not None:
            paths, used = self._best_of_several(query, distances, paths, used)
            rest = query._replace(budget=query.budget - used)
            paths = improve(self._space, rest, distances, paths)
            used = query.budget - self._space.search.state["budget"][0]
        self.counts["expansions"] += used
        return paths

    def _best_of_several(
        self, query: Query, distances: Distances, best: Array, first: int
    ) -> tuple[Array, int]:
        """Other ties can give a far cheaper plan. Returns it, and the expansions used in all."""
        used = first
        for restart in range(1, _RESTARTS + 1):
            if used + 3 * first // 2 > _RESTART_SHARE * query.budget:
                break
            again = query._replace(key=query.key ^ restart << 32, budget=3 * first // 2)
            paths, more, _ = lacam_search(self._pibt, again, distances)
            used += more
            if paths is not None and _sum_of_costs(paths) < _sum_of_costs(best):
                best = paths
        return best, used


def _sum_of_costs(paths: Array) -> int:
    away = paths != paths[:, -1:]
    return int((away * np.arange(1, paths.shape[1] + 1)).max(axis=1).sum())


lacam = executed(Lacam)
