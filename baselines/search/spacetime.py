"""The one space-time A*. A state is a cell, a step, and the goals reached so far.

Among nodes within `factor` of the lowest f, the one with fewest conflicts is expanded; then the
lowest f, the lowest h, and the node made first. With a factor of 1 that is plain A*, and
optimal.
"""

from typing import NamedTuple

import numpy as np

from baselines.search import heap
from baselines.search.query import NO_WINDOW
from baselines.search.reservations import (
    FOREVER,
    HARD,
    ReservationTable,
    clash,
    last_visit,
    later_visits,
)
from warehouse_env.config.settings import MAX_GOALS_REVEALED
from warehouse_env.layout.distances import Distances, steps_between, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import onward
from warehouse_env.support.jit import Array, Record, inlined, records, routine, signed, unsigned

NO_NODE = -1
_ANY_COST = 1 << 40
_BY_CELL_NUMBER = (1, 3, 4, 2, 0)  # actions
_CHAIN_BITS = 16
_MOST_CHILDREN = 6  # one for each action, and a spare
_FIELD_BITS = 14
_FIELD = (1 << _FIELD_BITS) - 1  # also the longest detour
_MOST_CONFLICTS = (1 << 11) - 1

NODE = records(
    cell=np.int32,
    step=np.int32,
    parent=np.int32,
    sibling=np.int32,  # the next node in its chain
    conflicts=np.int32,
    to_go=np.int32,
    detour=np.int16,  # its f, less the start's
    stage=np.int8,
    open=np.bool_,
    final=np.bool_,  # a path's end, with the conflicts of resting there counted
)
STATE = records(
    budget=np.int64,  # expansions left in this call
    most_cost=np.int64,  # dearer paths are not looked for
    greed=np.int64,  # sixteenths added to the weight of h, among nodes in focus
    nodes=np.int64,
    least=np.int64,  # the lowest detour of an open node
    bound=np.int64,  # nodes up to this detour are in focus
    start_f=np.int64,
    rest_from=np.int64,  # the first step at which the path may end on its goal
    fold=np.int64,  # from this step on, nothing else moves
)


class Search(NamedTuple):
    nodes: Array  # NODE
    chains: Array  # the first node of each chain, by a hash of its cell and step
    focus: Array  # heap
    beyond: Array  # heap of the open nodes that are out of focus
    open_at: Array  # open nodes of each detour
    onward_steps: Array  # from each goal through those after it
    state: Array  # (1,) STATE


def new_search(capacity: int) -> Search:
    state = np.zeros(1, STATE)
    state["most_cost"] = _ANY_COST
    return Search(
        nodes=np.empty(capacity, NODE),
        chains=np.full(1 << _CHAIN_BITS, NO_NODE, np.int32),
        focus=heap.new_heap(capacity),
        beyond=heap.new_heap(capacity),
        open_at=np.zeros(_FIELD + 1, np.int32),
        onward_steps=np.zeros(MAX_GOALS_REVEALED + 1, np.int64),
        state=state,
    )


@inlined
def is_full(search: Search) -> bool:
    """Whether one more expansion might not fit."""
    return search.state[0].nodes + _MOST_CHILDREN >= len(search.nodes)


@routine
def search_path(
    search: Search,
    table: ReservationTable,
    distances: Distances,
    start: int,
    goals: Array,
    window: int,
    factor: float,
) -> int:
    """The node that ends the path, or NO_NODE. Its `parent` links last until the next search.

    A path ends on the last goal, once no reservation comes there later, or at the window's end.
    """
    state = search.state[0]
    last = _begin(search, table, distances, start, goals, window)
    while state.budget > 0 and not is_full(search):
        index = _next_in_focus(search, factor)
        if index == NO_NODE:
            break
        node = search.nodes[index]
        state.budget -= 1
        if node.final or node.step == window:
            return index
        if node.stage == last and node.cell == goals[last] and node.step >= state.rest_from:
            passing = later_visits(table, node.cell, node.step)
            if not passing:
                return index
            _add_final(search, node, passing)
        _expand(search, table, distances, index, goals, last)
        node.open = False
        search.open_at[node.detour] -= 1
    return NO_NODE


@inlined
def _begin(
    search: Search,
    table: ReservationTable,
    distances: Distances,
    start: int,
    goals: Array,
    window: int,
) -> int:
    """Forget the last search and open the start. Returns the last goal's index."""
    state = search.state[0]
    for node in search.nodes[: state.nodes]:
        search.chains[_chain(node.cell, min(node.step, state.fold))] = NO_NODE
        search.open_at[node.detour] = 0
    heap.clear(search.focus)
    heap.clear(search.beyond)
    state.nodes = state.least = state.bound = 0
    last = 0
    while last + 1 < len(goals) and goals[last + 1] != NOWHERE:
        last += 1
    search.onward_steps[last] = 0
    for stage in range(last - 1, -1, -1):
        leg = max(steps_between(distances, goals[stage], goals[stage + 1]), 1)
        search.onward_steps[stage] = search.onward_steps[stage + 1] + leg
    state.rest_from = min(last_visit(table, goals[last])[0] + 1, window + 1)
    state.fold = table.pool[0].last_change if window == NO_WINDOW else FOREVER
    walk = steps_between(distances, start, goals[0])
    state.start_f = max(walk + search.onward_steps[0], state.rest_from)
    if walk != distances.unreachable and state.rest_from <= NO_WINDOW:
        _open(search, start, 0, 0, 0, walk + search.onward_steps[0], NO_NODE)
    return last


@inlined
def _next_in_focus(search: Search, factor: float) -> int:
    state = search.state[0]
    while heap.size(search.focus) or heap.size(search.beyond):
        while state.least < _FIELD and not search.open_at[state.least]:
            state.least += 1
        state.bound = int(factor * (state.start_f + state.least) + 1e-9) - state.start_f
        while heap.size(search.beyond) and heap.lowest_priority(search.beyond) <= state.bound:
            _focus_on(search, heap.pop(search.beyond))
        index = heap.pop(search.focus)
        if search.nodes[index].open:
            return index
    return NO_NODE


@inlined
def _expand(
    search: Search,
    table: ReservationTable,
    distances: Distances,
    index: int,
    goals: Array,
    last: int,
) -> None:
    node = search.nodes[index]
    goal, step = goals[node.stage], node.step + 1
    row = table_row(distances, goal)
    for action in _BY_CELL_NUMBER:
        cell = onward(distances.graph, node.cell, action, goal)
        if cell == NOWHERE or steps_from(distances, row, cell) == distances.unreachable:
            continue
        weight, _, _ = clash(table, node.cell, cell, step)
        if weight < HARD:
            stage = node.stage + (cell == goal and node.stage < last)
            to_go = steps_from(distances, row, cell) + search.onward_steps[node.stage]
            _open(search, cell, step, stage, node.conflicts + weight, to_go, index)


@inlined
def _open(
    search: Search, cell: int, step: int, stage: int, conflicts: int, to_go: int, parent: int
) -> None:
    """Add a state, unless it is known already by a way as good."""
    state = search.state[0]
    layer = min(step, state.fold)
    twin = first = search.chains[_chain(cell, layer)]
    while twin != NO_NODE:
        known = search.nodes[twin]
        if known.cell == cell and min(known.step, state.fold) == layer and known.stage == stage:
            if known.step < step or (known.step == step and known.conflicts <= conflicts):
                return
            search.open_at[known.detour] -= known.open
            known.open = False
            break
        twin = known.sibling
    detour = max(step + to_go - state.start_f, 0)
    if detour < _FIELD and state.start_f + detour <= state.most_cost:
        node = search.nodes[state.nodes]
        node.cell = cell
        node.step = step
        node.stage = stage
        node.conflicts = conflicts
        node.to_go = to_go
        node.detour = detour
        node.parent = parent
        node.sibling = first
        node.final = False
        search.chains[_chain(cell, layer)] = state.nodes
        _enqueue(search, node)


@inlined
def _chain(cell: int, layer: int) -> int:
    """A cell's steps lie side by side, since a search comes back to it at nearby steps."""
    return unsigned((40503 * 8 * signed(cell) + layer) & ((1 << _CHAIN_BITS) - 1))


@inlined
def _add_final(search: Search, node: Record, passing: int) -> None:
    """Ending here meets those that pass later, so it competes with going on."""
    search.nodes[search.state[0].nodes] = node
    final = search.nodes[search.state[0].nodes]
    final.final = True
    final.conflicts += passing
    _enqueue(search, final)


@inlined
def _enqueue(search: Search, node: Record) -> None:
    state = search.state[0]
    node.open = True
    search.open_at[node.detour] += 1
    state.least = min(state.least, node.detour)
    if node.detour <= state.bound:
        _focus_on(search, state.nodes)
    else:
        heap.push(search.beyond, node.detour, state.nodes)
    state.nodes += 1


@inlined
def _focus_on(search: Search, index: int) -> None:
    node = search.nodes[index]
    weighed = min(node.detour + (node.to_go * search.state[0].greed >> 4), _FIELD)
    priority = (signed(min(node.conflicts, _MOST_CONFLICTS)) << _FIELD_BITS) | weighed
    heap.push(search.focus, (priority << _FIELD_BITS) | min(node.to_go, _FIELD), index)
