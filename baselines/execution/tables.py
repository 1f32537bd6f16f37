"""The distance tables that a planner works on, whatever has happened to the views on the way."""

from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.sensing.own_tables import OwnTables


class PlannerTables:
    """The environment's own tables, for as long as views bring them.

    A view that was pickled, or is out of date, does not. From then on the planner has tables of its
    own.
    """

    def __init__(self, view: View, endpoint_rule: bool) -> None:
        self._shared, self._endpoint_rule = view.tables().graph, endpoint_rule
        self._own: OwnTables | None = None

    def of(self, view: View) -> Distances:
        if self._own is None:
            tables = view.tables()
            if self._endpoint_rule and tables.graph is self._shared:
                return tables
            wide = tables.steps.itemsize == 4
            self._own = OwnTables(view.layout, view.table_budget, None, wide, self._endpoint_rule)
        return self._own.follow(view.access)
