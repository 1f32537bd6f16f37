"""LaCAM (Okumura, 2023): a complete depth-first search over the whole fleet's configurations.

PIBT proposes each successor. When the search comes back to a configuration, it fixes the moves of
more and more agents beforehand, until every successor has been tried.
"""

from typing import NamedTuple

import numpy as np

from baselines.search.pibt.candidates import rank_by_distance
from baselines.search.pibt.priorities import prioritize, reorder
from baselines.search.pibt.state import PibtState, claim, lift, place, set_obstacles, take_query
from baselines.search.pibt.step import pibt_step
from baselines.search.query import Query
from warehouse_env.layout.distances import Distances, look_up
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

_MOST_TRIES = 1 << 20
_ANY_OPTIONS = 60  # divisible by every number of moves that an agent can have
_RESTART_ONE_IN = 1000  # dead ends in the search; going back to the start escapes a bad branch
# The constraints to try next: the first `depth` agents, with moves that are the digits of `count`.
NODE = records(hash=np.int64, count=np.int64, parent=np.int32, step=np.int32, depth=np.int32)


class SearchTree(NamedTuple):
    nodes: Array  # NODE
    cells: Array  # (nodes, agents)
    orders: Array  # (nodes, agents) by priority
    slots: Array  # open-addressed set of nodes, each plus one
    stack: Array


class LacamResult(NamedTuple):
    paths: Array | None  # timed, to each agent's first goal or as far as the window
    expansions: int
    impossible: bool  # it tried everything


def lacam_search(state: PibtState, query: Query, distances: Distances) -> LacamResult:
    agents = len(query.starts)
    query = query._replace(stuck=np.zeros(agents, np.bool_), crowded=False)  # it searches instead
    tries = min(max(query.budget // agents, 1), _MOST_TRIES)
    tree = SearchTree(
        nodes=np.empty(tries + 1, NODE),
        cells=np.empty((tries + 1, agents), np.int32),
        orders=np.empty((tries + 1, agents), np.int64),
        slots=np.zeros(2 * tries + 3, np.int32),
        stack=np.empty(tries + 1, np.int32),
    )
    walks = np.empty(agents, np.int64)
    look_up(distances, query.starts, np.ascontiguousarray(query.goals[:, 0]), walks)
    tree.cells[0], tree.orders[0] = query.starts, np.lexsort((-walks, -query.waited))
    end, used = _search(state, query, distances, tree)
    chain = []
    while end != NOBODY:
        chain.append(end)
        end = tree.nodes["parent"][end]
    paths = np.ascontiguousarray(tree.cells[chain[::-1]].T) if chain else None
    return LacamResult(paths, used * agents, impossible=not chain and used < tries)


@kernel
def _search(
    state: PibtState, query: Query, distances: Distances, tree: SearchTree
) -> tuple[int, int]:
    agents = len(query.starts)
    spare = np.empty(agents, np.int64)
    take_query(state, query)
    _remember(tree, 0, NOBODY)
    tree.stack[0] = 0
    size, height, tries, end = 1, 1, 0, NOBODY
    while height and tries < len(tree.nodes) - 1:
        index = int(tree.stack[height - 1])
        node = tree.nodes[index]
        if node.depth > agents:
            height -= 1
            continue
        tries += 1
        place(state, tree.cells[index])
        finished = node.depth == 0 and (
            reorder(state, tree.orders[index], spare) or node.step == query.window
        )
        moved = not finished and _propose(state, query, distances, node, tree.orders[index], tries)
        lift(state, tree.cells[size])
        if finished:
            end = index
            break
        if moved:
            found = _remember(tree, size, index)
            if found == size:
                size += 1
            elif scramble(query.key, tries) % _RESTART_ONE_IN == 0:
                found = 0
            tree.stack[height] = found
            height += 1
    set_obstacles(state, query.fixed, NOBODY)
    return end, tries


@inlined
def _propose(
    state: PibtState, query: Query, distances: Distances, node: Record, order: Array, turn: int
) -> bool:
    """Try the node's next set of constraints, and let PIBT move the other agents."""
    rank_by_distance(state, distances, len(order), query.key, turn, True)
    prioritize(state, distances, query, order)
    digits, combinations, feasible = node.count, 1, True
    for number in order[: node.depth]:
        moves = distances.graph.moves[state.agents[number].cell]
        options = 0
        while options < 5 and state.candidates[number, options] != NOWHERE:
            options += 1
        cell = _nth_option(state, moves, number, (digits + node.hash % _ANY_OPTIONS) % options)
        feasible = feasible and claim(state, number, cell)
        digits //= options
        combinations *= options
    node.count += 1
    if node.count == combinations:
        node.depth += 1
        node.count = 0
    return feasible and pibt_step(state, distances, query.pockets, len(order))


@inlined
def _nth_option(state: PibtState, moves: Array, number: int, position: int) -> int:
    """Counted in the order of the actions, which unlike the ranking is the same on every try."""
    for cell in moves:
        for choice in state.candidates[number]:
            if cell != NOWHERE and cell == choice:
                if position == 0:
                    return cell
                position -= 1
    return NOWHERE


@routine
def _remember(tree: SearchTree, index: int, parent: int) -> int:
    """The node that has the cells of row `index`: an older one, or else this one, now filled in."""
    cells = tree.cells[index]
    code = 0
    for number in range(len(cells)):
        code ^= scramble(cells[number], number)
    slot = code % len(tree.slots)
    while tree.slots[slot]:
        older = tree.slots[slot] - 1
        if tree.nodes[older].hash == code and _same(tree.cells[older], cells):
            return older
        slot = (slot + 1) % len(tree.slots)
    tree.slots[slot] = index + 1
    node = tree.nodes[index]
    node.hash = code
    node.parent = parent
    node.step = node.depth = node.count = 0
    if parent != NOBODY:
        node.step = tree.nodes[parent].step + 1
        for number in range(len(cells)):
            tree.orders[index, number] = tree.orders[parent, number]
    return index


@inlined
def _same(cells: Array, others: Array) -> bool:
    same = True
    for number in range(len(cells)):
        same &= cells[number] == others[number]
    return same
