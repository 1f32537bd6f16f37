import heapq
import itertools

import numpy as np
import pytest

from baselines.planners.prioritized import plan_in_order
from baselines.search import heap
from baselines.search.pibt.pockets import Pockets
from baselines.search.query import NO_WINDOW, Query
from baselines.search.reservations import HARD
from baselines.search.workspace import new_workspace, timed_paths
from tests.support import assert_valid, started


def search(view, start, goals, fixed=((-1,),), window=NO_WINDOW, budget=10_000):
    """One agent's path around fixed paths, and the expansions that it took."""
    fixed = np.array([path for path in fixed if path[0] >= 0], np.int32).reshape(-1, len(fixed[0]))
    query = Query(
        robots=np.zeros(1, np.int64),
        starts=np.int32([start]),
        goals=np.int32([goals]),
        waited=np.zeros(1, np.int32),
        rests=np.ones(1, bool),
        stuck=np.zeros(1, bool),
        delays=np.zeros(1, int),
        fixed=fixed,
        trails=np.empty((1, 0), np.int32),
        pockets=Pockets().follow(view.tables().graph),
        crowded=False,
        window=window,
        lookahead=1,
        budget=budget,
        key=0,
    )
    space = new_workspace(view.layout.size, 1, budget)
    found = plan_in_order(space, query, view.tables(), HARD) >= 0
    path = timed_paths(space.pool, space.path_of)[0].tolist() if found else None
    return path, budget - space.search.state["budget"][0]


def floor(text):
    return started(map=text, task="goals", robots=1).view()


def test_the_heap_agrees_with_heapq():
    rng, ours, theirs = np.random.default_rng(0), heap.new_heap(300), []
    for item in range(300):
        priority = int(rng.integers(20))
        heap.push(ours, priority, item)
        heapq.heappush(theirs, (priority, item))
        while theirs and rng.random() < 0.45:
            assert heap.pop(ours) == heapq.heappop(theirs)[1]
    assert heap.size(ours) == len(theirs)


def test_alone_it_expands_only_its_path_and_breaks_ties_by_cell():
    view = floor("warehouse(block_rows=2, block_columns=2, block_width=3)")
    free = np.flatnonzero(view.layout.kinds)
    for start, goal in np.random.default_rng(0).choice(free, (400, 2)):
        path, expansions = search(view, start, [goal])
        to_go = view.distances_to(goal)
        assert len(path) == expansions == to_go[start] + 1
        for here, there in itertools.pairwise(path):
            open_to = [c for c in view.moves[here] if c == goal or not view.layout.is_bay[c]]
            assert there == min(c for c in open_to if c >= 0 and to_go[c] == to_go[here] - 1)


def earliest_rest(view, start, goal, others):
    """Breadth-first through time."""
    cells, last = {start}, len(others[0]) - 1
    for step in range(last + view.layout.size):
        if goal in cells and all(goal not in path[min(step, last) :] for path in others):
            return step
        moves = {(path[min(step, last)], path[min(step + 1, last)]) for path in others}
        taken = {cell for _, cell in moves}
        cells = {
            there
            for here in cells
            for there in view.moves[here].tolist()
            if there >= 0 and there not in taken and (there, here) not in moves
        }
    return None


@pytest.mark.parametrize("steps", [6, 90])  # the table's filter wraps at 64
def test_it_arrives_as_early_as_any_path_can(steps):
    view, rng = (
        floor("random(height=5, width=6, density=0.2, seed=1)"),
        np.random.default_rng(steps),
    )
    outcomes = set()
    for _ in range(120):
        start, goal, *others = rng.choice(view.layout.largest_part, 6, replace=False).tolist()
        others = [[cell] for cell in others]
        for path in others:
            for _ in range(steps):
                path.append(int(rng.choice([cell for cell in view.moves[path[-1]] if cell >= 0])))
        path, _ = search(view, start, [goal], others)
        assert (path and len(path) - 1) == earliest_rest(view, start, goal, others)
        for other in others if path else ():
            length = max(len(path), len(other))
            pair = [p + p[-1:] * (length - len(p)) for p in (path, other)]
            assert_valid(pair, view.layout.kinds)
        outcomes.add(path is None)
    assert outcomes == {True, False}


def test_a_window_ends_the_search_and_goals_come_in_turn():
    view = floor("." * 9)
    assert search(view, 0, [8], window=3)[0] == [0, 1, 2, 3]
    assert search(view, 0, [8], [[2]], window=3)[0] == [0, 1, 1, 1]
    assert search(view, 0, [2, 2, 1, -1])[0] == [0, 1, 2, 2, 1]


def test_the_budget_is_kept():

    assert search(started().view(), 38, [75], budget=10) == (None, 10)
