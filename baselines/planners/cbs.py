"""Conflict-based search (Sharon et al., 2015), and its bounded form ECBS (Barer et al., 2014).

They are one search: among nodes within `factor` of the lowest bound, expand the one with fewest
conflicts. With a factor of 1 the plan has the least sum of costs.
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from baselines.execution.executor import executed
from baselines.execution.options import ExecutionOptions
from baselines.execution.planner import Setup
from baselines.planners.searching import SearchingPlanner
from baselines.search import heap
from baselines.search.query import NO_WINDOW, Query
from baselines.search.reservations import forbid, withdraw
from baselines.search.workspace import (
    NO_PATH,
    Workspace,
    adopt,
    constraint_owner,
    cost,
    find_conflict,
    lower_bound,
    out_of_budget,
    plan_agent,
    plan_all_alone,
    set_bound,
    weigh_conflicts,
)
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

_ROOT = 0
_COST_BITS = 23
_USUAL_FACTOR = 1.2
# An automatic factor rises by _WIDENING over a whole budget, once this share of it is spent.
_PATIENT_SHARE, _WIDENING, _NARROWING = 0.1, 2.0, 0.01
# A node adds one constraint to its parent's, and gives that agent a new path.
NODE = records(
    path=np.int64,
    cost=np.int64,
    bound=np.int64,
    conflicts=np.int64,
    parent=np.int32,
    agent=np.int32,
    source=np.int32,  # NOWHERE bars the cell; a cell bars the move from it
    cell=np.int32,  # NOWHERE for no constraint
    step=np.int32,
    expanded=np.bool_,
)


class ConstraintTree(NamedTuple):
    nodes: Array  # NODE
    by_bound: Array  # heap of the open nodes
    beyond: Array  # heap, by cost, of those out of focus
    focus: Array  # heap, by conflicts
    root_paths: Array  # (robots,)
    paths: Array  # (robots,) scratch


class Cbs(SearchingPlanner):
    """Conflict-based search: the least sum of costs within the window."""

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        capacity, robots = min(setup.budget + 3, 1 << 21), len(view.agents)
        heaps = (heap.new_heap(capacity) for _ in range(3))
        self._tree = ConstraintTree(
            np.empty(capacity, NODE), *heaps, *np.empty((2, robots), np.int64)
        )

    def solve(self, query: Query, distances: Distances) -> bool:
        return self.search(query, distances, 1.0, 0.0)[0]

    def search(
        self, query: Query, distances: Distances, factor: float, widening: float
    ) -> tuple[bool, float]:
        solved, splits, factor = _search(self.space, self._tree, query, distances, factor, widening)
        self.counts["splits"] += splits
        return solved, factor


class EcbsOptions(ExecutionOptions):
    factor: float | None = Field(
        None,
        ge=1,
        le=10,
        description="The most that a plan may cost, over the optimum. By default 1.2; within a"
        " window, more for as long as the crowd allows no such plan within the budget",
    )


class Ecbs(Cbs):
    """Enhanced CBS: within a factor of the least sum of costs, and far quicker in a crowd."""

    Options = EcbsOptions

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self._factor = _USUAL_FACTOR

    def solve(self, query: Query, distances: Distances) -> bool:
        if self.options.factor or query.window == NO_WINDOW:
            return self.search(query, distances, self.options.factor or _USUAL_FACTOR, 0.0)[0]
        solved, used = self.search(query, distances, self._factor, _WIDENING)
        self.counts["widened"] += used > _USUAL_FACTOR
        # A call that fails says nothing of the factor that the next will need.
        self._factor = max((used if solved else self._factor) - _NARROWING, _USUAL_FACTOR)
        return solved


cbs, ecbs = executed(Cbs), executed(Ecbs)


@kernel
def _search(
    space: Workspace,
    tree: ConstraintTree,
    query: Query,
    distances: Distances,
    first_factor: float,
    widening: float,
) -> tuple[bool, int, float]:
    """Returns whether it found a plan, how many nodes it split, and its last factor."""
    agents, factor = len(query.starts), first_factor
    if not plan_all_alone(space, query, distances, factor):
        return False, 0, factor
    _plant(space, tree, agents)
    size, splits = 1, 0
    while size + 2 <= len(tree.nodes) and not out_of_budget(space):
        index = _next_in_focus(tree, factor)
        if index < 0:
            break
        _load(space, tree, index, agents)
        if not find_conflict(space, agents):
            return True, splits, factor
        splits += 1
        tree.nodes[index].conflicts = space.conflict[0].count
        _split(tree, index, size, space.conflict[0])
        _branch(space, tree, query, distances, size, factor)
        size += 2
        spent = 1 - space.search.state[0].budget / query.budget
        factor = first_factor + widening * max(spent - _PATIENT_SHARE, 0)
    return False, splits, factor


@routine
def _plant(space: Workspace, tree: ConstraintTree, agents: int) -> None:
    heap.clear(tree.by_bound)
    heap.clear(tree.beyond)
    heap.clear(tree.focus)
    root = tree.nodes[_ROOT]
    root.cost = root.bound = root.conflicts = 0
    for agent in range(agents):
        tree.root_paths[agent] = space.path_of[agent]
        root.cost += cost(space, space.path_of[agent])
        root.bound += lower_bound(space, space.path_of[agent])
    _open(tree, _ROOT)


@inlined
def _open(tree: ConstraintTree, index: int) -> None:
    tree.nodes[index].expanded = False
    heap.push(tree.by_bound, tree.nodes[index].bound, index)
    heap.push(tree.beyond, tree.nodes[index].cost, index)


@routine
def _next_in_focus(tree: ConstraintTree, factor: float) -> int:
    while heap.size(tree.by_bound) and tree.nodes[heap.first(tree.by_bound)].expanded:
        heap.pop(tree.by_bound)
    if not heap.size(tree.by_bound):
        return -1
    limit = factor * heap.lowest_priority(tree.by_bound) + 1e-6
    while heap.size(tree.beyond) and heap.lowest_priority(tree.beyond) <= limit:
        index = heap.pop(tree.beyond)
        node = tree.nodes[index]
        extra = min(node.cost - tree.nodes[_ROOT].bound, (1 << _COST_BITS) - 1)
        heap.push(tree.focus, (min(node.conflicts, 0xFFFF) << _COST_BITS) | extra, index)
    index = heap.pop(tree.focus)
    tree.nodes[index].expanded = True
    return index


@routine
def _load(space: Workspace, tree: ConstraintTree, index: int, agents: int) -> None:
    """Put a node's paths in the table: each agent's newest on the way up to the root."""
    tree.paths.fill(NO_PATH)
    while index != _ROOT:
        node = tree.nodes[index]
        if tree.paths[node.agent] == NO_PATH:
            tree.paths[node.agent] = node.path
        index = node.parent
    for agent in range(agents):
        adopt(
            space,
            agent,
            tree.root_paths[agent] if tree.paths[agent] == NO_PATH else tree.paths[agent],
        )


@routine
def _split(tree: ConstraintTree, parent: int, first_child: int, conflict: Record) -> None:
    one, other = tree.nodes[first_child], tree.nodes[first_child + 1]
    one.parent = other.parent = parent
    one.step = other.step = conflict.step
    one.agent, other.agent = conflict.agent, conflict.other
    one.source = other.source = conflict.source
    one.cell = other.cell = conflict.cell
    if conflict.source != NOWHERE:
        other.source, other.cell = conflict.cell, conflict.source


@inlined
def _branch(
    space: Workspace,
    tree: ConstraintTree,
    query: Query,
    distances: Distances,
    first: int,
    factor: float,
) -> None:
    """Open both children; or, if one has fewer conflicts for free, only its path (a bypass)."""
    parent = tree.nodes[tree.nodes[first].parent]
    for index in range(first, first + 2):
        child = tree.nodes[index]
        _replan(space, tree, query, distances, index, factor)
        if (
            child.path != NO_PATH
            and child.cost <= parent.cost
            and child.conflicts < parent.conflicts
        ):
            child.cell = NOWHERE
            child.bound = parent.bound
            set_bound(space, child.path, lower_bound(space, space.path_of[child.agent]))
            _open(tree, index)
            return
    for index in range(first, first + 2):
        if tree.nodes[index].path != NO_PATH:
            _open(tree, index)


@routine
def _replan(
    space: Workspace,
    tree: ConstraintTree,
    query: Query,
    distances: Distances,
    index: int,
    factor: float,
) -> None:
    """Find the child's path under all the constraints on its agent."""
    child = tree.nodes[index]
    parent, agent = tree.nodes[child.parent], int(child.agent)
    while index != _ROOT:
        node = tree.nodes[index]
        if node.agent == agent and node.cell != NOWHERE:
            forbid(space.table, constraint_owner(space), node.source, node.cell, node.step)
        index = node.parent
    new, old = plan_agent(space, query, distances, agent, factor), space.path_of[agent]
    withdraw(space.table, constraint_owner(space))
    child.path = new
    if new == NO_PATH:
        return
    set_bound(space, new, max(lower_bound(space, new), lower_bound(space, old)))
    child.cost = parent.cost + cost(space, new) - cost(space, old)
    child.bound = parent.bound + lower_bound(space, new) - lower_bound(space, old)
    change = weigh_conflicts(space, agent, new) - weigh_conflicts(space, agent, old)
    child.conflicts = max(parent.conflicts + change, 0)
