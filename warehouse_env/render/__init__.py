"""Pictures of the floor as it truly is. Only `human` needs a display."""

import warnings
from typing import Any

from warehouse_env.layout.grid import Layout
from warehouse_env.render.image import draw_image
from warehouse_env.render.scene import Scene, scene_of
from warehouse_env.render.text import draw_text
from warehouse_env.render.window import close_window, show_in_window
from warehouse_env.simulation.world import World
from warehouse_env.support.validation import unknown

__all__ = ["close_window", "render"]


def _show(scene: Scene) -> None:
    show_in_window(draw_image(scene), f"fleetgym: step {scene.step}")


# `scene` is what the others draw, for a recorder or a painter of your own.
_PAINTERS = {"ansi": draw_text, "rgb_array": draw_image, "human": _show, "scene": lambda same: same}


def render(layout: Layout, world: World, mode: str | None) -> Any:
    if mode is None:
        warnings.warn("render() needs render_mode='ansi', 'rgb_array' or 'human'.", stacklevel=3)
        return None
    if mode not in _PAINTERS:
        raise ValueError(unknown("render_mode", mode, _PAINTERS))
    return _PAINTERS[mode](scene_of(layout, world))
