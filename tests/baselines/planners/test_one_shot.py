"""The planners against brute force, and against an outside oracle."""

import csv
import heapq
import itertools

import numpy as np
import pytest

import baselines
import warehouse_env
from tests.support import run, started, validated

SEARCHERS = ["prioritized", "whca", "cbs", "ecbs", "pbs", "lacam"]


def solve(name, **settings):
    """Run with no window and no fallback, and have the plan validated."""
    kinds = started(**settings).view().layout.kinds
    policy = validated(baselines.make(name, window=None, fallback=False), kinds)
    return run(policy, **settings), policy.plans


def brute_force(view):
    """The least sum of costs: Dijkstra over everyone's cells, and who has stopped for good."""
    goals, moves = view.goal.tolist(), [[c for c in row if c >= 0] for row in view.moves.tolist()]
    queue, seen = [(0, tuple(view.cells.tolist()), (False,) * len(goals))], set()
    while queue:
        cost, cells, stopped = heapq.heappop(queue)
        if all(stopped):
            return cost
        if (cells, stopped) in seen:
            continue
        seen.add((cells, stopped))
        for robot, cell in enumerate(cells):
            if cell == goals[robot]:
                heapq.heappush(
                    queue, (cost, cells, (*stopped[:robot], True, *stopped[robot + 1 :]))
                )
        for after in itertools.product(
            *([c] if s else moves[c] for c, s in zip(cells, stopped, strict=True))
        ):
            made = set(zip(cells, after, strict=True))
            if len(set(after)) == len(after) and not any(
                a != b and (b, a) in made for a, b in made
            ):
                heapq.heappush(queue, (cost + stopped.count(False), after, stopped))
    return None


def small_problem(seed):
    floor = warehouse_env.layout.random_obstacles(3, 4, 0.25, seed)
    robots = min(3, len(floor.largest_part))
    return {"map": floor, "task": "one_shot", "robots": robots, "max_cycles": 400}


def test_cbs_is_optimal_ecbs_bounded_and_lacam_complete_on_small_grids():
    solvable = []
    for seed in range(60):
        settings = small_problem(seed)
        best = brute_force(started(**settings).view())
        solvable.append(best is not None)
        assert solve("lacam", **settings)[0]["solved"] == (best is not None)
        if best is not None and best < 20:  # plain CBS is exponential in the detours needed
            assert solve("cbs", **settings)[0]["sum_of_costs"] == best
            assert best <= solve("ecbs(factor=1.3)", **settings)[0]["sum_of_costs"] <= 1.3 * best
    assert 30 < sum(solvable) < 60


@pytest.mark.parametrize("name", [*SEARCHERS, "pibt"])
@pytest.mark.parametrize("goals", [[[0, 3], [0, 0]], [[0, 1], [0, 1]]], ids=["swap", "one goal"])
def test_an_impossible_problem_is_reported_and_seldom_retried(name, goals):
    ends = {"start_cells": [[0, 0], [0, 3]], "goal_cells": goals}
    policy = baselines.make(name, window=None, budget=5000)
    metrics = run(policy, map="....", task="one_shot", robots=2, max_cycles=1000, **ends)
    assert (metrics["solved"], metrics["safety_stops"]) == (False, 0)
    if name != "pibt" and goals[0] != goals[1]:
        assert 0 < metrics["unsolved"] == metrics["calls"] < 10
        assert metrics["expansions"] <= 5000 * metrics["calls"]


@pytest.mark.parametrize("name", [*SEARCHERS, "pibt", "flow"])
def test_defaults_solve_a_crowded_problem_through_delays(name):
    metrics = run(name, scenario="one_shot", miss_probability=0.2, message_loss=0.1, max_cycles=900)
    assert (metrics["solved"], metrics["safety_stops"]) == (True, 0)


def oracle(data):
    with (data / "movingai" / "optimal.csv").open() as file:
        for row in csv.DictReader(file):
            settings = {"instance": data / "movingai" / row["scen"], "robots": int(row["agents"])}
            yield settings, int(row["optimal_sum_of_costs"]), bool(row["plain_cbs_expansions"])


def test_cbs_meets_the_oracle(data):
    rows = [(settings, best) for settings, best, plain in oracle(data) if plain]
    assert len(rows) == 30
    for settings, best in rows:
        metrics, plans = solve("cbs", **settings)
        assert (metrics["solved"], metrics["sum_of_costs"], len(plans)) == (True, best, 1), settings


@pytest.mark.parametrize("factor", [1.1, 1.2, 1.3, 1.4, 1.5])
def test_ecbs_stays_within_its_factor_of_the_oracle(data, factor):
    for settings, best, _ in oracle(data):
        metrics, (plan,) = solve(f"ecbs(factor={factor})", **settings)
        planned = sum(np.flatnonzero(path != path[-1]).max(initial=-1) + 1 for path in plan)
        assert metrics["solved"]
        assert best <= metrics["sum_of_costs"] <= planned <= factor * best, settings


@pytest.mark.parametrize(
    ("name", "robots"), [("random-32-32-10", 400), ("warehouse-10-20-10-2-1", 1000)]
)
def test_lacam_solves_dense_problems(data, name, robots):
    metrics, plans = solve(
        "lacam(budget=2000000)", instance=data / "movingai" / f"{name}-random-1.scen", robots=robots
    )
    assert (metrics["solved"], metrics["safety_stops"], len(plans)) == (True, 0, 1)


@pytest.mark.parametrize("name", ["cbs", "ecbs", "prioritized", "pbs"])
def test_a_swap_in_a_corridor_is_given_up_with_no_search_through_time(name):
    ends = {"start_cells": [[0, 0], [0, 4]], "goal_cells": [[0, 4], [0, 0]], "robots": 2}
    metrics = run(f"{name}(window=None)", map=".....", task="one_shot", **ends)
    assert (metrics["solved"], metrics["expansions"]) == (False, 0)
    assert metrics["unsolved"] > 0


@pytest.mark.parametrize("seed", range(4))
def test_lacam_spends_its_budget_on_a_cheaper_plan(seed):
    settings = {
        "map": f"random(height=12, width=12, density=0.15, seed={seed})",
        "task": "one_shot",
        "robots": 45,
    }
    first, some, more = (
        solve(f"lacam({options})", **settings)[0]
        for options in ("improve=False", "budget=20000", "budget=400000")
    )
    assert more["solved"]
    assert more["sum_of_costs"] < some["sum_of_costs"] < first["sum_of_costs"]
    assert more["expansions"] <= 1.01 * 400_000


def test_lacam_comes_near_the_oracle(data):
    ratios = [
        solve("lacam", **settings)[0]["sum_of_costs"] / best for settings, best, _ in oracle(data)
    ]
    assert min(ratios) >= 1
    assert np.mean(ratios) < 1.02


def test_ecbs_plans_for_itself_in_a_crowd_unless_held_to_a_factor():
    crowd = {"scenario": "kiva", "robots": 192, "max_cycles": 25}
    usual, strict = (run(f"ecbs(budget=600000, {o})", **crowd) for o in ("", "factor=1.2"))
    assert usual["fallbacks"] == 0 < usual["widened"]
    assert strict["fallbacks"] > 0
    assert run("ecbs", scenario="kiva", robots=20, max_cycles=100)["widened"] == 0
