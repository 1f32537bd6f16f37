"""The floor as an image, built from one small tile for each kind of cell and look of robot."""

import functools

import numpy as np

from warehouse_env.layout.grid import NOWHERE, Kind
from warehouse_env.render.scene import Look, Scene
from warehouse_env.support.jit import Array

CLOSING_COLOUR, CLOSED_COLOUR = "f4c7c3", "d9776c"
# Kinds of cell, then closing and closed cells.
GROUND_COLOURS = ("3d4654", "f7f7f4", "a9dcc0", "f6d0a0", "dde3ec", CLOSING_COLOUR, CLOSED_COLOUR)
ROBOT_COLOURS = ("1b1b1b", "d62728", "a571c9", "e08a00", "1f6fb5", "8b96a5")  # in the order of Look
_GOAL, _BARE = len(Look), len(Look) + 1
_LONGEST_SIDE = 1024  # pixels, unless that leaves less than one a cell


def draw_image(scene: Scene) -> Array:
    layout = scene.layout
    size = int(np.clip(_LONGEST_SIDE // max(layout.kinds.shape), 1, 24))
    ground = np.where(scene.closure > 0, len(Kind) - 1 + scene.closure, layout.kinds.ravel())
    figures = np.full(layout.size, _BARE)
    figures[scene.goals[scene.goals != NOWHERE]] = _GOAL
    present = scene.cells != NOWHERE
    figures[scene.cells[present]] = scene.looks[present]
    tiles = _tiles(size)[ground, figures].reshape(layout.height, layout.width, size, size, 3)
    return tiles.swapaxes(1, 2).reshape(layout.height * size, layout.width * size, 3)


@functools.cache
def _tiles(size: int) -> Array:
    """(grounds, figures, size, size, 3), with smooth edges."""
    grounds, robots = (
        np.array([list(bytes.fromhex(colour)) for colour in colours], float)
        for colours in (GROUND_COLOURS, ROBOT_COLOURS)
    )
    radius = np.hypot(*(np.indices((size, size)) - (size - 1) / 2))
    disc, dot = (np.clip(share * size - radius + 0.5, 0, 1) for share in (0.42, 0.13))
    cover = np.stack([*[disc] * len(Look), 0.6 * dot, 0 * dot])[..., None]
    inks = robots[[*Look, Look.WORKING, Look.WORKING], None, None]
    return (grounds[:, None, None, None] * (1 - cover) + inks * cover).round().astype(np.uint8)
