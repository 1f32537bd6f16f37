"""LaCAM as a policy."""

from baselines.execution.executor import Executor
from baselines.search.configurations import search_configurations
from baselines.search.query import Query
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances


class Lacam(Executor):
    """A complete search over configurations: solves one-shot problems of thousands of robots."""

    looks_past_goal = False

    def plan(self, query: Query, distances: Distances) -> Array | None:
        paths, expansions = search_configurations(self.crowd, query, distances)
        self.count("expansions", expansions)
        return paths
