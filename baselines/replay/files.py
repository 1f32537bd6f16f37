"""The `.replay` file: a NumPy archive with no pickles, checked in full when it is read."""

import io
import json
import zipfile
import zlib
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
from warehouse_env.files import FileError

FORMAT = 1
_MAX_BYTES = 80 * MAX_AGENT_STEPS


def replay_bytes(replay: Replay) -> bytes:
    file = io.BytesIO()
    story = np.frombuffer(replay.story.model_dump_json().encode(), np.uint8)
    np.savez_compressed(
        file, format=FORMAT, story=story, ground=replay.ground, changes=replay.changes()
    )
    return file.getvalue()


def read_replay(path: Path) -> Replay:
    if not path.is_file():
        raise FileError(path, "no such file")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise FileError(path, f"unpacks to more than {_MAX_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as saved:
            if (version := int(saved["format"])) != FORMAT:
                raise FileError(path, f"has format {version}; this fleetgym reads format {FORMAT}")
            story = Story(**json.loads(saved["story"].tobytes()))
            replay = Replay(story, saved["ground"], saved["changes"].cumsum(0, np.int32))
        if _is_sound(replay):
            return replay
    except FileError:
        raise
    except _DAMAGE:
        pass
    raise FileError(path, "not a .replay file from `fleetgym run --record`, or damaged")


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    RuntimeError,
    MemoryError,
)


def _is_sound(replay: Replay) -> bool:
    story, ground, frames = replay
    stage = story.stage
    shape = len(story.scores), len(FIELDS) + len(stage.details), len(stage.agents)
    if frames.shape != shape or ground.ndim != 2 or ground.dtype != np.uint8:
        return False
    shut = [cell for each in story.closures for cell in (*each.closing, *each.closed)]
    stuck = [agent for each in story.deadlocks for agent in each.agents]
    ranges = (
        (ground, 0, len(stage.grounds)),
        (frames[:, : GOAL + 1], -1, ground.size),
        (frames[:, LOOK], 0, len(stage.looks)),
        (frames[:, HEADING], -1, 4),
        (np.array([0, *shut]), 0, ground.size),
        (np.array([0, *stuck]), 0, len(stage.agents)),
    )
    return all(low <= values.min() and values.max() < end for values, low, end in ranges)
