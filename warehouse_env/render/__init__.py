"""Pictures of the floor as it truly is. None needs a display."""

import warnings

from warehouse_env.compiled import Array
from warehouse_env.episode import Episode
from warehouse_env.render.image import draw_image
from warehouse_env.render.scene import scene_of
from warehouse_env.render.text import draw_text


def render(episode: Episode, mode: str | None) -> str | Array | None:
    if mode is None:
        warnings.warn("render() needs render_mode='ansi' or 'rgb_array'.", stacklevel=3)
        return None
    if mode not in ("ansi", "rgb_array"):
        raise ValueError(f"render_mode: must be 'ansi' or 'rgb_array', not {mode!r}")
    return (draw_text if mode == "ansi" else draw_image)(scene_of(episode))
