import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import baselines
import warehouse_env
from tests.support import MIDDLE_AISLE, drive, run, started
from warehouse_env.layout.distances import look_up

ENDLESS = {"order_rate": 0.5, "warmup_steps": 600}


def test_lanes_are_one_way_in_narrow_aisles():
    view, policy = started(robots=25).view(), baselines.make("flow")
    policy.reset(view, seed=0)
    costs = policy.planner.tables.distances.costs
    costs = costs.reshape(15, 38, 5)[[1, 4, 7, 10, 13], 19].astype(int)
    eastward = costs[:, 4] < costs[:, 3]
    assert 2 <= eastward.sum() <= 3
    assert np.median(costs[:, 3:].max(axis=1) / costs[:, 3:].min(axis=1)) > 1.2


def test_lane_tables_agree_with_scipy_as_cells_close():
    events = [{"step": 3, "block_cells": [[4, 7], [5, 6]]}, {"step": 30, "unblock_cells": [[4, 7]]}]
    env = warehouse_env.parallel_env(
        map="kiva", task="goals", robots=60, events=events, max_cycles=40
    )
    policy = baselines.make("flow")
    for _ in drive(env, policy):
        view = env.view()
        tables = policy.planner.tables.follow(view.access)
        cells, actions = np.nonzero(view.moves[:, 1:] >= 0)
        edges = (
            tables.costs[cells, actions + 1].astype(float),
            (view.moves[cells, actions + 1], cells.astype(np.int32)),
        )
        expected = dijkstra(csr_array(edges, shape=(view.layout.size,) * 2), indices=7 + 46)
        everywhere, found = (
            np.arange(view.layout.size, dtype=np.int32),
            np.empty(view.layout.size, int),
        )
        look_up(tables, everywhere, np.full_like(everywhere, 7 + 46), found)
        assert np.array_equal(found, np.nan_to_num(expected, posinf=-1))


def test_more_effort_carries_more_and_all_beat_pibt():
    names = ["pibt", *(f"flow(effort={effort})" for effort in range(3))]
    goals = [run(name, scenario="sortation", robots=600, max_cycles=200)["goals"] for name in names]
    assert goals == sorted(goals)
    assert goals[-1] > 1.5 * goals[0]


def test_it_nears_the_free_flow_limit_of_the_small_warehouse():
    assert run("flow", robots=25, order_rate=0.4, warmup_steps=600)["orders_per_hour"] >= 980


@pytest.mark.parametrize(("robots", "most_lost"), [(10, 0.1), (25, 0.15)])
def test_routes_shrug_off_a_bad_radio(robots, most_lost):
    permits, routes, fair, bad = (
        run("flow", robots=robots, route_length=length, message_loss=loss, **ENDLESS)
        for length, loss in ((1, 0), (8, 0), (8, 0.1), (8, 0.3))
    )
    assert routes["orders_per_hour"] >= 0.99 * permits["orders_per_hour"]
    for lossy in (fair, bad):
        assert lossy["orders_per_hour"] >= (1 - most_lost) * routes["orders_per_hour"]
        assert lossy["safety_stops"] == 0
        assert lossy["trip_max"] < 5 * lossy["trip_mean"]


@pytest.mark.parametrize("route_length", [1, 8])
def test_traffic_reroutes_against_the_lanes(route_length):
    """Four of the five aisles are cut, so the last must carry robots both ways."""
    cuts = [[row, 19] for row in (4, 10)] + MIDDLE_AISLE
    events = [{"step": 100, "block_cells": cuts}, {"step": 0, "kill_robot": 0}]
    starts = [[13, 19], *([1, column] for column in range(5))]
    settings = {"robots": 6, "start_cells": starts, "rescue_steps": 9999, "order_rate": 0.5}
    metrics = run("flow", events=events, route_length=route_length, max_cycles=1200, **settings)
    assert metrics["delivered"] > 30
    assert (metrics["safety_stops"], metrics["frozen_from"]) == (0, None)


def test_routes_behind_a_dead_robot_are_taken_back():
    events = [{"step": step, "kill_robot": robot} for robot, step in enumerate((200, 300, 400))]
    settings = {"robots": 25, "order_rate": 0.5, "max_cycles": 900, "rescue_steps": 9999}
    env = warehouse_env.parallel_env(events=events, route_length=8, message_loss=0.2, **settings)
    behind_dead = np.zeros(25, int)
    for _ in drive(env, baselines.make("flow(route_moves=8)")):
        view = env.view()
        into_barred = (view.barred[view.reach[:, 1:]] & (view.reach[:, 1:] >= 0)).any(axis=1)
        behind_dead += into_barred & (view.lease == 0)
    assert 0 < behind_dead.max() < 60
    assert env.metrics()["safety_stops"] == 0


def test_more_effort_costs_nothing_in_dead_ends():
    settings = {"map": "comb", "task": "goals", "robots": 20, "max_cycles": 3000}
    pibt, lanes, searching = (
        run(p, **settings)["goals"] for p in ("pibt", "flow(effort=0)", "flow")
    )
    assert searching > 0.97 * lanes > pibt


def test_lanes_are_learned_once_for_all_seeds_and_cannot_be_spoiled(monkeypatch):
    settings = {"map": "random(seed=77)", "task": "goals", "robots": 30, "max_cycles": 20}
    first = run("flow", **settings)
    baselines.learn_lanes(started(**settings).view(), seed=0).fill(1)
    monkeypatch.delattr("baselines.planners.flow.guidance_graph._new_lanes")
    assert run("flow", seed=1, **settings) != first == run("flow", **settings)


def test_its_tables_keep_within_the_budget_with_the_same_result():
    settings = {"scenario": "kiva", "robots": 40, "max_cycles": 60}
    policy = baselines.make("flow")
    small = run(policy, distance_memory_mb=0.05, **settings)
    assert policy.planner.tables.distances.steps.nbytes <= 0.05 * 2**20
    assert small["trajectory_hash"] == run("flow", **settings)["trajectory_hash"]


def test_a_crowded_one_shot_problem_costs_less_than_under_pibt(data):
    settings = {"instance": data / "movingai/random-32-32-20-random-1.scen", "robots": 400}
    flow, pibt = (run(name, **settings) for name in ("flow", "pibt"))
    assert flow["solved"]
    assert flow["sum_of_costs"] < pibt["sum_of_costs"]


@pytest.mark.parametrize(
    ("instance", "least"),
    [
        ("lifelong/kiva/kiva_140.json", 4.9),
        ("league/2023/warehouse/EI23-warehouse_small_400.json", 10.0),
        ("lifelong/sortation_small/sortation_small_0_600.json", 15.6),
    ],
)
def test_throughput_on_outside_instances(data, instance, least):
    metrics = run("flow", instance=data / instance, max_cycles=500)
    assert metrics["throughput"] >= least
    assert metrics["trip_max"] < 20 * metrics["trip_mean"]


def test_a_dense_fleet_loses_under_a_quarter_when_30_percent_is_lost():
    world = {"scenario": "kiva", "robots": 140, "route_length": 8, "max_cycles": 500}
    clean, early, lossy = (
        run(name, message_loss=loss, **world)["goals"]
        for name, loss in (("flow", 0), ("flow(route_moves=4)", 0), ("flow", 0.3))
    )
    assert early > 0.95 * clean  # moves that are released early are planned for their own time
    assert lossy > 0.75 * clean


def test_lanes_steer_round_a_dead_zone():
    zone = {"rows": [3, 6], "columns": [8, 11], "loss": 0.8}
    ends = [[row, column] for row in range(10) for column in (0, 19)]
    world = {"map": "\n".join(["." * 20] * 10), "task": "goals", "robots": 12, "route_length": 8}
    visits = []
    for zones in ([], [zone]):
        env = warehouse_env.parallel_env(
            start_cells=ends, goal_cells=ends, dead_zones=zones, max_cycles=400, **world
        )
        for _ in drive(env, baselines.make("flow")):
            pass
        visits.append(env.heat_maps()["visits"][3:7, 8:12].sum())
    assert visits[1] < visits[0] / 10
