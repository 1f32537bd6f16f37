"""The floor as text."""

import numpy as np

from warehouse_env.layout.grid import LETTERS, NOWHERE
from warehouse_env.layout.motion import Access
from warehouse_env.render.scene import Scene

_ROBOTS = np.array(list("X!?@oi"))  # in the order of Look
_LEGEND = "o working  @ loaded  i idle  ? silent  ! stopped  X dead  + goal  = closed  - closing"


def draw_text(scene: Scene) -> str:
    layout = scene.layout
    letters = LETTERS[layout.kinds.ravel()]
    goals = scene.goals[scene.goals != NOWHERE]
    letters[goals[~layout.is_bay[goals]]] = "+"
    letters[scene.closure == Access.CLOSING] = "-"
    letters[scene.closure == Access.CLOSED] = "="
    present = scene.cells != NOWHERE
    letters[scene.cells[present]] = _ROBOTS[scene.looks[present]]
    rows = ("".join(row) for row in letters.reshape(layout.kinds.shape).tolist())
    return "\n".join([f"step {scene.step}", *rows, _LEGEND]) + "\n"
