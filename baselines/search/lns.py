"""Large neighbourhood search (MAPF-LNS; Li et al., 2021): lowers a plan's sum of costs.

Each round takes out a delayed agent and a few that are in its way, plans them again one by one,
and keeps the result unless it costs more.
"""

import numpy as np

from baselines.search.query import Query
from baselines.search.reservations import HARD, clash, last_visit, withdraw
from baselines.search.workspace import (
    NO_PATH,
    Workspace,
    adopt,
    begin_call,
    cell_at,
    cost,
    out_of_budget,
    plan_agent,
    store,
    timed_paths,
)
from warehouse_env.layout.distances import Distances, is_on_cheapest_way, steps_between, table_row
from warehouse_env.layout.grid import NOBODY
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, inlined, kernel, records, routine

_LARGEST = 5  # agents in a round
# Any cheaper path will do, so the search is greedy, and soon gives up.
_ANY_FACTOR, _GREED, _EXPANSIONS_A_STEP = 1e4, 48, 20
_IDLE_ROUNDS = 20  # for each agent: after so many in a row with no gain, the search ends
MEMBER = records(agent=np.int64, old_path=np.int64)


def improve(space: Workspace, query: Query, distances: Distances, paths: Array) -> Array:
    """Timed paths to each agent's first goal, costing no more than these, within `query.budget`."""
    space.search.state["budget"], space.search.state["greed"] = query.budget, _GREED
    if 2 * (paths.size + query.fixed.size) > len(space.pool):
        return paths
    shortest = np.empty(len(paths), np.int64)
    _improve(space, query, distances, paths, shortest, np.zeros(_LARGEST, MEMBER))
    return timed_paths(space.pool, space.path_of[: len(paths)])


@kernel
def _improve(
    space: Workspace,
    query: Query,
    distances: Distances,
    paths: Array,
    shortest: Array,
    group: Array,
) -> None:
    agents, delay = len(paths), 0
    begin_call(space, query, HARD)
    for agent in range(agents):
        adopt(space, agent, store(space, paths[agent]))
        shortest[agent] = steps_between(distances, query.starts[agent], query.goals[agent, 0])
        delay += cost(space, space.path_of[agent]) - shortest[agent]
    turn = last_gain = 0
    while delay and turn - last_gain < _IDLE_ROUNDS * agents and _can_go_on(space):
        turn += 1
        noise = scramble(query.key, turn)
        agent = noise % agents
        if cost(space, space.path_of[agent]) > shortest[agent]:
            most = 1 + (noise >> 32) % len(group)
            size = _gather(space, query, distances, agent, group[:most], noise)
            gain = _replan(space, query, distances, shortest, group[:size])
            delay -= gain
            last_gain = turn if gain else last_gain


@inlined
def _can_go_on(space: Workspace) -> bool:
    return not out_of_budget(space) and 4 * space.tally[0].pool_used < 3 * len(space.pool)


@routine
def _gather(
    space: Workspace, query: Query, distances: Distances, agent: int, group: Array, key: int
) -> int:
    """The agent, the last to pass its goal, and those on its shortest way from a random step."""
    path, goal = space.path_of[agent], query.goals[agent, 0]
    group[0].agent = agent
    space.table.weights[agent] = 0
    size = _join(group, 1, last_visit(space.table, goal)[1], len(query.starts))
    space.table.weights[agent] = HARD
    step = scramble(key, 0) % cost(space, path)
    cell, row = cell_at(space, path, step), table_row(distances, goal)
    while cell != goal and size < len(group):
        step += 1
        action = 1 + scramble(key, step) % 4
        while not is_on_cheapest_way(distances, row, cell, action, goal):
            action = 1 + action % 4
        source, cell = cell, distances.graph.moves[cell, action]
        size = _join(group, size, clash(space.table, source, cell, step)[1], len(query.starts))
    return size


@inlined
def _join(group: Array, size: int, agent: int, agents: int) -> int:
    if size == len(group) or agent == NOBODY or agent >= agents:
        return size
    for member in group[:size]:
        if member.agent == agent:
            return size
    group[size].agent = agent
    return size + 1


@routine
def _replan(
    space: Workspace, query: Query, distances: Distances, shortest: Array, group: Array
) -> int:
    """Returns how much cheaper the plan has become."""
    state, used = space.search.state[0], space.tally[0].pool_used
    slack = 0  # what the group may cost beyond its shortest paths
    for member in group:
        member.old_path, space.path_of[member.agent] = space.path_of[member.agent], NO_PATH
        slack += cost(space, member.old_path) - shortest[member.agent]
        withdraw(space.table, member.agent)
        state.budget -= cost(space, member.old_path)  # that takes about as long
    for member in group:
        state.most_cost = shortest[member.agent] + slack
        held_back = max(state.budget - _EXPANSIONS_A_STEP * cost(space, member.old_path), 0)
        state.budget -= held_back
        path = plan_agent(space, query, distances, member.agent, _ANY_FACTOR)
        state.budget += held_back
        if path == NO_PATH:
            for undone in group:
                adopt(space, undone.agent, undone.old_path)
            space.tally[0].pool_used = used
            return 0
        adopt(space, member.agent, path)
        slack -= cost(space, path) - shortest[member.agent]
    return slack
