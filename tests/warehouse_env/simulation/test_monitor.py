import numpy as np
import pytest

from tests.support import LEFT, RIGHT, WAIT, placed, run, started, step


def test_a_cycle_is_a_deadlock_on_its_tenth_step():
    env = placed("." * 6, [[0, 2], [0, 3], [0, 1], [0, 0]], [[0, 5], [0, 0], [0, 4], [0, 3]])
    for turn in range(1, 31):
        assert env.metrics()["frozen_from"] is None
        step(env, RIGHT, LEFT, RIGHT, RIGHT)
        assert env.metrics()["deadlocks"] == (turn >= 10)
    (deadlock,) = [incident for incident in env.incidents() if incident.kind == "deadlock"]
    assert (deadlock.step, deadlock.robots, deadlock.behind) == (10, (0, 1), (2, 3))
    assert deadlock.cells == ((0, 2), (0, 3))
    metrics = env.metrics()
    assert (metrics["first_deadlock"], metrics["frozen_from"], metrics["stalls"]) == (10, 0, 4)
    assert env.heat_maps()["jams"].tolist() == [[30, 30, 30, 30, 0, 0]]


def test_a_queue_is_no_deadlock():
    env = placed("." * 6, [[0, 2], [0, 1], [0, 0]])
    for _ in range(20):
        step(env, WAIT, RIGHT, RIGHT)
    assert (env.metrics()["wait_cycles"], env.metrics()["deadlocks"]) == (0, 0)


def test_missed_steps_do_not_hide_a_deadlock():
    env = placed("....", [[0, 1], [0, 2]], miss_probability=0.4)
    for _ in range(60):
        step(env, RIGHT, LEFT)
    assert env.metrics()["deadlocks"] == 1


def test_shuffling_is_not_progress():
    env = placed("." * 9, [[0, 0]], [[0, 8]])
    for action in [RIGHT, RIGHT] + [LEFT, RIGHT] * 15:
        step(env, action)
    assert env.metrics()["frozen_from"] == 2
    step(env, RIGHT)
    assert env.metrics()["frozen_from"] is None


def test_an_idle_fleet_and_a_long_service_are_not_frozen():
    assert run("pibt", order_rate=0, max_cycles=99)["frozen_from"] is None
    metrics = run("pibt", scenario="backlog", service_steps=500)
    assert (metrics["frozen_from"], metrics["stalls"]) == (None, 0)


@pytest.mark.parametrize("cells", [[1, 1], [1, 0], [5, 1]], ids=["shared", "swap", "jump"])
def test_the_checker_sees_a_floor_that_breaks_the_rules(cells):
    env = placed("." * 6, [[0, 0], [0, 1]])
    snapshot = env.snapshot()
    snapshot.world.floor.robots["cell"] = cells
    env.restore(snapshot)
    step(env)
    assert env.metrics()["violations"] == 1
    assert env.incidents()[0].kind == "violation"


def test_one_shot_costs_are_the_last_arrivals():
    env = placed("....\n....", [[0, 0], [1, 0], [1, 3]], [[0, 1], [1, 2], [1, 3]])
    for actions in ([RIGHT, WAIT], [LEFT, RIGHT], [RIGHT, WAIT]):
        assert not any(step(env, *actions)[2].values())
    assert (env.metrics()["solved"], env.metrics()["goals"]) == (False, 2)
    _, _, terminations, truncations, _ = step(env, WAIT, RIGHT)
    assert all(terminations.values())
    assert not any(truncations.values())
    assert [env.metrics()[key] for key in ("solved", "sum_of_costs", "makespan")] == [True, 7, 4]


def test_the_hash_follows_the_trajectory():
    hashes = []
    for actions in ([RIGHT, WAIT], [RIGHT, WAIT], [WAIT, RIGHT]):
        env = placed("....", [[0, 0]])
        for action in actions:
            step(env, action)
        hashes.append(env.metrics()["trajectory_hash"])
    assert hashes[0] == hashes[1] != hashes[2]


def test_robot_time_adds_up():
    metrics = run("random", scenario="faulty", max_cycles=700)
    parts = [value for key, value in metrics.items() if key.startswith("robot_steps_")]
    assert sum(parts) + metrics["yields"] + metrics["safety_stops"] == 25 * 700
    assert np.all(parts)
    assert started().metrics()["steps"] == 0


def shuttle(rests_from, steps):
    """One robot drives to and fro, and from some step on stands still. Returns its goals so far."""
    ends = {"start_cells": [[0, 0]], "goal_cells": [[0, 0], [0, 4]], "robots": 1}
    env, goals = started(map=".....", task="goals", max_cycles=steps, **ends), [0]
    while env.agents:
        view = env.view()
        move = [LEFT, WAIT, RIGHT][np.sign(view.goal[0] - view.cells[0]) + 1]
        step(env, move if view.step not in rests_from else WAIT)
        goals.append(env.metrics()["goals"])
    return env, goals


@pytest.mark.parametrize(("pause", "starved"), [(0, 0), (300, 0), (400, 1)])
def test_a_trip_far_longer_than_it_needs_is_starvation(pause, starved):
    env, _ = shuttle(range(1002, 1002 + pause), 2000)
    assert env.metrics()["starved"] == starved
    assert [each.robots for each in env.incidents() if each.kind == "starvation"] == [
        (0,)
    ] * starved


@pytest.mark.parametrize("steps", [400, 1001, 9000])
def test_the_decay_ratio_is_the_last_quarter_over_the_first(steps):
    env, goals = shuttle(range(steps * 7 // 8, steps), steps)
    expected = (goals[-1] - goals[steps - steps // 4]) / goals[steps // 4]
    assert env.metrics()["decay_ratio"] == pytest.approx(expected, abs=0.005)
    assert expected == pytest.approx(0.5, abs=0.05)
