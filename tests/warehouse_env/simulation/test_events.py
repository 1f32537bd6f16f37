"""Closures, deaths, rescue and repair."""

import pytest

from tests.support import DOWN, LEFT, RIGHT, placed, started, step
from warehouse_env import Lease

LOOP = "......\n.####.\n......"


def on_loop(starts, *events):
    return placed(LOOP, starts, [[2, column] for column in range(len(starts))], events=events)


def block(at, *columns, kind="block_cells"):
    return {"step": at, kind: [[0, column] for column in columns]}


def test_a_closure_drains_and_then_closes_as_one():
    env = on_loop([[0, 2], [0, 0]], block(1, 1, 2, 3), block(6, 1, 2, 3, kind="unblock_cells"))
    step(env)
    assert env.view().closing[:6].tolist() == [0, 1, 1, 1, 0, 0]
    step(env, RIGHT, RIGHT)
    assert env.positions().tolist() == [[0, 3], [0, 0]]
    assert (env.view().closed.any(), env.metrics()["invalid_moves"]) == (False, 1)
    step(env, RIGHT)
    assert env.view().closed[:6].tolist() == [0, 1, 1, 1, 0, 0]
    assert env.view().distances(0, 4) == 10
    earlier = env.view()
    for _ in range(3):
        step(env)
    assert (env.view().closed.any(), env.view().distances(0, 4)) == (False, 4)
    assert (earlier.closed.any(), earlier.distances(0, 4)) == (True, 10)


def test_a_move_chosen_before_a_closure_was_seen_is_made():
    env = on_loop([[0, 1], [0, 0]], block(1, 2))
    step(env, RIGHT, RIGHT)
    assert env.positions().tolist() == [[0, 2], [0, 1]]


def test_overlapping_closures_are_counted():
    env = on_loop([[2, 5]], block(0, 1, 2), block(1, 2, 3), block(2, 1, 2, kind="unblock_cells"))
    step(env), step(env)
    assert env.view().closed[:5].tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("events", [[block(1, 1, 3)], [block(0, 2), block(1, 1, 3)]])
def test_no_closure_walls_a_robot_in(events):
    env = on_loop([[0, 2]], *events)
    step(env), step(env)
    assert not env.view().closed.any()
    step(env, LEFT), step(env, LEFT)
    assert env.view().closed[:5].tolist() == [0, 1, 1, 1, 0]


def test_a_death_from_fault_to_repair():
    order = {"step": 0, "order": [[0, 0], [0, 4]]}
    env = started(
        map="P...D\n.....\n#RR##",
        robots=2,
        order_rate=0,
        start_cells=[[0, 2], [1, 4]],
        events=[order, {"step": 1, "kill_robot": 0}],
        rescue_steps=9,
        repair_steps=3,
    )
    log = {}
    for turn in range(1, 14):
        step(env, LEFT if turn == 1 else 0)
        view = env.view()
        state = (view.lease[0], view.barred.nonzero()[0].tolist(), view.orders["robot"][0])
        log.setdefault(
            repr((*state, env.positions()[0].tolist())), (turn, *state, env.positions()[0].tolist())
        )
    assert list(log.values()) == [
        (1, Lease.LIVE, [], 0, [0, 2]),
        (6, Lease.DEAD, [1, 2], 1, [0, 2]),
        (10, Lease.TAKEN_AWAY, [], 1, [-1, -1]),
        (13, Lease.LIVE, [], 1, [2, 1]),
    ]
    assert len(env.agents) == 2
    assert (env.metrics()["deaths"], env.metrics()["false_deaths"]) == (1, 0)


def test_a_dead_robot_is_no_excuse_for_a_frozen_verdict():
    env = placed(
        "...\n#.#", [[0, 0], [1, 1]], [[0, 2], [1, 1]], events=[{"step": 2, "kill_robot": 1}]
    )
    step(env, 0, 1)
    for _ in range(50):
        step(env, 0, DOWN)
    assert env.view().distances(0, 2) == -1
    assert env.metrics()["frozen_from"] is None
