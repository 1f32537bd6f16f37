import numpy as np
import pytest

import warehouse_env
from tests.support import EVERY_FAULT, LEFT, RIGHT, UP, placed, random_actions, started, step
from warehouse_env import Job, Lease, observation_layout
from warehouse_env.config.observation_layout import NEARBY


def obvious_planes(view, robot, radius):
    shape = view.layout.kinds.shape
    blocked = np.where(
        view.closed | view.barred | (view.layout.kinds.ravel() == 0), 1, view.closing / 2
    )
    robots = np.zeros(view.layout.size + 1)
    robots[view.reach[view.report_age > 0]] = 0.5
    robots[view.cells] = 1
    walks = view.distances_to(view.goal[robot]).astype(float)
    walks[walks < 0] = 1e9
    cost = np.where(
        blocked == 1, 1, np.clip((walks - walks[view.cells[robot]]) / (2 * radius), -1, 1)
    )
    row, column = view.positions[robot]
    window = np.s_[row : row + 2 * radius + 1, column : column + 2 * radius + 1]
    planes = zip((blocked, robots[:-1], cost), (1, 0, 1), strict=True)
    return [np.pad(p.reshape(shape), radius, constant_values=edge)[window] for p, edge in planes]


def obvious_own_state(view, robot):
    shape, walk = (
        np.array(view.layout.kinds.shape),
        view.distances(view.cells[robot], view.goal[robot]),
    )
    goal = (view.layout.positions(view.goal[robot]) - view.positions[robot]) / shape
    return {
        "goal_row": goal[0],
        "goal_column": goal[1],
        "goal_distance": min(walk / shape.sum(), 1) if walk >= 0 else 1,
        "has_work": view.jobs[robot] != Job.IDLE,
        "goal_reachable": walk >= 0,
        "loaded": view.loaded[robot],
        "serving": view.service_left[robot] > 0,
        "report_age": min(view.report_age[robot] / (view.heartbeat_timeout_steps + 1), 1),
        "down": view.lease[robot] != Lease.LIVE,
        **dict(zip(("row", "column"), view.positions[robot] / shape, strict=True)),
        **dict(
            zip(
                ("can_up", "can_down", "can_left", "can_right"),
                view.action_masks[robot, 1:],
                strict=True,
            )
        ),
    }


@pytest.mark.parametrize(
    ("form", "radius"), [("flat", 1), ("flat", 5), ("flat", 9), ("compact", 2)]
)
def test_every_index_means_what_the_layout_says(form, radius):
    env = started(robots=60, order_rate=1, observation=form, view_radius=radius, **EVERY_FAULT)
    layout, rng = observation_layout(form, radius), np.random.default_rng(0)
    for turn in range(150):
        observations, *_ = env.step(random_actions(env, rng))
        view = env.view()
        for robot in range(turn % 10, 60, 10):
            seen = observations[f"robot_{robot}"]
            assert seen in env.observation_space("robot_0")
            if view.cells[robot] < 0:
                assert np.flatnonzero(seen).tolist() == [layout["down"].start]
                continue
            blocked, robots, cost = obvious_planes(view, robot, radius)
            parts = {"blocked": blocked, "robots": robots, "cost_to_go": cost}
            if form == "compact":
                moves = np.sign(cost[[1, 3, 2, 2], [2, 2, 1, 3]])
                parts = {"cost_of_moves": moves, "robots_nearby": robots[*(np.array(NEARBY).T + 2)]}
            parts |= obvious_own_state(view, robot)
            assert list(parts) == list(layout)
            assert seen == pytest.approx(
                np.concatenate([np.ravel(p) for p in parts.values()]), abs=1e-6
            )


def test_the_sizes():
    sizes = {
        form: started(observation=form).observation_space("robot_0").shape
        for form in ("flat", "grid", "compact")
    }
    assert sizes == {"flat": (378,), "grid": (3, 11, 11), "compact": (31,)}


def test_grid_and_dict_forms_hold_the_flat_numbers():
    flat, grid, parts = (
        step(started(observation=form), 2)[0]["robot_4"] for form in ("flat", "grid", "dict")
    )
    assert np.array_equal(grid.ravel(), flat[:363])
    assert np.array_equal(parts["grid"], grid)
    assert np.array_equal(parts["state"], flat[363:])


def test_a_map_smaller_than_a_block_of_memory():
    env = started(map="..", task="goals", robots=1)
    expected = np.ravel(obvious_planes(env.view(), 0, 5))
    assert env.observe()[0]["robot_0"][:363] == pytest.approx(expected)


def test_the_users_own_observation():
    env = warehouse_env.parallel_env(observation=lambda view: view.positions)
    assert env.observation_space("robot_0").shape == (2,)
    observation = env.reset(seed=0)[0]["robot_3"]
    assert observation.tolist() == [0, 3]
    assert observation in env.observation_space("robot_3")
    with pytest.raises(ValueError, match="expected 10 rows"):
        warehouse_env.parallel_env(observation=lambda view: view.positions[:3])


def test_shaped_and_team_rewards():
    weights = {
        "goal": 10,
        "progress": 1,
        "step": -0.25,
        "safety_stop": -100,
        "yielded": -30,
        "invalid_move": -7,
    }
    starts, goals = (
        [[0, 0], [0, 2], [0, 3], [0, 4], [0, 6]],
        [[0, 1], [0, 8], [0, 9], [0, 0], [0, 7]],
    )
    own, team = (
        placed("." * 10, starts, goals, reward_weights=weights, team_reward=t)
        for t in (False, True)
    )
    expected = [11, -30.25, -100.25, -7.25, -1.25]
    actions = RIGHT, RIGHT, RIGHT, UP, LEFT
    assert list(step(own, *actions)[1].values()) == expected
    assert list(step(team, *actions)[1].values()) == [sum(expected)] * 5
    shaped = started(reward="shaped", reward_weights={"step": 0}).settings.weights()
    assert (shaped.goal, shaped.progress, shaped.step) == (1, 0.02, 0)


def test_the_layout_takes_a_name_as_the_settings_do():
    assert observation_layout("Compact ") == observation_layout("compact") != observation_layout()
    with pytest.raises(ValueError, match="Did you mean 'compact'"):
        observation_layout("compat")
