"""LaCAM as a policy."""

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
            paths = improve(
                self._space, query._replace(budget=query.budget - used), distances, paths
            )
            used = query.budget - self._space.search.state["budget"][0]
        self.counts["expansions"] += used
        return paths


lacam = executed(Lacam)
