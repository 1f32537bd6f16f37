"""The `.replay` file: a NumPy archive with no pickles, checked in full when it is read."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

from baselines.replay.recording import (
    FIELDS,
    GOAL,
    HEADING,
    LOOK,
    MAX_AGENT_STEPS,
    Replay,
    Story,
)
from warehouse_env.layout.grid import MAX_CELLS
from warehouse_env.support.files.reading import FileError, check_file

FORMAT = 2
_MOST_BYTES = {
    "ground.npy": 2 * MAX_CELLS,
    "story.npy": 16 * MAX_AGENT_STEPS,
    "changes.npy": 80 * MAX_AGENT_STEPS,
}


def replay_bytes(replay: Replay) -> bytes:
    file = io.BytesIO()
    story = np.frombuffer(replay.story.model_dump_json().encode(), np.uint8)
    np.savez_compressed(
        file, format=FORMAT, story=story, ground=replay.ground, changes=replay.changes()
    )
    return file.getvalue()


def read_replay(path: Path) -> Replay:
    check_file(path)
    try:
        replay = _unpack(path)
        if _is_sound(replay):
            return replay
    except FileError:
        raise
    except Exception:  # zipfile, its codecs and NumPy's header parser each have errors of their own
        pass
    raise FileError(path, "not a .replay file from `fleetgym run --record`, or damaged")


def _unpack(path: Path) -> Replay:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.file_size > (most := _MOST_BYTES.get(member.filename, 1 << 20)):
                raise FileError(path, f"unpacks to more than {most >> 20} MB")
    with np.load(path, allow_pickle=False) as saved:
        if not 1 <= (version := int(saved["format"])) <= FORMAT:
            raise FileError(path, f"has format {version}; this fleetgym reads 1 to {FORMAT}")
        story, changes = Story(**json.loads(saved["story"].tobytes())), saved["changes"]
        fields, agents = len(FIELDS) + len(story.stage.details), len(story.stage.agents)
        if changes.shape != (len(story.scores), fields, agents) or changes.dtype != "<i4":
            raise ValueError
        return Replay(story, saved["ground"], changes.cumsum(0, np.int32))


def _is_sound(replay: Replay) -> bool:
    story, ground, frames = replay
    stage = story.stage
    if ground.ndim != 2 or ground.dtype != np.uint8:
        return False
    steps = [each.step for each in story.closures]
    if steps[:1] != [0] or steps != sorted(steps) or not all(d.agents for d in story.deadlocks):
        return False
    steps += [step for each in story.deadlocks for step in (each.first, each.last)]
    shut = [cell for each in story.closures for cell in (*each.closing, *each.closed)]
    steps += [each.step for each in story.mishaps]
    stuck = [agent for each in (*story.deadlocks, *story.mishaps) for agent in each[2]]
    ranges = (
        (ground, 0, len(stage.grounds)),
        (frames[:, : GOAL + 1], -1, ground.size),
        (frames[:, LOOK], 0, len(stage.looks)),
        (frames[:, HEADING], -1, 4),
        (np.array(steps), 0, len(frames)),
        (np.array([0, *shut]), 0, ground.size),
        (np.array([0, *stuck]), 0, len(stage.agents)),
    )
    return all(low <= values.min() and values.max() < end for values, low, end in ranges)
