"""What the planners built on space-time A* have in common."""

from baselines.execution.planner import Planner, Setup
from baselines.search.query import Query
from baselines.search.workspace import new_workspace, timed_paths
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array


class SearchingPlanner(Planner):
    avoids_moving_robots = True

    def solve(self, query: Query, distances: Distances) -> bool:
        """Leave each agent's path in `self.space`. Returns whether they are a plan."""
        raise NotImplementedError

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self.space = new_workspace(view.layout.size, len(view.agents), setup.budget)

    def plan(self, query: Query, distances: Distances, view: View) -> Array | None:
        solved = self.solve(query, distances)
        self.counts["expansions"] += query.budget - self.space.search.state["budget"][0]
        return (
            timed_paths(self.space.pool, self.space.path_of[: len(query.starts)])
            if solved
            else None
        )
