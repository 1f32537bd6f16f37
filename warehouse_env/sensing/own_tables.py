"""Distance tables for policies. Rewards and metrics read others, which no policy can reach."""

import functools
import threading
from typing import Any

import numpy as np

from warehouse_env.config.table_budget import TableBudget
from warehouse_env.layout.distances import Distances, look_up, new_distances
from warehouse_env.layout.grid import Layout
from warehouse_env.layout.motion import new_motion_graph, set_all_access
from warehouse_env.support.jit import Array

_SPARE = 1.5  # room for more tables than are in use: those under costs are slow to build again


class OwnTables:
    """A cache of distances that shows the closures that it was last given.

    With `costs`, (cells, 5) uint8 for each action, the tables hold costs to go. Without the
    `endpoint_rule`, paths may cross bays. For `window`, see `table_slots`.
    """

    def __init__(
        self,
        layout: Layout,
        budget: TableBudget,
        costs: Array | None = None,
        endpoint_rule: bool = True,
        window: int = 0,
    ) -> None:
        graph = new_motion_graph(layout)
        graph.is_bay[:] &= endpoint_rule
        fit = functools.partial(budget.tables_that_fit, spare=_SPARE)
        wide = costs is not None and outgrows_16_bits(layout, costs)
        self.distances = new_distances(graph, fit, wide, costs, window)
        self._access: Array | None = None

    def follow(self, access: Array) -> Distances:
        """Show a view's `access`. Views share that array until the map changes."""
        if access is not self._access:
            self._access = access
            set_all_access(self.distances.graph, access.copy())
        return self.distances


def outgrows_16_bits(layout: Layout, costs: Array) -> bool:
    """Whether the dearest trip might: it costs about twice the dearest way to any one cell."""
    tables = new_distances(new_motion_graph(layout), lambda _: 1, False, costs)
    cells = layout.largest_part.copy()
    ways = np.empty(len(cells), np.int64)
    look_up(tables, cells, np.repeat(cells[len(cells) // 2 :][:1], len(cells)), ways)
    return bool(2.2 * ways.max(initial=0) >= 2**16)  # a tenth to spare, for one-way streams


class ViewTables:
    """The tables behind the views of one warehouse. None is made until it is asked for."""

    def __init__(self, layout: Layout, budget: TableBudget) -> None:
        self._made_for = layout, budget
        self._lock = threading.Lock()
        self._private: OwnTables | None = None
        self._lent = threading.local()

    def __reduce__(self) -> Any:
        return ViewTables, self._made_for

    def look_up(self, access: Array, cells: Array, goals: Array) -> Array:
        """Steps, pair by pair. Any thread may ask."""
        steps = np.empty(len(cells), np.int64)
        with self._lock:
            self._private = self._private or OwnTables(*self._made_for)
            look_up(self._private.follow(access), cells, goals, steps)
        return steps

    def lend(self, access: Array) -> Distances:
        """A writable cache of this thread's own, which nothing else reads."""
        if not hasattr(self._lent, "tables"):
            self._lent.tables = OwnTables(*self._made_for)
        return self._lent.tables.follow(access)
