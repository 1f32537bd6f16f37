"""What the search-based planners work on: each agent's path, kept in step with the table."""

from typing import NamedTuple

import numpy as np

from baselines.search.query import Query
from baselines.search.reservations import (
    HARD,
    ReservationTable,
    clash,
    clear,
    later_visits,
    new_table,
    reserve,
    withdraw,
)
from baselines.search.spacetime import NO_NODE, Search, is_full, new_search, search_path
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, inlined, kernel, records, routine

NO_PATH = -1
# A path is named by its place in the pool, where a header comes before its cells.
_LENGTH, _COST, _BOUND, _HEADER = range(4)
CONFLICT = records(
    count=np.int64,
    step=np.int64,
    agent=np.int64,
    other=np.int64,
    source=np.int64,  # for a swap, where the agent comes from; else NOWHERE
    cell=np.int64,
)
TALLY = records(pool_used=np.int64)


class Workspace(NamedTuple):
    search: Search
    table: ReservationTable  # owners: the agents, then the fixed paths, then constraints
    pool: Array
    path_of: Array  # (robots,)
    conflict: Array  # (1,) CONFLICT
    tally: Array  # (1,) TALLY


def new_workspace(cells: int, robots: int, budget: int) -> Workspace:
    """Memory is claimed only as it is used. A call that fills it counts as out of budget."""
    capacity = min(max(4 * budget, 1 << 16), 1 << 23)
    return Workspace(
        search=new_search(capacity),
        table=new_table(cells, robots + 2, capacity),
        pool=np.empty(capacity, np.int32),
        path_of=np.empty(robots, np.int64),
        conflict=np.zeros(1, CONFLICT),
        tally=np.zeros(1, TALLY),
    )


@inlined
def constraint_owner(space: Workspace) -> int:
    return len(space.path_of) + 1


@routine
def begin_call(space: Workspace, query: Query, weight: int) -> None:
    """Empty the table but for the fixed paths. Every agent gets this weight."""
    clear(space.table)
    space.path_of.fill(NO_PATH)
    space.table.weights.fill(weight)
    space.table.weights[len(space.path_of) :].fill(HARD)
    # Charged to the pool, so that the table, which is as large, cannot overflow.
    space.tally[0].pool_used = query.fixed.size + len(query.fixed)
    if space.tally[0].pool_used < len(space.pool):
        for other in range(len(query.fixed)):
            reserve(space.table, len(space.path_of), query.fixed[other])


@inlined
def out_of_budget(space: Workspace) -> bool:
    return space.search.state[0].budget <= 0


@routine
def plan_agent(
    space: Workspace, query: Query, distances: Distances, agent: int, factor: float
) -> int:
    """A new path, or NO_PATH. The agent's own path in the table is no obstacle, and stays there."""
    table, search, state = space.table, space.search, space.search.state[0]
    weight, table.weights[agent] = table.weights[agent], 0
    end = search_path(
        search, table, distances, query.starts[agent], query.goals[agent], query.window, factor
    )
    table.weights[agent] = weight
    path = space.tally[0].pool_used
    if is_full(search) or (
        end != NO_NODE and path + _HEADER + search.nodes[end].step >= len(space.pool)
    ):
        state.budget = 0
        return NO_PATH
    if end == NO_NODE:
        return NO_PATH
    space.pool[path + _LENGTH] = search.nodes[end].step + 1
    space.pool[path + _COST] = state.start_f + search.nodes[end].detour
    space.pool[path + _BOUND] = state.start_f + state.least
    space.tally[0].pool_used += _HEADER + search.nodes[end].step + 1
    while end != NO_NODE:
        space.pool[path + _HEADER + search.nodes[end].step] = search.nodes[end].cell
        end = search.nodes[end].parent
    return path


@routine
def plan_all_alone(space: Workspace, query: Query, distances: Distances, factor: float) -> bool:
    """The root of a conflict search: each agent avoids those before it only where that is cheap."""
    space.search.state[0].budget = query.budget
    begin_call(space, query, 1)
    for agent in range(len(query.starts)):
        path = plan_agent(space, query, distances, agent, factor)
        if path == NO_PATH:
            return False
        adopt(space, agent, path)
    return True


@routine
def store(space: Workspace, cells: Array) -> int:
    """A path from elsewhere, which must fit in the pool. It costs the steps to its last arrival."""
    path, steps = space.tally[0].pool_used, len(cells) - 1
    while steps and cells[steps - 1] == cells[steps]:
        steps -= 1
    space.pool[path + _LENGTH], space.pool[path + _COST] = steps + 1, steps
    for step in range(steps + 1):
        space.pool[path + _HEADER + step] = cells[step]
    space.tally[0].pool_used += _HEADER + steps + 1
    return path


@inlined
def cell_at(space: Workspace, path: int, step: int) -> int:
    return space.pool[path + _HEADER + step]


@inlined
def cost(space: Workspace, path: int) -> int:
    """Steps to the goal; past the window, as if the floor were empty."""
    return space.pool[path + _COST]


@inlined
def lower_bound(space: Workspace, path: int) -> int:
    return space.pool[path + _BOUND]


@inlined
def set_bound(space: Workspace, path: int, bound: int) -> None:
    space.pool[path + _BOUND] = bound


@routine
def adopt(space: Workspace, agent: int, path: int) -> None:
    if space.path_of[agent] != path:
        space.path_of[agent] = path
        withdraw(space.table, agent)
        first = path + _HEADER
        reserve(space.table, agent, space.pool[first : first + space.pool[path + _LENGTH]])


@routine
def weigh_conflicts(space: Workspace, agent: int, path: int) -> int:
    """The weight of all that a path runs into. Notes its first conflict, if the earliest yet."""
    table, conflict = space.table, space.conflict[0]
    cells = space.pool[path + _HEADER : path + _HEADER + space.pool[path + _LENGTH]]
    own, table.weights[agent] = table.weights[agent], 0
    total = later_visits(table, cells[len(cells) - 1], len(cells) - 1)
    for step in range(1, len(cells)):
        weight, other, swap = clash(table, cells[step - 1], cells[step], step)
        total += weight
        if weight and step < conflict.step and other < len(space.path_of):
            conflict.step = step
            conflict.agent = agent
            conflict.other = other
            conflict.source = cells[step - 1] if swap else NOWHERE
            conflict.cell = cells[step]
    table.weights[agent] = own
    return total


@routine
def find_conflict(space: Workspace, agents: int) -> bool:
    """Fill `conflict` with the earliest one, and their number. Returns whether there is any."""
    conflict = space.conflict[0]
    conflict.step = HARD
    conflict.agent = NOBODY
    conflict.count = 0
    for agent in range(agents):
        conflict.count += weigh_conflicts(space, agent, space.path_of[agent])
    conflict.count //= 2
    return conflict.agent != NOBODY


@kernel
def timed_paths(pool: Array, path_of: Array) -> Array:
    """(agents, steps) cells. Shorter paths stay on their last cell."""
    steps = 1
    for path in path_of:
        steps = max(steps, pool[path + _LENGTH])
    paths = np.empty((len(path_of), steps), np.int32)
    for agent, path in enumerate(path_of):
        for step in range(steps):
            paths[agent, step] = pool[path + _HEADER + min(step, pool[path + _LENGTH] - 1)]
    return paths
