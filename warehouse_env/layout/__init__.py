"""The floor plan: cells, generators, file readers and distances."""

from warehouse_env.layout.generators import blocks, kiva, random_obstacles, sortation, warehouse
from warehouse_env.layout.grid import Action, Kind, Layout
from warehouse_env.layout.maps import BUILT_IN_MAPS, load_layout

__all__ = [
    "BUILT_IN_MAPS",
    "Action",
    "Kind",
    "Layout",
    "blocks",
    "kiva",
    "load_layout",
    "random_obstacles",
    "sortation",
    "warehouse",
]
