"""No robot waits for ever: pockets, clearing a way, stuck groups and shared goals."""

import numpy as np
import pytest

import baselines
import warehouse_env
from baselines.execution.executor import Executor
from baselines.execution.planner import Planner
from tests import fuzz, fuzz_long
from tests.support import drive, run

WINDOWED = ["whca", "ecbs(budget=3000)", "pbs(budget=3000)", "lacam"]
STEADY = ["pibt", "flow", "learned"]
FAULTS = {"message_loss": 0.1, "fault_rate": 0.0003, "rescue_steps": 30, "repair_steps": 10}


@pytest.mark.parametrize("name", STEADY)
@pytest.mark.parametrize(
    "world",
    [
        {"map": "random(density=0.3)", "robots": 100},
        {"map": "rooms(rows=4, columns=4)", "robots": 70},
        {"map": "maze(rows=6, columns=6, loops=0)", "robots": 20},
        {"map": "comb(aisles=6, length=8)", "robots": 35},
        {"map": "comb", "robots": 20, "route_length": 4, **FAULTS},
    ],
    ids=lambda world: world["map"],
)
def test_throughput_holds_on_a_long_run(name, world):
    assert fuzz_long.troubles(world | {"max_cycles": 3000}, name, least_ratio=0.75) == {}


@pytest.mark.parametrize("seed", range(6))
def test_fuzzed_long_runs(seed):
    assert fuzz_long.problems(seed) == {}


@pytest.mark.parametrize("name", WINDOWED)
def test_a_window_too_short_for_a_dead_end_does_not_jam_it(name):
    world = {"map": "comb(aisles=3, length=14)", "task": "goals", "robots": 6, "max_cycles": 1500}
    helped, alone = (
        run(baselines.make(name, window=6, recovery=on), **world) for on in (True, False)
    )
    assert (helped["starved"], helped["safety_stops"]) == (0, 0)
    assert name == "lacam" or helped["goals"] > 2 * alone["goals"]


@pytest.mark.parametrize("seed", range(3))
def test_a_dead_end_beyond_a_small_room_is_reached(seed):
    floor = "\n".join([".###", ".###", "..##", "..##", ".###", ".###", "....", "....", "...."])
    goals = [[row, 0] for row in (0, 1, 2, 3)] + [[2, 1], [3, 1], [8, 3]]
    world = {"map": floor, "task": "goals", "robots": 12, "goal_cells": goals, "max_cycles": 2000}
    found = run("pibt", seed, **world)
    assert (found["starved"], found["decay_ratio"] > 0.5) == (0, True)


def test_a_nearly_full_floor_keeps_moving():
    floor = ".#.#.\n.....\n.....\n....."
    assert fuzz_long.troubles({"map": floor, "robots": 15, "max_cycles": 4000}, "pibt") == {}


@pytest.mark.parametrize("name", [*STEADY, "whca(window=2)"])
def test_robots_that_rest_in_a_dead_end_are_put_in_order(name):
    ends = {"start_cells": [[1, 1], [2, 1], [3, 1]], "goal_cells": [[2, 1], [1, 1], [0, 1]]}
    floor = "\n".join(["#.#"] * 4 + ["..."] * 2)
    assert run(name, map=floor, task="one_shot", robots=3, max_cycles=300, **ends)["solved"]


@pytest.mark.parametrize("name", ["whca", "ecbs", "pbs"])
def test_every_robot_is_served_when_goals_are_shared(name):
    world = {"map": "\n".join(["." * 10] * 10), "task": "goals", "goal_cells": [[0, 0], [9, 9]]}
    env = warehouse_env.parallel_env(robots=4, max_cycles=1500, **world)
    goals = np.sum([list(rewards.values()) for rewards in drive(env, baselines.make(name))], axis=0)
    assert goals.min() > 0.8 * goals.max() > 0
    assert env.metrics()["starved"] == 0


def test_swinging_to_and_fro_is_no_progress():
    @baselines.planner
    def swing(problem):
        return [[start, start ^ 1] for start in problem.starts]

    ends = {"start_cells": [[0, 0]], "goal_cells": [[0, 5], [0, 4]], "robots": 1, "max_cycles": 60}
    metrics = run(swing(window=5), map="......", task="goals", **ends)
    assert metrics["goals"] > 0
    assert metrics["escapes"] > 0


def test_only_the_stuck_group_is_taken_from_the_planner():
    planned = []

    class StandStill(Planner):
        def plan(self, query, distances, view):
            planned.append(query.starts.tolist())
            return query.starts[:, None]

    # The first robot is on its goal, and far from the way of the second.
    ends = {"start_cells": [[0, 0], [2, 0]], "goal_cells": [[0, 0], [2, 4]], "robots": 2}
    assert run(Executor(StandStill(window=5)), map=".....\n.....\n.....", task="one_shot", **ends)[
        "solved"
    ]
    assert (planned[0], planned[-1]) == ([10, 0], [0])


@pytest.mark.parametrize("name", ["whca", "pibt"])
def test_a_robot_whose_goal_is_cut_off_does_not_wait_on_anothers(name):
    ends = {"start_cells": [[0, 0], [0, 3], [1, 4]], "goal_cells": [[1, 1], [0, 0], [0, 3]]}
    faults = {"events": [{"step": 0, "kill_robot": 0}], "rescue_steps": 999, "max_cycles": 60}
    env = warehouse_env.parallel_env(
        map=".....\n.....", task="one_shot", robots=3, **ends, **faults
    )
    for _ in drive(env, baselines.make(name)):
        pass
    assert env.positions()[2].tolist() == [0, 3]


@pytest.mark.parametrize("name", ["pibt", "flow", "whca"])
def test_idle_robots_on_their_way_home_let_a_working_one_by(name):
    floor = "P..........D\n#RRRRR######"
    starts = [[0, 1], *([0, column] for column in range(7, 11))]
    order = {"order_rate": 0, "events": [{"step": 0, "order": [[0, 0], [0, 11]]}]}
    metrics = run(name, map=floor, robots=5, start_cells=starts, max_cycles=60, **order)
    assert metrics["delivered"] == 1


@pytest.mark.parametrize("name", fuzz.COORDINATED)
@pytest.mark.parametrize("robots", [2, 4])
def test_in_a_single_aisle_robots_pass_by_using_a_bay_as_a_siding(name, robots):
    options = {"budget": 3000} if name in ("cbs", "ecbs", "pbs") else {}  # only to be quick
    floor = {"map": "P........D\n#R#R#R#R##", "robots": robots, "max_cycles": 400}
    metrics = run(baselines.make(name, **options), **floor)
    assert (metrics["frozen_from"], metrics["safety_stops"]) == (None, 0)
    assert metrics["delivered"] >= 4


@pytest.mark.parametrize("name", ["whca", "flow"])
def test_when_a_closure_leaves_one_lane_a_way_is_cleared_into_a_bay(name):
    closure = [{"step": 0, "block_cells": [[1, 5]]}]
    metrics = run(name, map="P........D\n#R#R#.#R##", robots=2, events=closure, max_cycles=600)
    assert (metrics["safety_stops"], metrics["delivered"] >= 5) == (0, True)
