"""The execution layer: the published ablations, faults, and users' own planners."""

import functools
import pickle
import runpy

import numpy as np
import pytest

import baselines
import warehouse_env
from tests import fuzz
from tests.support import MIDDLE_AISLE, STEPS, drive, run, started, validated

ATLAS = ["pibt", "whca", "prioritized", "ecbs"]
PLANNERS = [*ATLAS, "cbs", "pbs", "lacam", "flow"]
BUSY = {"robots": 25, "order_rate": 0.2, "max_cycles": 900}


@pytest.mark.parametrize("name", PLANNERS)
@pytest.mark.parametrize("task", ["orders", "goals"])
@pytest.mark.parametrize("window", [8, None])
def test_every_plan_is_valid_also_with_shared_goals(name, task, window):
    settings = {
        "task": task,
        "robots": 8,
        "max_cycles": 300,
        "order_rate": 0.2,
        "goals_revealed": 2,
    }
    if task == "goals":
        settings["goal_cells"] = [[4, 3], [7, 15], [10, 8]]
    policy = baselines.make(name, window=window, budget=30_000)
    metrics = run(validated(policy, started().view().layout.kinds), **settings)
    assert (metrics["safety_stops"], metrics["frozen_from"]) == (0, None)
    assert policy.plans
    assert metrics["goals"] > 15


@pytest.mark.parametrize("name", ATLAS)
def test_either_traffic_rule_prevents_stops_and_neither_does_not(name):
    stops = {
        rule: run(f"{name}(traffic={rule})", miss_probability=0.1, **BUSY)
        for rule in ("graph", "reservations", "none")
    }
    assert stops["graph"]["safety_stops"] == stops["reservations"]["safety_stops"] == 0
    assert stops["none"]["safety_stops"] > 20
    assert stops["graph"]["held_cycles"] == 0 < stops["graph"]["held"]


def test_planning_to_goals_freezes_without_recovery():
    def late(options):
        return run(f"prioritized(window=None, {options})", miss_probability=0.1, **BUSY)

    recovered, held, stopped = late(""), late("recovery=False"), late("traffic=none")
    assert (recovered["frozen_from"], recovered["safety_stops"]) == (None, 0)
    assert recovered["held_cycles"] > 0
    assert (held["frozen_from"] is not None, held["safety_stops"]) == (True, 0)
    assert stopped["safety_stops"] > 100


def test_trusting_a_silent_robot_gives_stops():
    lossy = BUSY | {"message_loss": 0.2}
    assert (
        run("whca", **lossy)["safety_stops"]
        == 0
        < run("whca(silent_robots=trust)", **lossy)["safety_stops"]
    )


def test_one_step_permits_lose_about_half_at_30_percent_loss_and_routes_do_not():
    clean, permits, routes = (
        run("whca", order_rate=0.3, message_loss=loss, route_length=length)["delivered"]
        for loss, length in ((0, 1), (0.3, 1), (0.3, 8))
    )
    assert 0.45 < permits / clean < 0.6
    assert routes / clean > 0.8


@pytest.mark.parametrize("name", PLANNERS)
def test_every_fault_at_once(name):
    metrics = run(baselines.make(name, budget=20_000), scenario="faulty", warmup_steps=600)
    assert metrics["orders_per_hour"] >= 200
    assert (metrics["safety_stops"], metrics["violations"], metrics["frozen_from"]) == (0, 0, None)
    assert metrics["deaths"] == 2


@pytest.mark.parametrize("name", ["whca", "whca(replan_on_change=False)", "astar", "pibt"])
def test_no_robot_is_sent_into_a_closure(name):
    events = [{"step": step, "block_cells": MIDDLE_AISLE} for step in range(20, 900, 60)]
    events += [{"step": step, "unblock_cells": MIDDLE_AISLE} for step in range(53, 900, 60)]
    metrics = run(
        name, robots=1 if name == "astar" else 20, max_cycles=900, order_rate=0.2, events=events
    )
    assert (metrics["invalid_moves"], metrics["safety_stops"], metrics["frozen_from"]) == (
        0,
        0,
        None,
    )


@pytest.mark.parametrize("name", ["flow", "whca", "whca(endpoint_rule=False)", "astar"])
@pytest.mark.parametrize("pickled_from", [0, 10])
def test_pickled_views_show_closures_as_live_ones_do(name, pickled_from):
    events = [{"step": step, "block_cells": MIDDLE_AISLE} for step in (20, 90)]
    events.append({"step": 60, "unblock_cells": MIDDLE_AISLE})
    settings = {"task": "goals", "robots": 12, "max_cycles": 130, "events": events}
    env, policy = started(observation="compact", **settings), baselines.make(name)

    def view():
        live = env.view()
        return pickle.loads(pickle.dumps(live)) if live.step >= pickled_from else live

    policy.reset(view(), seed=0)
    while env.agents:
        env.step(policy.act({}, view()))
    assert env.metrics() | policy.counters() == run(name, **settings)


@pytest.mark.parametrize("name", ["flow", "whca"])
def test_a_stale_view_shows_the_closures_of_its_own_step(name):
    events = [
        {"step": 20, "block_cells": MIDDLE_AISLE},
        {"step": 70, "unblock_cells": MIDDLE_AISLE},
    ]
    env = started(task="goals", robots=20, max_cycles=90, events=events)
    policy, views, routes = baselines.make(name), [], []
    policy.reset(env.view(), seed=0)
    while env.agents:
        views.append(env.view())
        routes.append(policy.act({}, views[-1]))
        env.step(routes[-1])
    policy.reset(views[0], seed=0)
    assert [policy.act({}, view) for view in views] == routes


def test_a_window_that_keeps_failing_is_searched_less_often_until_it_is_solved():
    steps = []

    @baselines.planner
    def fails_at_first(problem):
        steps.append(problem.view.step)
        return None if problem.view.step < 400 else [[start] for start in problem.starts]

    run(fails_at_first(window=10, recovery=False), task="goals", robots=3, max_cycles=800)
    failed, solved = np.split(steps, [np.searchsorted(steps, 400)])
    assert np.diff(failed)[0] == 5  # one failure is no reason to wait
    assert (np.diff(failed, 2) >= 0).all()
    assert len(failed) < 400 / 5 / 4
    assert set(np.diff(solved)) == {5}


def test_a_call_out_of_budget_falls_back_and_is_counted():
    metrics = run("cbs(budget=50)", max_cycles=600)
    assert metrics["fallbacks"] > 50
    assert metrics["unsolved"] > 8
    assert (metrics["safety_stops"], metrics["frozen_from"]) == (0, None)
    assert (
        run("cbs(budget=50, fallback=False)", max_cycles=600)["delivered"]
        < metrics["delivered"] / 4
    )


@pytest.mark.parametrize("name", ["whca", "prioritized(window=None)", "pibt"])
@pytest.mark.parametrize("route_length", [1, 6])
def test_a_goal_cut_off_by_a_dead_robot_delays_only_those_that_need_it(name, route_length):
    floor = "P#####P###D\n...........\n...........\n.RRRRRRRRR."
    orders = [[[0, 0], [0, 10]]] + [[[0, 6], [0, 10]]] * 5
    events = [{"step": 0, "kill_robot": 0}, *({"step": 8, "order": order} for order in orders)]
    settings = {"robots": 4, "order_rate": 0, "start_cells": [[1, 0], [2, 3], [2, 5], [2, 7]]}
    events[1]["step"] = 0
    env = warehouse_env.parallel_env(
        map=floor,
        events=events,
        rescue_steps=200,
        max_cycles=280,
        route_length=route_length,
        **settings,
    )
    delivered = [env.metrics()["delivered"] for _ in drive(env, baselines.make(name))]
    assert (delivered[190], delivered[-1]) == (5, 6)


@pytest.mark.parametrize(("home_if_nearer", "in_spare"), [(False, 8), (True, 1)])
def test_one_robot_at_a_time_drives_to_a_station_and_the_rest_wait_in_bays(
    home_if_nearer, in_spare
):
    orders = [{"step": 0, "order": [[2, 0], [2, 37]]}] * 12
    env = warehouse_env.parallel_env(
        robots=12, order_rate=0, events=orders, service_steps=200, max_cycles=90
    )
    for _ in drive(env, baselines.make("whca", station_turns=True, home_if_nearer=home_if_nearer)):
        pass
    view = env.view()
    spare = np.isin(view.cells, view.layout.parking[12:])
    assert (view.cells == view.goal).tolist() == [True] + [False] * 11
    assert spare.sum() == in_spare
    assert np.array_equal(view.cells[~spare][1:], view.homes[~spare][1:])


@pytest.mark.parametrize(
    "name", ["whca", "pbs", "ecbs", "pibt(window=None)", "prioritized(window=None)"]
)
def test_a_hundred_robots_on_kiva(name):
    metrics = run(name, scenario="kiva", max_cycles=100)
    assert metrics["safety_stops"] == 0
    assert metrics["goals"] > 150


def test_revealed_goals_save_the_wait_for_the_next_call():
    blind, told = (
        run("pbs", scenario="kiva", robots=30, max_cycles=400, goals_revealed=n) for n in (1, 3)
    )
    assert told["goals"] > 1.04 * blind["goals"]


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_fuzzed_scenarios(first):
    assert {
        seed: found for seed in range(first, first + 50) if (found := fuzz.problems(seed))
    } == {}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ecbz", {}, "Did you mean 'ecbs'.* pibt"),
        ("whca", {"windw": 3}, "Did you mean 'window'.* replan_period"),
        ("whca", {"factor": 2}, "Unknown setting 'factor'"),
        ("ecbs", {"factor": 0.9}, "greater than or equal to 1"),
        ("whca", {"window": 4, "replan_period": 5}, r"from 1 to window \(4\)"),
        ("whca", {"replan_period": 21}, r"from 1 to window \(20\)"),
        ("whca", {"traffic": "lights"}, "'graph', 'reservations' or 'none'"),
        ("random", {"window": 4}, "Unknown setting"),
        ("no_such_module:policy", {}, "Cannot load"),
        ("builtins:dict", {}, "no policy"),
        (None, {}, "Unknown policy None"),
    ],
)
def test_bad_policies_and_options_are_refused_with_the_choices(name, options, message):
    with pytest.raises(ValueError, match=message):
        baselines.make(name, **options)


def test_acting_before_a_reset_is_an_error():
    with pytest.raises(ValueError, match=r"policy\.reset"):
        baselines.make("pibt").act({}, started().view())


def test_the_example_planner():
    metrics = runpy.run_path("examples/own_planner.py")["main"](steps=300)
    assert metrics["safety_stops"] == 0
    assert metrics["delivered"] > 8


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([[0]], "expected 2 paths"),
        ([[1], [3]], "begin on its start"),
        ([[0, 2], [3]], "path 0 cannot move from 0 to 2"),
        ([[0, 99], [3]], "from 0 to 3"),
        ([[0, 1, 2], [3, 2]], "share cell 2 at their step 2"),
        ([[0, 1, 2], [3, 2, 1]], "swaps"),
    ],
)
def test_a_users_bad_plan_is_named(paths, message):
    ends = {"start_cells": [[0, 0], [0, 3]], "goal_cells": [[0, 1], [0, 2]]}
    with pytest.raises(ValueError, match=f"at step 0: .*{message}"):
        run(
            baselines.planner(lambda problem: paths)(),
            map="....",
            task="one_shot",
            robots=2,
            **ends,
        )


@pytest.mark.parametrize("name", ["pibt", "flow", "learned", "learned_local"])
def test_a_forgotten_reset_on_another_map_of_the_same_size_is_refused(name):
    env, policy = warehouse_env.parallel_env(map="random", task="goals"), baselines.make(name)
    env.reset(seed=0)
    policy.reset(env.view(), seed=0)
    env.reset(seed=0, options={"settings": {"map": "random(seed=1)"}})
    with pytest.raises(ValueError, match=r"after each (env\.)?reset"):
        policy.act({}, env.view())


def test_names_take_any_letter_case():
    assert type(baselines.make("Flow")) is type(baselines.make("flow"))
    assert warehouse_env.Settings(allocator="Hungarian ").allocator == "hungarian"


@baselines.planner
def shortest_way(problem):
    """For one robot."""
    (start,), (goal,) = problem.starts, problem.goals
    paths = {start: [start]}
    while goal not in paths:
        reached = {c: [*p, c] for p in paths.values() for c in problem.successors(p[-1], goal)}
        paths = reached | paths
    return [paths[goal]]


@pytest.mark.parametrize("name", ["pibt", "whca", "flow", "learned", "own"])
@pytest.mark.parametrize("endpoint_rule", [True, False])
def test_without_the_endpoint_rule_a_robot_cuts_through_a_bay(name, endpoint_rule):
    make = shortest_way if name == "own" else functools.partial(baselines.make, name)
    floor = "\n".join([".R.", *[".#."] * 5, "..."])
    ends = {"start_cells": [[0, 0]], "goal_cells": [[0, 2]], "robots": 1}
    metrics = run(make(endpoint_rule=endpoint_rule), map=floor, task="one_shot", **ends)
    assert metrics["makespan"] == (14 if endpoint_rule else 2)


@pytest.mark.parametrize("name", ["random", "pibt", "learned_local"])
def test_another_environments_view_is_refused(name):
    with pytest.raises(ValueError, match="drives warehouses: it needs their view, not a dict"):
        baselines.make(name).reset({})


def test_yamls_reading_of_a_bare_off_is_understood():
    assert baselines.make("pibt", dead_ends=False).options.dead_ends == "off"


@pytest.mark.parametrize("name", ["flow", "pibt", "whca"])
def test_no_route_passes_a_cell_twice(name):
    """Withdrawing such a route, for a dead robot ahead, would leave its follower to run into it."""
    radio = {"message_loss": 0.5, "burst_steps": 10, "route_length": 8}
    env = warehouse_env.parallel_env("dense", max_cycles=150, **radio)
    policy, longest = baselines.make(name), 0
    env.reset(seed=0)
    policy.reset(env.view(), seed=0)
    while env.agents:
        actions = policy.act({}, env.view())
        for route in actions.values():
            places = STEPS[[0, *route[route > 0]]].cumsum(axis=0)
            assert len(np.unique(places, axis=0)) == len(places)
            longest = max(longest, len(places) - 1)
        env.step(actions)
    assert (longest, env.metrics()["safety_stops"]) == (5, 0)
