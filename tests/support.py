"""Helpers for the tests. None of them shares logic with the product."""

import itertools
from collections import deque

import numpy as np

import baselines
import warehouse_env

STEPS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
WAIT, UP, DOWN, LEFT, RIGHT = range(5)
MIDDLE_AISLE = [[7, column] for column in range(16, 22)]
EVERY_FAULT = {
    "message_loss": 0.25,
    "miss_probability": 0.15,
    "fault_rate": 0.002,
    "rescue_steps": 15,
    "repair_steps": 10,
    "heartbeat_timeout_steps": 2,
    "events": [
        {"step": 5, "kill_robot": 0},
        {"step": 10, "block_cells": MIDDLE_AISLE},
        {"step": 70, "unblock_cells": MIDDLE_AISLE},
    ],
}


def started(seed=0, **settings):
    env = warehouse_env.parallel_env(**settings)
    env.reset(seed=seed)
    return env


def placed(floor, starts, goals=None, **settings):
    """A one-shot floor with robots where the test wants them. By default no goal is in reach."""
    if goals is None:
        rows = floor.split()
        floor = "\n".join([*rows, "#" * len(rows[0]), "." * len(rows[0])])
        goals = [[len(rows) + 1, 0]] * len(starts)
    places = {"start_cells": starts, "goal_cells": goals, "robots": len(starts)}
    return started(map=floor, task="one_shot", **places, **settings)


def step(env, *actions):
    return env.step(dict(zip(env.agents, actions, strict=False)))


def random_actions(env, rng):
    shape = (len(env.agents), *env.action_space(env.agents[0]).shape)
    return dict(zip(env.agents, rng.integers(0, 5, shape), strict=True))


def drive(env, policy, seed=0):
    """Yields after each step, from a fresh reset to the end."""
    observations, _ = env.reset(seed=seed)
    policy.reset(env.view(), seed=seed)
    while env.agents:
        observations, rewards, *_ = env.step(policy.act(observations, env.view()))
        yield rewards


def run(policy, seed=0, **settings):
    """The metrics of one episode, with the policy's counters."""
    env = warehouse_env.parallel_env(**{"observation": "compact"} | settings)
    policy = baselines.make(policy) if isinstance(policy, str) else policy
    deque(drive(env, policy, seed), maxlen=0)
    return env.metrics() | getattr(policy, "counters", dict)()


def walks_to(rows, goal, shut=()):
    """Steps from each (row, column) to a goal, on a map given as text rows."""

    def letter(row, column):
        return rows[row][column] if 0 <= row < len(rows) and 0 <= column < len(rows[0]) else "#"

    walks, queue = {goal: 0}, deque([goal])
    while queue:
        cell = queue.popleft()
        if cell in shut or (cell != goal and letter(*cell) in "PDR"):
            continue
        for down, right in STEPS[1:].tolist():
            other = (cell[0] + down, cell[1] + right)
            between_bays = letter(*cell) in "PDR" and letter(*other) in "PDR"
            if letter(*other) != "#" and not between_bays and other not in walks:
                walks[other] = walks[cell] + 1
                queue.append(other)
    return walks


def assert_valid(paths, kinds):
    """Timed paths of cells: free cells, single steps, no shared cell and no swap; waits count."""
    width = kinds.shape[1]
    paths = [[divmod(int(cell), width) for cell in path] for path in paths]
    assert all(kinds[cell] for path in paths for cell in path)
    for before, after in itertools.pairwise(zip(*paths, strict=True)):
        moves = set(zip(before, after, strict=True))
        assert len(set(after)) == len(after)
        assert all(abs(a[0] - b[0]) + abs(a[1] - b[1]) <= 1 for a, b in moves)
        assert not any(a != b and (b, a) in moves for a, b in moves)


def validated(policy, kinds):
    """Have every plan that a policy's planner returns checked, and kept in `policy.plans`."""
    plan, policy.plans = policy.planner.plan, []

    def checked(query, *arguments):
        paths = plan(query, *arguments)
        if paths is not None:
            assert paths[:, 0].tolist() == query.starts.tolist()
            assert_valid(paths, kinds)
            assert_clear_of(paths, query.fixed, query.window)
            policy.plans.append(paths)
        return paths

    policy.planner.plan = checked
    return policy


def assert_clear_of(paths, fixed, window):
    """No path shares a cell or swaps with a fixed one. Each stays on its last cell."""
    steps = np.arange(min(max(paths.shape[1], fixed.shape[1]), window + 1))
    ours, theirs = (each[:, np.minimum(steps, each.shape[1] - 1)] for each in (paths, fixed))
    assert not (ours[:, None, 1:] == theirs[:, 1:]).any()
    assert not ((ours[:, None, 1:] == theirs[:, :-1]) & (ours[:, None, :-1] == theirs[:, 1:])).any()
