"""LaCAM as a policy."""

from baselines.execution.executor import executed
from baselines.execution.planner import Planner, Setup
from baselines.search.lacam import lacam_search
from baselines.search.pibt.state import new_pibt_state
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array


class Lacam(Planner):
    """A complete search over configurations: solves one-shot problems of thousands of robots."""

    looks_past_goal = False

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self._pibt = new_pibt_state(view.layout.size, len(view.agents), setup.dead_ends)

    def plan(self, query: Query, distances: Distances, view: View) -> Array | None:
        paths, expansions = lacam_search(self._pibt, query, distances)
        self.counts["expansions"] += expansions
        return paths


lacam = executed(Lacam)
