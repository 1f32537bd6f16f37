"""Limits on sizes taken together, checked before anything of that size is allocated."""

from warehouse_env.config.observation_layout import observation_size
from warehouse_env.config.settings import Settings
from warehouse_env.layout.grid import Layout

MAX_BYTES = 16 << 30  # besides the distance tables, which have a budget
MAX_CLOSURE_WORK = 1 << 28  # steps with closures x cells: each such step is tried on the whole map


def check_closures(settings: Settings, layout: Layout) -> None:
    steps = {event.step for event in settings.events if event.block_cells or event.unblock_cells}
    if len(steps) * layout.size > MAX_CLOSURE_WORK:
        raise ValueError(
            f"events: cells close or open at {len(steps):,} different steps; on a map of"
            f" {layout.size:,} cells the limit is {MAX_CLOSURE_WORK // layout.size:,}."
        )


def check_memory(settings: Settings, layout: Layout, warehouses: int) -> None:
    needs = bytes_needed(settings, layout)
    if (total := warehouses * sum(needs.values())) > MAX_BYTES:
        cause = "warehouses x " * (warehouses > 1) + max(needs, key=needs.__getitem__)
        raise ValueError(
            f"That needs about {total / 2**30:,.0f} GB, mostly for {cause};"
            f" the limit is {MAX_BYTES >> 30} GB."
        )


def bytes_needed(settings: Settings, layout: Layout) -> dict[str, int]:
    """Roughly what a warehouse takes if it shares nothing, by the settings that cause it."""
    robots, route, radius = settings.robots, settings.route_length, settings.view_radius
    columns = 0
    if isinstance(settings.observation, str):
        columns = observation_size(settings.observation, radius, settings.message_size)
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
