"""Writing replays in the form that a file's suffix asks for."""

import base64
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from baselines.replay.files import FORMAT, replay_bytes
from baselines.replay.recording import CLOSURE_COLOURS, DEADLOCK_COLOUR, FIELDS, Replay, looks_seen
from warehouse_env.support.files.pages import page
from warehouse_env.support.files.saving import publish
from warehouse_env.support.jit import Array

GIF_STEPS, MAX_GIF_STEPS, MAX_SIDE_BY_SIDE = 200, 1000, 4


def check_target(path: Path, replays: int, start: int = 0) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".html", ".gif", ".replay") or path.is_dir():
        raise ValueError(f"{path}: name a file that ends in .html, .gif or .replay")
    if replays > 1 and suffix == ".replay":
        raise ValueError("A .replay file holds one run: record each apart, or use .html or .gif.")
    if start and suffix == ".replay":
        raise ValueError("A .replay file holds the whole run: drop start and steps.")
    if replays > MAX_SIDE_BY_SIDE:
        raise ValueError(f"At most {MAX_SIDE_BY_SIDE} runs fit side by side, not {replays}.")


def write_replays(
    replays: Sequence[Replay], path: Path, start: int = 0, steps: int = GIF_STEPS
) -> Path | None:
    """A GIF shows `steps` steps from `start`. Returns where an earlier file went, if one did."""
    check_target(path, len(replays))
    first = replays[0]
    if any(not np.array_equal(each.ground, first.ground) for each in replays):
        raise ValueError("Runs side by side must share one map.")
    if not 0 <= start <= (last := max(len(each.frames) for each in replays) - 1):
        raise ValueError(f"start: must be from 0 to the last step, {last}, not {start}")
    if path.suffix.lower() == ".gif":
        from baselines.replay.gif import gif

        if not 1 <= steps <= MAX_GIF_STEPS:
            raise ValueError(f"steps: a GIF shows from 1 to {MAX_GIF_STEPS}, not {steps}")
        content = gif(replays, range(start, min(start + steps, last) + 1))
    elif path.suffix.lower() == ".html":
        content = player(replays, start).encode()
    else:
        if start or steps != GIF_STEPS:
            raise ValueError("A .replay file holds the whole run: drop start and steps.")
        content = replay_bytes(first)
    return publish(path.parent, {path.name: content})


def player(replays: Sequence[Replay], start: int = 0) -> str:
    """One HTML file, with nothing to fetch."""
    runs = [
        each.story.model_dump()
        | {
            "shape": each.ground.shape,
            "ground": _packed(each.ground),
            "changes": _packed(each.changes()),
        }
        for each in replays
    ]
    content = {
        "format": FORMAT,
        "start": start,
        "fields": FIELDS,
        "colours": CLOSURE_COLOURS | {"deadlock": DEADLOCK_COLOUR},
        "looks": looks_seen(replays),
        "runs": runs,
    }
    title = " · ".join(dict.fromkeys(each.story.scenario for each in replays))
    return page("baselines.replay", "player.html", title=title, content=content)


def _packed(array: Array) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), 4)).decode()
