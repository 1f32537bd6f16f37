import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

import warehouse_env
from baselines.replay import Recorder, recording
from baselines.replay.files import read_replay, replay_bytes
from baselines.replay.output import write_replays
from baselines.replay.recording import BELIEVED, CELL, LOOK
from baselines.replay.warehouse import WarehouseCamera


def test_deaths_closures_and_deadlocks_are_recorded(standoff):
    story, _, frames = standoff
    assert [story.stage.looks[look].label == "dead" for look in frames[3:5, LOOK, 2]] == [
        False,
        True,
    ]
    assert story.closures[-1] == (6, (), (10,))
    ((first, last, robots),) = story.deadlocks
    assert (first, last, sorted(robots)) == (11, 20, [0, 1])


def test_true_and_believed_places_part_when_reports_are_lost():
    env = warehouse_env.parallel_env(message_loss=0.4, max_cycles=20)
    env.reset(seed=0)
    recorder, true, believed = Recorder(WarehouseCamera(env)), [], []
    while env.agents:
        env.step(dict.fromkeys(env.agents, 2))
        recorder.capture()
        true.append(env.positions() @ (env.view().layout.width, 1))
        believed.append(env.view().cells)
    frames = recorder.replay("down", "small", 0).frames
    assert not np.array_equal(true, believed)
    assert np.array_equal(frames[:, CELL], true)
    assert np.array_equal(frames[:, BELIEVED], believed)


def test_a_full_recorder_keeps_the_start(monkeypatch):
    monkeypatch.setattr(recording, "MAX_AGENT_STEPS", 35)
    env = warehouse_env.parallel_env(robots=10)
    env.reset(seed=0)
    recorder = Recorder(WarehouseCamera(env))
    for _ in range(9):
        recorder.capture()
    assert len(recorder.replay("still", "small", 0).frames) == 3


def test_a_file_gives_back_what_was_recorded(standoff, tmp_path):
    write_replays([standoff], tmp_path / "run.replay")
    story, ground, frames = read_replay(tmp_path / "run.replay")
    assert story == standoff.story
    assert np.array_equal(ground, standoff.ground)
    assert np.array_equal(frames, standoff.frames)


def test_a_file_of_format_1_still_opens():
    story, ground, frames = read_replay(Path(__file__).with_name("format_1.replay"))
    assert (story.policy, ground.shape, len(frames)) == ("random", (2, 3), 6)


def test_bad_files_are_refused(standoff, tmp_path):
    newer, whole = io.BytesIO(), replay_bytes(standoff)
    np.savez(newer, format=3)
    off_the_map = replay_bytes(standoff._replace(frames=standoff.frames + 99))
    cases = {newer.getvalue(): "has format 3"}
    for content, cause in (
        cases | dict.fromkeys((b"", whole[:-40], off_the_map), "damaged")
    ).items():
        (tmp_path / "bad.replay").write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            read_replay(tmp_path / "bad.replay")


def test_a_gif_marks_the_deadlock_only_while_it_lasts(standoff, tmp_path):
    write_replays([standoff, standoff], tmp_path / "run.gif", start=19, steps=3)
    mark, marked = ImageColor.getrgb(recording.DEADLOCK_COLOUR), []
    with Image.open(tmp_path / "run.gif") as gif:
        for index in range(gif.n_frames):
            gif.seek(index)
            above_the_legend = np.asarray(gif.convert("RGB"))[:-25]
            marked.append(bool((above_the_legend == mark).all(axis=2).any()))
    assert marked == [True, True, False, False]


def test_an_earlier_recording_is_moved_aside(standoff, tmp_path):
    (tmp_path / "run.html").write_text("precious")
    earlier = write_replays([standoff], tmp_path / "run.html")
    assert (earlier / "run.html").read_text() == "precious"
    assert write_replays([standoff], tmp_path / "run.html") is None


@pytest.mark.slow
def test_trains_are_recorded_with_their_head_on_meetings(tmp_path):
    pytest.importorskip("flatland", reason="needs Flatland")
    import flatland_bridge
    from flatland_bridge.replay import RailCamera

    env = flatland_bridge.parallel_env("rail_storm")
    env.reset(seed=0)
    recorder, dice = Recorder(RailCamera(env)), np.random.default_rng(0)
    recorder.capture()
    while env.agents:
        env.step({train: dice.integers(1, 4) for train in env.agents})
        recorder.capture()
    write_replays([recorder.replay("reckless", "rail_storm", 0)], tmp_path / "trains.replay")
    story, ground, frames = read_replay(tmp_path / "trains.replay")
    rows, columns = env.positions().T
    assert np.array_equal(
        frames[-1, CELL], np.where(rows < 0, -1, rows * ground.shape[1] + columns)
    )
    assert 0 < 2 * len(story.deadlocks) <= env.metrics()["deadlocked"]
