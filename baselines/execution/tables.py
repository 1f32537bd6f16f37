"""The distance tables that a planner works on, whatever has happened to the views on the way."""

import numpy as np

from warehouse_env import View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances, new_distances
from warehouse_env.layout.roads import Roads, set_all_access
from warehouse_env.limits import DEFAULT_TABLE_BYTES


class Tables:
    """The environment's own tables, for as long as views bring them.

    A view that was pickled, or is out of date, does not. From then on the planner has tables of its
    own, on `roads`: a copy that follows each view.
    """

    def __init__(self, view: View, endpoint_rule: bool) -> None:
        self._shared = view.tables().roads
        self.roads = Roads(*map(np.copy, self._shared))
        self._access: Array = view.access
        self._own: Distances | None = None
        if not endpoint_rule:
            self.roads.is_bay.fill(False)
            self._own = self._new(view)

    def of(self, view: View) -> Distances:
        if view.access is not self._access:
            self._access = view.access
            set_all_access(self.roads, view.access.copy())
        if self._own is None:
            if (tables := view.tables()).roads is self._shared:
                return tables
            self._own = self._new(view)
        return self._own

    def _new(self, view: View) -> Distances:
        steps = view.tables().steps
        goals_and_homes = 2 * len(view.agents) * steps[0].nbytes
        budget = max(steps.nbytes, min(goals_and_homes, DEFAULT_TABLE_BYTES))
        return new_distances(self.roads, budget)
