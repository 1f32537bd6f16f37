"""`right_of_way` and `learned_local`, on board."""

import copy
from pathlib import Path

import numpy as np
import pytest

import baselines
import warehouse_env
from tests.support import EVERY_FAULT, drive, run

BOTH = ["right_of_way", "learned_local"]
KIVA = {"map": "kiva", "task": "goals", "robots": 140, "max_cycles": 300, "safety_stop_steps": 5}


def on_board(name, seed=0, **settings):
    policy = baselines.make(name)
    return run(policy, seed, **settings | dict(policy.interface))


@pytest.mark.parametrize("name", BOTH)
def test_an_action_depends_on_no_other_robots_observation(name):
    policy = baselines.make(name)
    env = warehouse_env.parallel_env(**KIVA | {"max_cycles": 30}, **policy.interface)
    observations, _ = env.reset(seed=0)
    policy.reset(env.view().map_only(), seed=0)
    misled, rng, others_differ = copy.deepcopy(policy), np.random.default_rng(0), False
    while env.agents:
        view, lies = env.view().map_only(), dict(observations)
        for agent in env.agents[1::2]:
            lies[agent] = observations[rng.choice(env.agents)]
        actions, theirs = policy.act(observations, view), misled.act(lies, view)
        for agent in env.agents[::2]:
            np.testing.assert_equal(theirs[agent], actions[agent])
        others_differ |= repr(theirs) != repr(actions)
        observations, *_ = env.step(actions)
    assert others_differ


@pytest.mark.parametrize("task", ["orders", "goals", "one_shot"])
@pytest.mark.parametrize("seed", range(3))
def test_right_of_way_has_no_stop_under_every_fault(task, seed):
    metrics = on_board("right_of_way", seed, task=task, robots=60, max_cycles=400, **EVERY_FAULT)
    assert (metrics["safety_stops"], metrics["invalid_moves"], metrics["violations"]) == (0, 0, 0)
    assert metrics["goals"] > 20


@pytest.mark.parametrize(
    ("name", "floor", "robots"),
    [
        *(
            (name, *case)
            for name in BOTH
            for case in (("kiva", 190), ("comb", 12), ("warehouse_small", 60))
        ),
        ("right_of_way", "rooms(rows=3, columns=3, seed=9)", 20),
    ],
)
def test_no_gridlock_on_a_long_run(name, floor, robots):
    world = {"map": floor, "task": "goals", "robots": robots, "safety_stop_steps": 5}
    metrics = on_board(name, max_cycles=2000, **world)
    assert metrics["frozen_from"] is None
    assert metrics["decay_ratio"] > 0.6


@pytest.mark.parametrize("name", BOTH)
def test_a_robot_finds_its_own_way_round_a_closure(name):
    ends = {"start_cells": [[7, 3]], "goal_cells": [[7, 30]], "robots": 1, "task": "one_shot"}
    events = [{"step": 0, "block_cells": [[7, 19]]}]
    assert on_board(name, events=events, max_cycles=300, safety_stop_steps=5, **ends)["solved"]


def test_learning_adds_to_the_rule_and_messages_add_to_that():
    flow, rule = run("flow", **KIVA), on_board("right_of_way", **KIVA)
    silent, talking = (on_board(f"learned_local(messages={on})", **KIVA) for on in (False, True))
    assert talking["goals"] > silent["goals"] > 1.1 * rule["goals"]
    assert talking["goals"] > 0.8 * flow["goals"]
    assert silent["safety_stops"] == 0


def test_on_a_bad_radio_robots_on_board_beat_the_central_planner():
    bad = KIVA | {"message_loss": 0.5}
    assert on_board("learned_local", **bad)["goals"] > 1.2 * on_board("flow", **bad)["goals"]


def test_weights_of_the_first_layout_still_drive():
    weights = Path(__file__).parents[1] / "learned" / "local_1.safetensors"
    free = KIVA | {"safety_stop_steps": 0}
    old = run(baselines.make("learned_local", weights=weights), **free)
    assert old["goals"] > 1.4 * run("pibt", **free)["goals"]


def test_on_board_another_observation_is_refused():
    env = warehouse_env.parallel_env(control="onboard", observation="compact")
    with pytest.raises(ValueError, match="needs observation='flat'"):
        next(drive(env, baselines.make("right_of_way")))
