"""Routes, lost messages, reach and masks."""

import numpy as np
import pytest

from tests.support import (
    DOWN,
    EVERY_FAULT,
    LEFT,
    RIGHT,
    WAIT,
    placed,
    random_actions,
    started,
    step,
)
from warehouse_env import Lease, Outcome
from warehouse_env.simulation.streams import new_streams
from warehouse_env.support.chance import uniform

TASKS = ["orders", "goals", "one_shot"]


def seed_where(env, commands, reports):
    """Reset to a day on which robot 0's first commands and reports are lost (x) or not (.)."""

    def pattern(key, count):
        with np.errstate(over="ignore"):
            lost = [
                uniform(key, turn, 0) < env.settings.message_loss for turn in range(1, count + 1)
            ]
        return "".join("x" if gone else "." for gone in lost)

    for seed in range(100_000):
        streams = new_streams(seed, 0)
        if pattern(streams.lost_commands, len(commands)) == commands and (
            pattern(streams.lost_reports, len(reports)) == reports
        ):
            env.reset(seed=seed)
            return env
    raise AssertionError("no such day")


def lossy(commands, reports, floor="." * 12, goals=None, **settings):
    return seed_where(
        placed(floor, [[0, 0]], goals, message_loss=0.5, **settings), commands, reports
    )


def columns(env, actions):
    seen = []
    for action in actions:
        step(env, action)
        seen.append(int(env.positions()[0, 1]))
    return seen


def test_a_one_step_permit_lasts_only_its_step():
    assert columns(lossy(".x.", "..."), [RIGHT] * 3) == [1, 1, 2]


def test_a_move_is_made_once_however_often_it_is_repeated():
    env = lossy("...", "xx.")
    assert columns(env, [RIGHT] * 2) == [1, 1]
    view = env.view()
    assert (view.cells[0], view.report_age[0], view.reach.tolist()) == (0, 2, [[0, 1]])
    assert view.action_masks.tolist() == [[1, 0, 0, 0, 1]]
    step(env, RIGHT)
    assert env.view().reach.tolist() == [[1]]


def test_a_route_goes_on_through_lost_commands_for_five_steps():
    env = lossy(".xxxxxx", "", route_length=8)
    assert columns(env, [[RIGHT] * 8] * 7) == [1, 2, 3, 4, 5, 5, 5]


def test_a_route_continues_from_the_robots_place_in_it():
    env = lossy("...", "xxx", route_length=4)
    assert columns(env, [[RIGHT, RIGHT, WAIT, RIGHT]] * 3) == [1, 2, 2]


def test_a_robot_stands_if_it_is_not_on_its_new_route():
    env = lossy("..", "xx", "....\n....", route_length=2)
    assert columns(env, [[RIGHT, RIGHT], [DOWN, RIGHT]]) == [1, 1]
    assert sorted(env.view().reach[0]) == [0, 1, 2, 4, 5]


def test_a_route_ends_at_the_goal_or_an_invalid_move():
    env = placed("....#", [[0, 0]], [[0, 2]], route_length=4)
    step(env, [RIGHT] * 4)
    assert env.view().reach.tolist() == [[1, 2]]
    env = placed("...#.", [[0, 0]], route_length=4)
    step(env, [RIGHT, RIGHT, RIGHT, LEFT])
    assert (env.view().reach.tolist(), env.metrics()["invalid_moves"]) == ([[1, 2]], 1)
    step(env, LEFT)
    assert env.positions().tolist() == [[0, 0]]


def test_service_pauses_only_in_safe_stop():
    settings = {"robots": 1, "order_rate": 0, "service_steps": 6, "message_loss": 0.5}
    order = [{"step": 0, "order": [[0, 0], [0, 2]]}]
    env = started(map="P.D\n#R#", start_cells=[[0, 1]], events=order, **settings)
    seed_where(env, ".xxxxxx..", "")
    picked = []
    for _ in range(9):
        step(env, LEFT)
        picked.append(env.metrics()["goals"])
    assert picked == [0] * 8 + [1]  # two steps later than with no pause


def test_a_goal_counts_on_the_floor_and_moves_on_with_a_report():
    env = started(
        map="...",
        task="goals",
        robots=1,
        start_cells=[[0, 0]],
        goal_cells=[[0, 1]],
        message_loss=0.5,
    )
    seed_where(env, "....", "xx..")
    assert [step(env, RIGHT if turn < 3 else WAIT)[1]["robot_0"] for turn in range(4)] == [
        1,
        0,
        0,
        1,
    ]


def test_the_lease_lapses_on_the_sixth_missed_report():
    env = lossy("", "xxxxxx.")
    leases = []
    for _ in range(7):
        step(env)
        leases.append((env.view().lease[0], env.view().barred[0]))
    assert leases == [(Lease.LIVE, False)] * 5 + [(Lease.DEAD, True), (Lease.LIVE, False)]
    assert (env.metrics()["false_deaths"], env.metrics()["deaths"]) == (1, 0)


def test_loss_rates_give_the_predicted_false_deaths():
    env = started(robots=70, message_loss=0.3, observation="compact")
    while env.agents:
        step(env)
    metrics, robot_steps = env.metrics(), 70 * 3600
    assert metrics["messages_lost"] == pytest.approx(2 * 0.3 * robot_steps, rel=0.01)
    assert metrics["false_deaths"] == pytest.approx(0.7 * 0.3**6 * robot_steps, rel=0.25)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("route_length", [1, 3, 8])
def test_any_actions_keep_the_invariants_and_the_truth_within_reach(task, route_length):
    env = started(task=task, robots=50, route_length=route_length, max_cycles=250, **EVERY_FAULT)
    rng, before = np.random.default_rng(route_length), env.positions()
    while env.agents:
        env.step(random_actions(env, rng))
        view, after = env.view(), env.positions()
        present = after[:, 0] >= 0
        cells = after @ [view.layout.width, 1]
        assert len(set(cells[present])) == present.sum()
        assert view.layout.kinds.flat[cells[present]].all()
        assert not view.closed[cells[present]].any()
        assert (np.abs(after - before).sum(axis=1)[present & (before[:, 0] >= 0)] <= 1).all()
        assert (view.reach == cells[:, None]).any(axis=1)[present].all()
        assert (view.lease[~present] == Lease.TAKEN_AWAY).all()
        before = after
    assert env.metrics()["violations"] == 0
    assert min(env.metrics()[key] for key in ("deaths", "false_deaths", "yields")) > 0


def conflict_free(view, masks, rng):
    """Random moves that obey the masks, with distinct targets and no swaps, by the reports."""
    actions = (rng.random(masks.shape) * masks * [0.2, 1, 1, 1, 1]).argmax(axis=1)
    while True:
        cells = view.cells.tolist()
        targets = np.where(actions > 0, view.layout.neighbours[view.cells, actions], cells).tolist()
        moves = set(zip(cells, targets, strict=True))
        clashing = [
            robot
            for robot in np.flatnonzero(actions)
            if targets.count(targets[robot]) > 1 or (targets[robot], cells[robot]) in moves
        ]
        if not clashing:
            return actions
        actions[rng.choice(clashing, (len(clashing) + 1) // 2)] = WAIT


def crowded_run(task, seed, masks_of):
    floor, rng = (
        "warehouse(block_rows=3, block_columns=3, block_width=6)",
        np.random.default_rng(seed),
    )
    env = started(
        seed, map=floor, task=task, robots=45, max_cycles=300, order_rate=1, **EVERY_FAULT
    )
    shared_cells = 0
    while env.agents:
        view = env.view()
        heard = view.cells[view.cells >= 0]
        shared_cells += len(heard) - len(set(heard))
        step(env, *conflict_free(view, masks_of(view), rng))
    return env.metrics(), shared_cells


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", range(2))
def test_obeying_the_mask_gives_no_safety_stop(task, seed):
    metrics, shared_cells = crowded_run(task, seed, lambda view: view.action_masks)
    assert (metrics["safety_stops"], metrics["invalid_moves"]) == (0, 0)
    assert min(metrics["yields"], metrics["deaths"], shared_cells) > 0


def test_trusting_the_last_report_does_give_safety_stops():
    metrics, _ = crowded_run("goals", 0, lambda view: view.moves[view.cells] >= 0)
    assert metrics["safety_stops"] > 0


def test_nobody_follows_into_a_cell_that_two_robots_are_believed_on():
    env = placed("." * 6, [[0, 2], [0, 1], [0, 0]], message_loss=0.3)
    while env.view().cells.tolist() != [2, 2, 1] or env.view().report_age[1:].any():
        env.reset()
        step(env, RIGHT, RIGHT, RIGHT)
    assert env.outcomes().tolist() == [Outcome.MOVED] * 3
    assert env.view().action_masks[1:, RIGHT].tolist() == [0, 0]


@pytest.mark.parametrize("task", TASKS)
def test_equal_actions_and_reports_give_equal_views(task):
    """In one run the robot dies; in the other it lives and moves, and is not heard."""
    one, other = (
        started(task=task, robots=1, message_loss=0.5, order_rate=0.5, events=events)
        for events in (None, [{"step": 1, "kill_robot": 0}])
    )
    for env in (one, other):
        seed_where(env, ".", "x" * 8)
    action = int(np.flatnonzero(one.view().action_masks[0])[1])
    for _ in range(8):
        results = [step(env, action) for env in (one, other)]
        assert np.array_equal(results[0][0]["robot_0"], results[1][0]["robot_0"])
        for name in ("robots", "reach", "orders", "goals", "action_masks", "moves", "barred"):
            assert getattr(one.view(), name).tolist() == getattr(other.view(), name).tolist()
    assert not np.array_equal(one.positions(), other.positions())
