"""Views for a policy that drives every robot but one."""

import numpy as np

from warehouse_env.compiled import Array, frozen
from warehouse_env.coordinator.state import Lease
from warehouse_env.layout.distances import new_distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.roads import Access, new_roads, set_all_access
from warehouse_env.settings import MAX_STEPS
from warehouse_env.view import MapState, View


class Obstacle:
    """Shows one robot as declared dead, so that planners go round it and never count on it.

    Its reach is barred, and so is the route that it is about to be sent. One serves one episode.
    """

    def __init__(self, first: View, robot: int) -> None:
        self._robot = robot
        steps = first.tables().steps
        self._tables = new_distances(new_roads(first.layout), steps.nbytes, steps.itemsize == 4)

    def shown_in(self, view: View, route: Array) -> View:
        taken, access = np.zeros(view.layout.size, bool), view.access.copy()
        cells = self._cells(view, route)
        taken[cells], access[cells] = True, Access.CLOSED.value
        roads = self._tables.roads
        set_all_access(roads, access)
        shut = (access, view.closed, view.closing, view.barred | taken, roads.moves)

        robots, masks = view.robots.copy(), view.action_masks.copy()
        robots["lease"][self._robot] = max(view.lease[self._robot], Lease.DEAD.value)
        robots["age"][self._robot] = MAX_STEPS  # past doubt, so routes into it are taken back
        masks[:, 1:] &= ~taken[view.layout.neighbours[view.cells, 1:]]
        masks[self._robot, 1:] = 0

        return view._replace(
            robots=frozen(robots),
            action_masks=frozen(masks),
            _shut=MapState(int(roads.version[0]), *map(frozen, shut)),
            _distances=self._tables,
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
