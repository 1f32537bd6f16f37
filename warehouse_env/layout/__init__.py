"""The floor plan: cells, generators, file readers and distances."""

from warehouse_env.layout.generators import (
    blocks,
    comb,
    kiva,
    maze,
    random_obstacles,
    rooms,
    sortation,
    warehouse,
)
from warehouse_env.layout.grid import Action, Kind, Layout
from warehouse_env.layout.maps import BUILT_IN_MAPS, load_layout

__all__ = [
    "BUILT_IN_MAPS",
    "Action",
    "Kind",
    "Layout",
    "blocks",
    "comb",
    "kiva",
    "load_layout",
    "maze",
    "random_obstacles",
    "rooms",
    "sortation",
    "warehouse",
]
