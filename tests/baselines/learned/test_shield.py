import itertools

import numpy as np
import pytest

import baselines
import warehouse_env
from tests.support import DOWN, EVERY_FAULT, LEFT, RIGHT, STEPS, UP, WAIT, drive, placed, run


def shielded_step(env, wishes):
    shield = baselines.Shield(lambda observations, view: wishes)
    shield.reset(env.view(), seed=0)
    return list(shield.act({}, env.view()).values())


@pytest.mark.parametrize("route_length", [1, 4])
@pytest.mark.parametrize("task", ["orders", "goals", "one_shot"])
@pytest.mark.parametrize("scored", [False, True])
def test_any_wishes_give_no_safety_stop_under_every_fault(task, route_length, scored):
    rng = np.random.default_rng(0)

    def wishes(observations, view):
        return rng.normal(size=(40, 5)) if scored else rng.integers(5, size=40)

    settings = {"task": task, "robots": 40, "max_cycles": 150, "route_length": route_length}
    env = warehouse_env.parallel_env(**settings, **EVERY_FAULT)
    for _ in drive(env, baselines.Shield(wishes)):
        pass
    metrics = env.metrics()
    assert metrics["safety_stops"] == metrics["violations"] == 0
    assert env.view().move_counts.sum() > 1000


def test_wishes_that_do_not_clash_are_left_as_they_are():
    starts, rng, checked = [[0, 0], [0, 1], [1, 1], [1, 0], [2, 2]], np.random.default_rng(0), 0
    for wishes in rng.integers(5, size=(1500, 5)):
        ends = (starts + STEPS[wishes]).tolist()
        swaps = any(
            ends[a] == starts[b] and ends[b] == starts[a]
            for a, b in itertools.combinations(range(5), 2)
        )
        if (
            len(set(map(tuple, ends))) == 5
            and not swaps
            and all(0 <= n < 3 for end in ends for n in end)
        ):
            env = placed("...\n...\n...", starts, starts[::-1])
            assert shielded_step(env, wishes) == wishes.tolist()
            checked += 1
    assert checked > 20


def test_the_loser_of_a_cell_takes_its_second_choice():
    env = placed("...\n...", [[0, 0], [0, 2]], [[0, 1], [1, 0]])
    scores = np.zeros((2, 5))
    scores[0, RIGHT], scores[1, LEFT], scores[1, WAIT] = 2, 2, 1
    assert shielded_step(env, scores) == [RIGHT, WAIT]
    scores[1, DOWN] = 1.5
    assert shielded_step(env, scores) == [RIGHT, DOWN]


def test_a_robot_may_park_in_a_bay_that_is_not_its_goal():
    env = placed("R.\n..", [[1, 0]], [[1, 1]])
    assert shielded_step(env, {"robot_0": UP}) == [UP]


def test_it_does_none_of_the_work_for_a_policy_that_waits():
    metrics = run(baselines.Shield(lambda observations, view: {}), task="goals", max_cycles=300)
    assert metrics["goals"] == metrics["overruled"] == metrics["escapes"] == 0


def test_it_wraps_a_policy_object():
    settings = {"map": "kiva", "task": "goals", "robots": 60, "max_cycles": 50}
    shielded = run(baselines.Shield(baselines.make("random")), **settings)
    assert shielded["safety_stops"] == 0 < run("random", **settings)["safety_stops"]


@pytest.mark.parametrize(
    ("wishes", "cause"),
    [
        (np.full((10, 5), np.nan), "NaN for robot 0"),
        (np.zeros((10, 4)), r"shape \(10, 4\)"),
        (np.zeros(9, int), r"shape \(9,\)"),
        (np.full(10, 5), "a move from 0 to 4"),
        ({"robot_0": 1, "robot_1": np.zeros(5)}, "different shapes"),
        ({"robot_10": 1}, "unknown agent"),
        (None, "expected a move"),
        (np.zeros((10, 5), int), "five float scores"),
    ],
)
def test_bad_wishes_name_the_policy_and_the_step(wishes, cause):
    def mine(observations, view):
        return wishes if view.step == 3 else {}

    with pytest.raises(ValueError, match=f"At step 3, shielded mine .*{cause}"):
        run(baselines.Shield(mine))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_shield_is_safe_and_seeded_across_episodes(mode):
    def hashes():
        settings = {"task": "goals", "robots": 30, "max_cycles": 80} | EVERY_FAULT
        envs = baselines.VectorShield(warehouse_env.vector_env(3, autoreset_mode=mode, **settings))
        envs.reset(seed=5)
        rng = np.random.default_rng(0)
        for _ in range(170):
            envs.step(rng.integers(5, size=90))
        finished = envs.unwrapped.final_metrics
        assert [metrics["safety_stops"] for metrics in finished] == [0, 0, 0]
        return [metrics["trajectory_hash"] for metrics in finished]

    assert hashes() == hashes()


@pytest.mark.parametrize("route_length", [4, 5])
def test_it_takes_the_first_move_of_a_route(route_length):
    metrics = run(baselines.Shield("pibt"), route_length=route_length, max_cycles=150)
    assert (metrics["safety_stops"], metrics["delivered"] > 3) == (0, True)
