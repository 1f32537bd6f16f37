"""Limits on sizes taken together, checked before anything of that size is allocated."""

from warehouse_env.compiled import Array
from warehouse_env.layout.distances import needs_wide_steps
from warehouse_env.layout.grid import Layout
from warehouse_env.observations import observation_size
from warehouse_env.settings import Settings

MAX_BYTES = 16 << 30  # besides the distance tables, which have a budget
DEFAULT_TABLE_BYTES = 4096 << 20  # the most that they take unasked
MAX_CLOSURE_WORK = 1 << 28  # steps with closures x cells: each such step is tried on the whole map


def check_closures(settings: Settings, layout: Layout) -> None:
    steps = {event.step for event in settings.events if event.block_cells or event.unblock_cells}
    if len(steps) * layout.size > MAX_CLOSURE_WORK:
        raise ValueError(
            f"events: cells close or open at {len(steps):,} different steps; on a map of"
            f" {layout.size:,} cells the limit is {MAX_CLOSURE_WORK // layout.size:,}."
        )


def check_memory(settings: Settings, layout: Layout, goal_weights: Array, warehouses: int) -> None:
    needs = bytes_needed(settings, layout)
    if (total := warehouses * sum(needs.values())) > MAX_BYTES:
        cause = "warehouses x " * (warehouses > 1) + max(needs, key=needs.__getitem__)
        raise ValueError(
            f"That needs about {total / 2**30:,.0f} GB, mostly for {cause};"
            f" the limit is {MAX_BYTES >> 30} GB."
        )
    if settings.distance_memory_mb is None:
        _check_tables(settings, layout, goal_weights, warehouses)


def bytes_needed(settings: Settings, layout: Layout) -> dict[str, int]:
    """Roughly what a warehouse takes if it shares nothing, by the settings that cause it."""
    robots, route, radius = settings.robots, settings.route_length, settings.view_radius
    columns = 0
    if isinstance(settings.observation, str):
        columns = observation_size(settings.observation, radius)
    canvas = (layout.height + 2 * radius) * (layout.width + 2 * radius)
    return {
        "map cells": 180 * layout.size + 8 * canvas,
        "robots": robots * (400 + 4 * settings.goals_revealed),
        "robots x view_radius": robots * 16 * columns,  # two steps' worth, and their space's bounds
        "robots x route_length": robots * 8 * route * (route + 3),
        "robots x pickups": robots * 8 * len(layout.pickups),
        "order_rate and events": int(400 * (2 * settings.order_rate + len(settings.events))),
        "logs": 200_000,
    }


def _check_tables(settings: Settings, layout: Layout, goal_weights: Array, warehouses: int) -> None:
    """Tables that do not fit are rebuilt in every step, which at this size looks like a hang."""
    robots, one_of_each = settings.robots, int(warehouses) * layout.size
    if 4 * robots * one_of_each <= DEFAULT_TABLE_BYTES:
        return
    # With orders, each robot starts out bound for a home of its own.
    goals = robots if settings.task == "orders" else min(robots, int((goal_weights > 0).sum()))
    needed = goals * one_of_each * (4 if needs_wide_steps(layout.neighbours) else 2)
    if needed > DEFAULT_TABLE_BYTES:
        raise ValueError(
            f"Distance tables for {goals:,} goals at once need {needed >> 20:,} MB, and get"
            f" {DEFAULT_TABLE_BYTES >> 20:,} by default. Set distance_memory_mb, or use fewer"
            " robots, goal_cells or warehouses."
        )
