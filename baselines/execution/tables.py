"""The distance tables that a planner works on, whatever has happened to the views on the way."""

from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.own_roads import OwnRoads, tables_under


def needs_sidings(view: View) -> bool:
    """Whether orders send robots to and fro in one lane, where only its bays let them pass."""
    if view.task != "orders" or len(view.agents) < 2:
        return False
    layout = view.layout
    beside = layout.neighbours[~layout.is_bay, 1:]
    ways = ((beside != NOWHERE) & ~layout.is_bay[beside]).sum(axis=1)
    return bool(ways.max(initial=0) <= 2)


class Tables:
    """The environment's own tables, for as long as views bring them.

    A view that was pickled, or is out of date, does not. From then on the planner has tables of its
    own, on `roads`: a copy that follows each view.
    """

    def __init__(self, view: View, endpoint_rule: bool) -> None:
        self._shared = view.tables().roads
        self._copy = OwnRoads(view)
        self.roads = self._copy.roads
        self._own: Distances | None = None
        if not endpoint_rule:
            self.roads.is_bay.fill(False)
            self._own = self._new(view)

    def of(self, view: View) -> Distances:
        self._copy.follow(view)
        if self._own is None:
            if (tables := view.tables()).roads is self._shared:
                return tables
            self._own = self._new(view)
        return self._own

    def _new(self, view: View) -> Distances:
        return tables_under(view, self.roads, None, view.tables().steps.itemsize == 4)
