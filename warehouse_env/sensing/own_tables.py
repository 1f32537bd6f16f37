"""Distance tables apart from the environment's, which move on while a view does not."""

from warehouse_env.config.table_budget import TableBudget
from warehouse_env.layout.distances import Distances, new_distances, table_bytes
from warehouse_env.layout.grid import Layout
from warehouse_env.layout.motion import new_motion_graph, set_all_access
from warehouse_env.support.jit import Array

_SPARE = 1.5  # room for more tables than are in use: those under costs are dear to build again


class OwnTables:
    """A cache of distances that shows the closures that it was last given.

    With `costs`, (cells, 5) uint8 for each action, the tables hold costs to go. `wide` gives them
    32 bits. Without the `endpoint_rule`, paths may cross bays.
    """

    def __init__(
        self,
        layout: Layout,
        budget: TableBudget,
        costs: Array | None = None,
        wide: bool = False,
        endpoint_rule: bool = True,
    ) -> None:
        graph = new_motion_graph(layout)
        graph.is_bay[:] &= endpoint_rule
        memory = budget.bytes(table_bytes(layout.neighbours, wide), spare=_SPARE)
        self.distances = new_distances(graph, memory, wide, costs)
        self._access: Array | None = None

    def follow(self, access: Array) -> Distances:
        """Show a view's `access`. Views share that array until the map changes."""
        if access is not self._access:
            self._access = access
            set_all_access(self.distances.graph, access.copy())
        return self.distances
