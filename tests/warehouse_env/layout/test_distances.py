from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.random import default_rng

from tests.support import RIGHT, random_actions, started, step, walks_to
from warehouse_env import load_layout
from warehouse_env.layout.distances import look_up, new_distances
from warehouse_env.layout.motion import Access, new_motion_graph, set_all_access


def table(distances, goal):
    cells = np.arange(len(distances.row_of), dtype=np.int32)
    steps = np.empty(len(cells), np.int64)
    look_up(distances, cells, np.full_like(cells, goal), steps)
    return steps


def expected(layout, goal, shut=()):
    shut = {divmod(int(cell), layout.width) for cell in shut}
    walks = walks_to(layout.text().split(), divmod(int(goal), layout.width), shut)
    return [walks.get(divmod(cell, layout.width), -1) for cell in range(layout.size)]


def test_the_mean_trip_is_the_published_one():
    view = started().view()
    assert view.distances(view.layout.pickups[:, None], view.layout.dropoffs).mean() == 41.75


def test_paths_never_cross_a_bay():
    view = started(map="P....D\n#R##.#\n#....#\n", robots=1).view()
    assert view.distances(1, 13) == 8
    assert view.distances(1, 7) == view.distances(7, 13) == 1
    assert view.distances([6, -1], 1).tolist() == [-1, -1]
    with pytest.raises(ValueError, match="from -1 to 17"):
        view.distances(18, 0)


@pytest.mark.parametrize("name", ["warehouse_small", "random(height=24, width=24, density=0.25)"])
@pytest.mark.parametrize("rows", [2, 100])
def test_tables_stay_right_as_cells_close_and_rows_are_evicted(name, rows):
    layout, rng = load_layout(name), np.random.default_rng(0)
    graph, free = new_motion_graph(layout), np.flatnonzero(layout.kinds)
    distances = new_distances(graph, lambda _: rows)
    assert len(distances.steps) == rows
    goals, access = rng.choice(free, 5), np.zeros(layout.size, np.uint8)
    for _ in range(120):
        access[rng.choice([*free, *goals], rng.integers(1, 4))] = Access.CLOSED
        shut = np.flatnonzero(access)
        access[shut[rng.random(len(shut)) < 0.2]] = Access.OPEN
        set_all_access(graph, access)
        goal = rng.choice(goals)
        assert table(distances, goal).tolist() == expected(layout, goal, np.flatnonzero(access))


def test_repairs_agree_with_fresh_tables_while_cells_drain():
    layout, rng = load_layout("random(height=24, width=24, density=0.1)"), np.random.default_rng(1)
    graph, access = new_motion_graph(layout), np.zeros(layout.size, np.uint8)
    kept = new_distances(graph, lambda _: 1000)
    patch = layout.largest_part[(layout.positions(layout.largest_part) < 7).all(axis=1)]
    for _ in range(200):
        access[rng.choice(patch, 3)] = rng.choice(list(Access), 3)
        set_all_access(graph, access)
        for goal in (patch[9], layout.largest_part[-1]):
            assert np.array_equal(table(kept, goal), table(new_distances(graph, lambda _: 1), goal))


def test_a_tiny_budget_changes_no_observation():
    lean, roomy = (started(map="kiva", task="goals", distance_memory_mb=mb) for mb in (0.001, 9))
    assert np.array_equal(step(lean, RIGHT)[0]["robot_3"], step(roomy, RIGHT)[0]["robot_3"])


@pytest.mark.slow  # maps this large compile the kernel a second time
def test_distances_past_16_bits():
    rows = [["." * 300, "#" * 299 + ".", "." * 300, "." + "#" * 299][row % 4] for row in range(501)]
    ends = {"start_cells": [[0, 0]], "goal_cells": [[500, 299]]}
    env = started(
        map="\n".join(rows), task="one_shot", robots=1, reward_weights={"progress": 1}, **ends
    )
    assert env.view().distances(0, 501 * 300 - 1) == 251 * 300 + 250 - 1 > 65_535
    observations, rewards, *_ = step(env, RIGHT)
    assert rewards["robot_0"] == 1
    cost_to_go = observations["robot_0"][242:363].reshape(11, 11)
    assert cost_to_go[5, 4:7] == pytest.approx([0.1, 0, -0.1])


def test_there_is_no_way_to_or_from_a_shelf():
    view = started(map=".#.\n...", task="goals", robots=1).view()
    steps = view.distances(np.arange(6)[:, None], np.arange(6))
    assert steps[0].tolist() == [0, -1, 4, 1, 2, 3]
    assert steps[1].tolist() == steps[:, 1].tolist() == [-1] * 6
    found = np.empty(1, np.int64)
    look_up(view.tables(), np.zeros(1, np.int32), np.ones(1, np.int32), found)
    assert found[0] == -1


def test_tables_spend_nothing_on_blocked_cells():
    floor = "\n".join(["." * 10 + "#" * 190] * 50)
    tables = started(map=floor, task="goals", observation="compact").view().tables()
    assert 500 <= tables.steps.shape[1] < 510


def test_a_view_is_safe_to_read_from_threads():
    settings = {"map": "random(height=64, width=64)", "task": "goals", "distance_memory_mb": 0.1}
    view, alone = started(**settings).view(), started(**settings).view()
    goals = view.layout.largest_part[::8].tolist()
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(view.distances_to, goals))
    assert np.array_equal(tables, [alone.distances_to(goal) for goal in goals])


def test_a_policy_that_ruins_its_tables_alters_no_reward_observation_or_metric():
    def played(ruin):
        env, rng, seen = started(task="goals", reward="shaped", max_cycles=60), default_rng(0), []
        while env.agents:
            tables = env.view().tables()
            if ruin:
                tables.steps[:8].fill(1)
                tables.graph.moves.fill(-1)
            observations, rewards, *_ = env.step(random_actions(env, rng))
            seen.append((np.stack([*observations.values()]).tobytes(), rewards))
        return seen, env.metrics(), env.view().distances_to(40).tolist()

    assert played(ruin=True) == played(ruin=False)
