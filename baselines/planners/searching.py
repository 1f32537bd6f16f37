"""What the planners built on space-time A* have in common."""

from baselines.execution.planner import Planner, Setup
from baselines.search.lacam import lacam_search
from baselines.search.pibt.state import DeadEnds, new_pibt_state
from baselines.search.query import NO_WINDOW, Query
from baselines.search.workspace import new_workspace, timed_paths
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array

_FEW_AGENTS, _PROOF_BUDGET = 8, 2_000_000  # with more, there are too many configurations to try


class SearchingPlanner(Planner):
    avoids_moving_robots = True

    def solve(self, query: Query, distances: Distances) -> bool:
        """Leave each agent's path in `self.space`. Returns whether they are a plan."""
        raise NotImplementedError

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self.space = new_workspace(view.layout.size, len(view.agents), setup.budget)

    def plan(self, query: Query, distances: Distances, view: View) -> Array | None:
        if (
            view.task == "one_shot"
            and query.window == NO_WINDOW
            and self._is_impossible(query, distances)
        ):
            return None
        solved = self.solve(query, distances)
        self.counts["expansions"] += query.budget - self.space.search.state["budget"][0]
        return (
            timed_paths(self.space.pool, self.space.path_of[: len(query.starts)])
            if solved
            else None
        )

    def _is_impossible(self, query: Query, distances: Distances) -> bool:
        """A search through time would spend its whole budget to find out. LaCAM can prove it."""
        if not self.coordinated or query.fixed.shape[1] > 1 or len(query.starts) > _FEW_AGENTS:
            return False
        state = new_pibt_state(len(query.pockets), len(query.starts), DeadEnds.CORRIDORS)
        return lacam_search(state, query._replace(budget=_PROOF_BUDGET), distances).impossible
