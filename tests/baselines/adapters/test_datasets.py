import sys

import numpy as np
import pytest

import baselines
import warehouse_env
from tests.support import run


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return pytest.importorskip("minari", reason="needs the datasets extra")


@pytest.mark.slow
@pytest.mark.parametrize("form", [{}, {"observation": "dict", "route_length": 3}], ids=str)
def test_a_dataset_loads_back_and_replays(minari, form):
    settings = {"robots": 3, "task": "goals", "max_cycles": 40, "message_loss": 0.2} | form
    baselines.export_minari("fleetgym/test-v0", "pibt", seeds=[7, 4], **settings)
    dataset = minari.load_dataset("fleetgym/test-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (6, 240)
    env, episode = warehouse_env.parallel_env(**settings), dataset[5]
    assert dataset.observation_space == env.observation_space("robot_2")
    assert dataset.action_space == env.action_space("robot_2")

    (observations, infos), actions = env.reset(seed=4), [dataset[n].actions for n in (3, 4, 5)]
    for step in range(41):
        stored = episode.observations
        stored = {name: part[step] for name, part in stored.items()} if form else stored[step]
        np.testing.assert_equal(stored, observations["robot_2"])
        np.testing.assert_equal(episode.infos["action_mask"][step], infos["robot_2"]["action_mask"])
        if env.agents:
            moves = {agent: each[step] for agent, each in zip(env.agents, actions, strict=True)}
            observations, rewards, *_, infos = env.step(moves)
            assert episode.rewards[step] == rewards["robot_2"]
            assert (episode.terminations[step], episode.truncations[step]) == (False, step == 39)
    recorded = dataset.storage.metadata["fleetgym"]["runs"][1]
    assert recorded["trajectory_hash"] == run("pibt", 4, **settings)["trajectory_hash"]


@pytest.mark.slow
def test_a_failed_export_leaves_nothing_and_none_is_replaced(minari):
    with pytest.raises(ValueError, match="at step 0"):
        baselines.export_minari("test-v0", lambda seen: {"robot_0": np.nan}, max_cycles=5)
    baselines.export_minari("test-v0", "random", max_cycles=5)
    with pytest.raises(ValueError, match="already exists"):
        baselines.export_minari("test-v0", "random", max_cycles=9)
    assert minari.load_dataset("test-v0").total_steps == 50
    for name in ("no version", "../up-v0", None):
        with pytest.raises(ValueError, match="A dataset's id"):
            baselines.export_minari(name)
    for seeds in (0, [-1], 1.5):
        with pytest.raises(ValueError, match="seeds"):
            baselines.export_minari("other-v0", seeds=seeds)


def test_without_minari_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(ValueError, match=r"\[datasets\]"):
        baselines.export_minari("test-v0")


def test_messages_are_stored_with_the_moves(minari):
    interface = baselines.make("learned_local").interface
    episode = baselines.export_minari(
        "talk-v0", "learned_local", "kiva", max_cycles=9, **interface
    )[0]
    assert episode.actions["move"].shape == (9,)
    assert episode.actions["message"].shape == (9, 3)
    assert episode.actions["message"].any()
