"""Priority-based search (Ma et al., 2019), the solver of rolling-horizon collision resolution.

A depth-first search over partial orders: at a conflict, try each of the two robots above the other.
"""

from typing import NamedTuple

import numpy as np

from baselines.execution.executor import executed
from baselines.execution.planner import Setup
from baselines.planners.searching import SearchingPlanner
from baselines.search.query import Query
from baselines.search.reservations import HARD
from baselines.search.workspace import (
    NO_PATH,
    Workspace,
    adopt,
    cost,
    find_conflict,
    out_of_budget,
    plan_agent,
    plan_all_alone,
    weigh_conflicts,
)
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array, inlined, kernel, records, routine

_END = -1
_CURSOR = records(agent=np.int64, pair=np.int64)
_UP, _DOWN = 0, 1
# A node is its paths, and the one pair that it adds to the `depth - 1` above it.
NODE = records(cost=np.int64, depth=np.int64, high=np.int64, low=np.int64)


class Priorities(NamedTuple):
    """The pairs on the way from the root to the current node, as lists at each agent."""

    ends: Array  # (pairs, 2) the agent above, and the agent below
    links: Array  # (pairs, 2) the next pair in the list _UP from one, and _DOWN from the other
    heads: Array  # (robots, 2)
    size: Array  # (1,)
    seen: Array  # (robots,) scratch
    found: Array  # (2, robots) the results of `_walk` in each direction
    cursors: Array  # (robots,) _CURSOR, scratch


class Stack(NamedTuple):
    nodes: Array  # NODE
    paths: Array  # (nodes, robots)


class Pbs(SearchingPlanner):
    """Priority-based search: finds an order of the robots that works, one conflict at a time."""

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        robots = len(view.agents)
        deepest = min(robots * robots, (1 << 25) // robots) + 2
        self._stack = Stack(np.empty(deepest + 2, NODE), np.empty((deepest + 2, robots), np.int64))
        self._priorities = Priorities(
            ends=np.empty((deepest, 2), np.int64),
            links=np.empty((deepest, 2), np.int64),
            heads=np.empty((robots, 2), np.int64),
            size=np.zeros(1, np.int64),
            seen=np.zeros(robots, np.bool_),
            found=np.empty((2, robots), np.int64),
            cursors=np.empty(robots, _CURSOR),
        )

    def solve(self, query: Query, distances: Distances) -> bool:
        solved, splits = _search(self.space, self._stack, self._priorities, query, distances)
        self.counts["splits"] += splits
        return solved


pbs = executed(Pbs)


@kernel
def _search(
    space: Workspace, stack: Stack, pairs: Priorities, query: Query, distances: Distances
) -> tuple[bool, int]:
    agents = len(query.starts)
    parent = len(stack.nodes) - 1  # the last row keeps the parent's paths
    if not plan_all_alone(space, query, distances, 1.0):
        return False, 0
    pairs.heads.fill(_END)
    pairs.size[0] = height = splits = 0
    while find_conflict(space, agents):
        depth = pairs.size[0]
        if depth == len(pairs.ends) or out_of_budget(space):
            return False, splits
        splits += 1
        one, other, below = space.conflict[0].agent, space.conflict[0].other, height
        _save(space, stack, parent, agents)
        for high, low in ((other, one), (one, other)):
            _add_pair(pairs, high, low)
            if _give_way(space, pairs, query, distances, low):
                _save(space, stack, height, agents)
                node = stack.nodes[height]
                node.depth, node.high, node.low = depth + 1, high, low
                height += 1
            _drop_pairs(pairs, depth)
            _load(space, stack, parent, agents)
        if not height:
            return False, splits
        if height == below + 2 and stack.nodes[below].cost < stack.nodes[below + 1].cost:
            _exchange(stack, below, below + 1, agents)
        height -= 1
        node = stack.nodes[height]
        _drop_pairs(pairs, node.depth - 1)
        _add_pair(pairs, node.high, node.low)
        _load(space, stack, height, agents)
    return True, splits


@routine
def _give_way(
    space: Workspace, pairs: Priorities, query: Query, distances: Distances, low: int
) -> bool:
    """From the top down, replan each agent at or below `low` that runs into one above it."""
    weights = space.table.weights
    for place in range(_walk(pairs, low, _DOWN) - 1, -1, -1):
        agent = pairs.found[_DOWN, place]
        path = space.path_of[agent]
        if not weigh_conflicts(space, agent, path):
            continue
        above = pairs.found[_UP, : _walk(pairs, agent, _UP)]
        for higher in above:
            weights[higher] = HARD
        if weigh_conflicts(space, agent, path) >= HARD:
            path = plan_agent(space, query, distances, agent, 1.0)
        for higher in above:
            weights[higher] = 1
        if path == NO_PATH:
            return False
        adopt(space, agent, path)
    return True


@routine
def _walk(pairs: Priorities, start: int, direction: int) -> int:
    """List an agent and all above or below it, each after those beyond it. Returns their number."""
    count = depth = 0
    pairs.cursors[0].agent, pairs.cursors[0].pair = start, pairs.heads[start, direction]
    while depth >= 0:
        pair = pairs.cursors[depth].pair
        if pair == _END:
            pairs.found[direction, count] = pairs.cursors[depth].agent
            count, depth = count + 1, depth - 1
            continue
        pairs.cursors[depth].pair = pairs.links[pair, direction]
        agent = pairs.ends[pair, direction]
        if not pairs.seen[agent]:
            pairs.seen[agent] = True
            depth += 1
            pairs.cursors[depth].agent = agent
            pairs.cursors[depth].pair = pairs.heads[agent, direction]
    for agent in pairs.found[direction, :count]:
        pairs.seen[agent] = False
    return count


@inlined
def _add_pair(pairs: Priorities, high: int, low: int) -> None:
    pair = pairs.size[0]
    pairs.size[0] += 1
    pairs.ends[pair, _UP], pairs.ends[pair, _DOWN] = high, low
    pairs.links[pair, _UP], pairs.links[pair, _DOWN] = (
        pairs.heads[low, _UP],
        pairs.heads[high, _DOWN],
    )
    pairs.heads[low, _UP] = pairs.heads[high, _DOWN] = pair


@inlined
def _drop_pairs(pairs: Priorities, kept: int) -> None:
    for pair in range(pairs.size[0] - 1, kept - 1, -1):
        pairs.heads[pairs.ends[pair, _DOWN], _UP] = pairs.links[pair, _UP]
        pairs.heads[pairs.ends[pair, _UP], _DOWN] = pairs.links[pair, _DOWN]
    pairs.size[0] = kept


@routine
def _save(space: Workspace, stack: Stack, row: int, agents: int) -> None:
    stack.nodes[row].cost = 0
    for agent in range(agents):
        stack.paths[row, agent] = space.path_of[agent]
        stack.nodes[row].cost += cost(space, space.path_of[agent])


@routine
def _load(space: Workspace, stack: Stack, row: int, agents: int) -> None:
    for agent in range(agents):
        if space.path_of[agent] != stack.paths[row, agent]:
            adopt(space, agent, stack.paths[row, agent])


@routine
def _exchange(stack: Stack, row: int, other: int, agents: int) -> None:
    """Put the cheaper of two siblings on top."""
    one, two = stack.nodes[row], stack.nodes[other]
    one.high, one.low, two.high, two.low = two.high, two.low, one.high, one.low
    for agent in range(agents):
        paths = stack.paths
        paths[row, agent], paths[other, agent] = paths[other, agent], paths[row, agent]
