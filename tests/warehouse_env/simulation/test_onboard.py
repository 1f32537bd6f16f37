"""Onboard control, and messages between robots."""

import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import baselines
import warehouse_env
from tests.support import DOWN, EVERY_FAULT, RIGHT, WAIT, placed, random_actions, started, step
from warehouse_env import Outcome

ONBOARD = {"control": "onboard"}
WIDE = "\n".join(["." * 30] * 5)


@pytest.mark.parametrize("task", ["orders", "goals", "one_shot"])
@pytest.mark.parametrize("observation", ["flat", "compact"])
@pytest.mark.parametrize("name", ["random", "pibt"])
def test_with_no_fault_both_controls_give_the_same_everything(task, observation, name):
    settings = {
        "task": task,
        "robots": 20,
        "order_rate": 0.4,
        "max_cycles": 200,
        "reward": "shaped",
    }
    settings |= {"observation": observation, "safety_stop_steps": 2, "allocator": "learned"}
    central, onboard = started(**settings), started(**settings, **ONBOARD)
    policy = baselines.make(name)
    policy.reset(central.view(), seed=0)
    np.testing.assert_equal(onboard.observe(), central.observe())
    while central.agents:
        actions = policy.act({}, central.view())
        np.testing.assert_equal(onboard.step(actions), central.step(actions))
    assert onboard.metrics() == central.metrics()


def test_nothing_out_of_sight_changes_an_observation():
    def seen(other, *events):
        ends = {"start_cells": [[2, 1], other], "goal_cells": [[2, 29], [0, 0]], "robots": 2}
        settings = {"map": WIDE, "task": "one_shot", "heartbeat_timeout_steps": 0, **ONBOARD}
        env = started(events=events, message_size=1, **ends, **settings)
        actions = {"robot_0": RIGHT, "robot_1": {"move": DOWN, "message": [0.5]}}
        return np.stack([env.step(actions)[0]["robot_0"] for _ in range(3)])

    def wall(column):
        return {"step": 1, "block_cells": [[row, column] for row in range(4)]}

    usual = seen([0, 20])
    assert (seen([1, 11]) == usual).all()
    assert (seen([0, 20], wall(12), {"step": 1, "kill_robot": 1}) == usual).all()
    assert (seen([0, 9]) != usual).any()
    assert (seen([0, 20], wall(9)) != usual).any()


def test_a_robot_drives_on_in_silence_to_the_last_goal_that_reached_it():
    ends = {"start_cells": [[0, 0]], "goal_cells": [[0, 9], [0, 29]], "robots": 1}
    zone = {"rows": [0, 4], "columns": [2, 29], "loss": 1}
    env = started(map=WIDE, task="goals", dead_zones=zone, **ends, **ONBOARD)
    goal, parts = env.view().goal[0], warehouse_env.observation_layout()
    for _ in range(goal):
        observations, *_ = step(env, RIGHT)
    assert (env.positions().tolist(), env.view().positions.tolist()) == ([[0, goal]], [[0, 1]])
    assert (env.metrics()["goals"], env.metrics()["false_deaths"]) == (1, 1)
    own = {name: observations["robot_0"][parts[name]][0] for name in parts}
    assert (own["goal_column"], own["has_work"], own["report_age"], own["down"]) == (0, 0, 1, 0)


def test_a_dead_robot_is_an_obstacle_that_others_see():
    env = placed("....", [[0, 0], [0, 1]], events=[{"step": 1, "kill_robot": 1}], **ONBOARD)
    step(env, WAIT, WAIT)
    observations, *_ = step(env, RIGHT, RIGHT)
    assert env.outcomes().tolist() == [Outcome.STOPPED, Outcome.DOWN]
    assert observations["robot_0"][121 + 61] == 1


@pytest.mark.parametrize("task", ["orders", "goals", "one_shot"])
def test_under_every_fault_nothing_impossible_happens_and_a_pickle_goes_on_alike(task):
    settings = {"task": task, "robots": 40, "max_cycles": 300, "burst_steps": 4} | EVERY_FAULT
    env, rng = started(**settings, **ONBOARD), np.random.default_rng(0)
    for _ in range(40):
        env.step(random_actions(env, rng))
    twin = pickle.loads(pickle.dumps(env))
    while env.agents:
        actions = random_actions(env, rng)
        np.testing.assert_equal(env.step(actions), twin.step(actions))
    assert env.metrics()["violations"] == 0 < env.metrics()["deaths"]


def talkers(starts, **settings):
    return placed(WIDE, starts, observation="dict", message_size=2, **ONBOARD, **settings)


def say(move, *message):
    return {"move": move, "message": np.array(message)}


def test_the_nearest_messages_come_with_their_offsets_and_last_one_step():
    env = talkers([[2, 2], [2, 6], [0, 1], [3, 2], [2, 8]])
    observations, *_ = step(env, WAIT, say(RIGHT, 7, -8), say(DOWN, 0.5, 0), WAIT, say(WAIT, 1, 1))
    expected = [[1, -0.2, -0.2, 0.5, 0], [1, 0, 1, 7, -8], *[[0] * 5] * 4]
    assert observations["robot_0"]["messages"] == pytest.approx(np.array(expected))
    np.testing.assert_equal(env.restore(env.snapshot())[0], observations)
    assert env.observation_space("robot_0").contains(observations["robot_0"])
    assert not step(env)[0]["robot_0"]["messages"].any()


def test_a_robot_hears_no_more_than_six():
    env = talkers([[row, column] for row in range(3) for column in range(3)])
    observations, *_ = step(env, *(say(WAIT, robot, 0) for robot in range(9)))
    assert observations["robot_4"]["messages"][:, 3].tolist() == [1, 3, 5, 7, 0, 2]


@pytest.mark.parametrize("burst", [1, 5])
def test_the_radio_loses_messages_at_its_own_rate(burst):
    env = talkers([[0, 0], [0, 1], [1, 0]], message_loss=0.3, burst_steps=burst, max_cycles=4000)
    steps = (step(env, *[say(WAIT, 0, 0)] * 3)[0] for _ in range(4000))
    heard = [own["messages"][:, 0].sum() for observations in steps for own in observations.values()]
    assert np.mean(heard) == pytest.approx(2 * 0.7, rel=0.05)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_passes_the_same_messages(mode):
    settings = {"task": "goals", "robots": 30, "message_size": 3, "message_loss": 0.2} | ONBOARD
    envs = warehouse_env.vector_env(2, max_cycles=9, autoreset_mode=mode, **settings)
    env, rng = started(6, **settings), np.random.default_rng(0)
    envs.reset(seed=5)
    for _ in range(8):
        actions = envs.action_space.sample() | {"send": rng.random(60) < 0.7}
        own = [actions[part][30:] for part in ("move", "message", "send")]
        named = [
            say(move, *words) if send else move for move, words, send in zip(*own, strict=True)
        ]
        assert (envs.step(actions)[0][30:] == np.stack([*step(env, *named)[0].values()])).all()
    for _ in range(1 + (mode == "NextStep")):
        observations, *_ = envs.step(envs.action_space.sample())
    assert not observations[:, 378:].any()


@pytest.mark.parametrize("observation", ["flat", "dict", "compact"])
def test_the_pettingzoo_api_holds_with_messages(observation):
    env = warehouse_env.parallel_env(
        message_size=2, observation=observation, max_cycles=20, **ONBOARD
    )
    observations, _ = env.reset(seed=0)
    while env.agents:
        assert all(env.observation_space(agent).contains(o) for agent, o in observations.items())
        observations, *_ = env.step(
            {agent: env.action_space(agent).sample() for agent in env.agents}
        )
    parallel_api_test(env, 30)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (say(0, 1, 2, 3), "robot_1 .* 2 finite numbers"),
        (say(0, 1, np.nan), "robot_1 .* 2 finite numbers"),
        (say(0, 1, 1e300), "robot_1 .* 2 finite numbers"),
        (say(0, "a", "b"), "robot_1 .* 2 finite numbers"),
        ({"message": [1, 2]}, "needs 'move'"),
        ({"move": 1, "mesage": [1, 2]}, "mesage"),
        (say(7, 1, 2), "outside the action space"),
    ],
)
def test_a_bad_message_is_refused_before_anything_moves(action, cause):
    env = talkers([[0, 0], [2, 2]])
    with pytest.raises(ValueError, match=cause):
        step(env, say(RIGHT, 0, 0), action)
    assert env.view().step == 0


def test_a_message_with_no_room_for_one_is_refused():
    with pytest.raises(ValueError, match="needs a message_size"):
        step(started(), say(0, 1))
