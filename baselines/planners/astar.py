"""Independent A*: the baseline that every coordinated planner must beat."""

from typing import Literal

from pydantic import Field

from baselines.execution.executor import executed
from baselines.execution.options import ExecutionOptions
from baselines.planners.prioritized import plan_in_order
from baselines.planners.searching import SearchingPlanner
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances


class AStarOptions(ExecutionOptions):
    traffic: Literal["none", "reservations"] = Field("none", description="The traffic rule")
    fallback: bool = Field(False, description="Use PIBT for robots that are stuck")
    station_turns: bool = Field(True, description="One robot at a time drives to each station")
    budget: int | None = Field(10**9, ge=1, le=10**10, description="Expansions in one call")


class IndependentAStar(SearchingPlanner):
    """Each robot's shortest path, as if the floor were empty. It gridlocks in one-cell aisles."""

    Options = AStarOptions
    coordinated = False
    shares_goals = True

    def default_window(self, view: View) -> None:
        return None

    def solve(self, query: Query, distances: Distances) -> bool:
        return plan_in_order(self.space, query, distances, 0) >= 0


astar = executed(IndependentAStar)
