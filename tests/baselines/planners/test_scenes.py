"""Each scene does what its description says. Two orders and Backlog are with the order tests."""

import pytest

import baselines
import warehouse_env
from tests.support import drive, run


def play(scene, policy):
    env = warehouse_env.parallel_env(scene)
    trail = [env.positions().tolist() for _ in drive(env, baselines.make(policy))]
    return env, trail


def test_queues_off():
    with_turns, without = (
        run(p, scenario="queues_off") for p in ("astar", "astar(station_turns=False)")
    )
    assert (with_turns["delivered"], with_turns["safety_stops"]) == (2, 0)
    assert (without["delivered"], without["deadlocks"]) == (0, 1)
    assert without["frozen_from"] is not None


def test_going_home():
    env, trail = play("going_home", "astar")
    assert (trail[-1], env.metrics()["safety_stops"]) == ([[1, 2], [3, 2]], 0)
    env, trail = play("going_home", "astar(endpoint_rule=False)")
    assert (trail[-1], env.metrics()["safety_stops"]) == ([[1, 2], [0, 2]], 30)


def test_crossing():
    metrics = run("whca", scenario="crossing")
    assert (metrics["sum_of_costs"], metrics["makespan"], metrics["safety_stops"]) == (4 + 5, 5, 0)


def test_restart():
    metrics = run("prioritized", scenario="restart")
    assert (metrics["solved"], metrics["restarts"], metrics["fallbacks"]) == (True, 1, 0)


def test_head_on():
    stuck = run("prioritized(fallback=False)", scenario="head_on")
    assert (stuck["robot_steps_moving"], stuck["frozen_from"]) == (0, 0)
    assert stuck["unsolved"] == stuck["calls"] > 0
    # A pushed robot takes the side cell only when a shuffled tie sends it there.
    lucky = [run("pibt(dead_ends=bays, fallback=False)", s, scenario="head_on") for s in range(30)]
    quickest = run("cbs", scenario="head_on")["makespan"]
    assert max(metrics["makespan"] for metrics in lucky) > 3 * quickest


@pytest.mark.parametrize("name", ["prioritized", "whca", "pibt", "pbs", "pibt(dead_ends=off)"])
def test_no_default_is_stuck_head_on(name):
    assert run(name, scenario="head_on")["solved"]


def test_siding():
    optimal, bounded = (run(name, scenario="siding") for name in ("cbs", "ecbs"))
    assert 0 < bounded["splits"] < optimal["splits"]
    assert optimal["sum_of_costs"] <= bounded["sum_of_costs"] <= 1.2 * optimal["sum_of_costs"]
    assert optimal["solved"]
    assert bounded["solved"]


def test_dead_end():
    assert run("pibt(dead_ends=bays, fallback=False)", scenario="dead_end")["solved"]
    stuck = run("pibt(dead_ends=off, fallback=False)", scenario="dead_end")
    assert (stuck["robot_steps_moving"], stuck["frozen_from"]) == (0, 0)


def test_gridlock():
    env, _ = play("gridlock", "astar")
    (deadlock,) = [incident for incident in env.incidents() if incident.kind == "deadlock"]
    assert (deadlock.step, deadlock.robots, deadlock.behind) == (12, (0, 1), (2,))
    assert env.metrics()["frozen_from"] == 2


def test_breaks_early():
    metrics = run("astar", scenario="breaks_early")
    assert (metrics["wait_cycles"], metrics["deadlocks"], metrics["solved"]) == (1, 0, True)


def test_astar_gridlocks_the_default_warehouse():
    metrics = run("astar")
    assert metrics["first_deadlock"] < 600
    assert metrics["frozen_from"] is not None
    assert (metrics["violations"], metrics["fallbacks"]) == (0, 0)
