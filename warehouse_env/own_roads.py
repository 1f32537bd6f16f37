"""Distance tables of one's own, and their roads. The environment's move on; a view does not."""

import numpy as np

from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances, new_distances, tables_in_use
from warehouse_env.layout.roads import Roads, set_all_access
from warehouse_env.view import View

_LEAST_TABLE_BYTES = 256 << 20


class OwnRoads:
    """A copy of the roads that shows the closures of the view that it last followed."""

    def __init__(self, view: View) -> None:
        self.roads, self._access = Roads(*map(np.copy, view.tables().roads)), view.access

    def follow(self, view: View) -> None:
        if view.access is not self._access:
            self._access = view.access
            set_all_access(self.roads, view.access.copy())


def tables_under(view: View, roads: Roads, costs: Array | None, wide: bool) -> Distances:
    """An empty cache of cost-to-go tables, with room for all that this fleet uses at once."""
    robots = len(view.agents)
    tables = tables_in_use(view.goal_weights, robots) + robots * (view.task != "goals")
    memory = 3 * tables * view.layout.size * (4 if wide else 2) // 2
    return new_distances(roads, max(memory, _LEAST_TABLE_BYTES), wide, costs)


def outgrows_16_bits(view: View, cost_of_a_move: float) -> bool:
    """Whether the cost of the longest trip might."""
    radius = view.distances_to(int(view.goal_weights.argmax())).max()
    return bool(2 * radius * cost_of_a_move >= 2**16)
