"""How much memory a cache of distance tables may take. Too little changes no result, only speed."""

from typing import NamedTuple

from warehouse_env.config.settings import Settings
from warehouse_env.layout.distances import table_slots, table_type
from warehouse_env.layout.grid import Layout
from warehouse_env.support.jit import Array

_USUAL_BYTES = 512 << 20
_MOST_BYTES = 4096 << 20  # unless the user gives a budget


class TableBudget(NamedTuple):
    tables: int  # a safe guess at how many goals the fleet has at once
    given_bytes: int | None
    warehouses: int  # that share the budget

    def tables_that_fit(self, table_bytes: int, spare: float = 1) -> int:
        """In one cache. `spare` asks for more, where each is slow to build again."""
        total = self.given_bytes
        if total is None:
            needed = int(spare * self.tables) * table_bytes * self.warehouses
            total = max(_USUAL_BYTES, min(needed, _MOST_BYTES))
        return total // self.warehouses // table_bytes


def observed_window(settings: Settings) -> int:
    """How many cells in a row an observation reads from a table."""
    has_planes = settings.observation in ("flat", "grid", "dict")
    return 2 * settings.view_radius + 1 if has_planes else 0


def table_budget(settings: Settings, goal_weights: Array, warehouses: int) -> TableBudget:
    expected = (1 - (1 - goal_weights[goal_weights > 0]) ** settings.robots).sum()
    tables = int(1.25 * expected) + 64
    if settings.task != "goals":  # each robot also has a home, or a goal of its own
        tables += settings.robots
    megabytes = settings.distance_memory_mb
    return TableBudget(tables, None if megabytes is None else int(megabytes * 2**20), warehouses)


def check_tables(settings: Settings, layout: Layout, goal_weights: Array, warehouses: int) -> None:
    """Tables that do not fit are rebuilt in every step, which at this size looks like a hang."""
    surely_fit = 4 * settings.robots * layout.size * int(warehouses) <= _MOST_BYTES
    if surely_fit or settings.distance_memory_mb is not None:
        return
    goals = settings.robots  # with orders, each robot starts out bound for a home of its own
    if settings.task != "orders":
        goals = min(goals, int((goal_weights > 0).sum()))
    entries = int(table_slots(layout.neighbours, observed_window(settings)).max())
    needed = goals * int(warehouses) * entries * table_type(layout.neighbours).itemsize
    if needed > _MOST_BYTES:
        raise ValueError(
            f"Distance tables for {goals:,} goals at once need {needed >> 20:,} MB, and get"
            f" {_MOST_BYTES >> 20:,} by default. Set distance_memory_mb, or use fewer"
            " robots, goal_cells or warehouses."
        )
