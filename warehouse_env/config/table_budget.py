"""How much memory a cache of distance tables may take. Too little changes no result, only speed."""

from typing import NamedTuple

from warehouse_env.config.settings import Settings
from warehouse_env.layout.distances import table_bytes
from warehouse_env.layout.grid import Layout
from warehouse_env.support.jit import Array

_USUAL_BYTES = 512 << 20
_MOST_BYTES = 4096 << 20  # unless the user gives a budget


class TableBudget(NamedTuple):
    tables: int  # a safe guess at how many goals the fleet has at once
    given_bytes: int | None

    def bytes(self, one_table: int, warehouses: int = 1, spare: float = 1) -> int:
        """For one cache. `spare` asks for more tables, where each is dear to build again."""
        if self.given_bytes is not None:
            return self.given_bytes // warehouses
        needed = int(spare * self.tables) * one_table
        return max(_USUAL_BYTES // warehouses, min(needed, _MOST_BYTES // warehouses))


def table_budget(settings: Settings, goal_weights: Array) -> TableBudget:
    expected = (1 - (1 - goal_weights[goal_weights > 0]) ** settings.robots).sum()
    tables = int(1.25 * expected) + 64
    if settings.task != "goals":  # each robot also has a home, or a goal of its own
        tables += settings.robots
    megabytes = settings.distance_memory_mb
    return TableBudget(tables, None if megabytes is None else int(megabytes * 2**20))


def check_tables(settings: Settings, layout: Layout, goal_weights: Array, warehouses: int) -> None:
    """Tables that do not fit are rebuilt in every step, which at this size looks like a hang."""
    if settings.distance_memory_mb is not None:
        return
    goals = settings.robots  # with orders, each robot starts out bound for a home of its own
    if settings.task != "orders":
        goals = min(goals, int((goal_weights > 0).sum()))
    if (needed := goals * int(warehouses) * table_bytes(layout.neighbours)) > _MOST_BYTES:
        raise ValueError(
            f"Distance tables for {goals:,} goals at once need {needed >> 20:,} MB, and get"
            f" {_MOST_BYTES >> 20:,} by default. Set distance_memory_mb, or use fewer"
            " robots, goal_cells or warehouses."
        )
