"""Views for a policy that drives every robot but one."""

import numpy as np

from warehouse_env.config.settings import MAX_STEPS
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import Access, new_motion_graph, set_all_access
from warehouse_env.sensing.own_tables import ViewTables
from warehouse_env.sensing.view import MapState, View
from warehouse_env.simulation.coordinator.state import Lease
from warehouse_env.support.jit import Array, frozen


class Obstacle:
    """Shows one robot as declared dead, so that planners go round it and never count on it.

    Its reach is barred, and so is the route that it is about to be sent. One serves one episode.
    """

    def __init__(self, first: View, robot: int) -> None:
        self._robot = robot
        self._graph = new_motion_graph(first.layout)
        self._tables = ViewTables(first.layout, first.table_budget)

    def shown_in(self, view: View, route: Array) -> View:
        taken, access = np.zeros(view.layout.size, bool), view.access.copy()
        cells = self._cells(view, route)
        taken[cells], access[cells] = True, Access.CLOSED.value
        set_all_access(self._graph, access)
        shut = (access, view.closed, view.closing, view.barred | taken, self._graph.moves)

        robots, masks = view.robots.copy(), view.action_masks.copy()
        robots["lease"][self._robot] = max(view.lease[self._robot], Lease.DEAD.value)
        robots["age"][self._robot] = MAX_STEPS  # past doubt, so routes into it are taken back
        masks[:, 1:] &= ~taken[view.layout.neighbours[view.cells, 1:]]
        masks[self._robot, 1:] = 0

        return view._replace(
            robots=frozen(robots),
            action_masks=frozen(masks),
            _shut=MapState(int(self._graph.version[0]), *map(frozen, shut)),
            _tables=self._tables,
        )

    def _cells(self, view: View, route: Array) -> list[int]:
        if (cell := view.cells[self._robot]) == NOWHERE:
            return []
        cells = view.padded_reach[self._robot, : view.robots["reach_size"][self._robot]].tolist()
        for move in route.tolist():
            if not move or (cell := view.moves[cell, move]) == NOWHERE:
                break
            cells.append(cell)
        return cells
