"""Walking distances: one table for each goal, built when first needed.

Tables follow the endpoint rule: a bay gets a distance but passes none on. When cells close or
reopen, a table is repaired around them on its next use. When the memory budget is full, a table
that has not been used lately makes room.

A table has an entry for each free cell, and none for shelves: `slots` says which is whose.

Every move counts one step, unless the cache is given a cost for each move.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.layout.motion import CHANGES_KEPT, MotionGraph, onward
from warehouse_env.support.jit import (
    Array,
    inlined,
    kernel,
    outlined,
    records,
    routine,
    signed,
    unsigned,
)
from warehouse_env.support.jit.intrinsics import BLOCK, prefetch

ROW = records(version=np.int64, goal=np.int32, used=np.bool_)
_BUCKETS = 256  # more than any move costs
_NEXT, _CELL = range(2)  # the columns of `links`


class Distances(NamedTuple):
    graph: MotionGraph
    costs: Array  # (cells, 5) uint8 cost of each move, at least 1; no rows if all cost 1
    slots: Array  # (cells,) each free cell's column of `steps`
    steps: Array  # (rows, slots) steps to the row's goal, or `unreachable`
    unreachable: int
    row_of: Array  # (cells,) the row that holds a goal's table, or -1
    rows: Array  # (rows,) ROW
    next_row: Array  # (1,) where the search for a row to reuse starts
    built: Array  # (1,) tables so far
    queue: Array  # (cells + 1,) scratch
    queued: Array  # (cells,) scratch
    doubts: Array  # scratch stack for repairs
    links: Array  # scratch for the buckets of a search with costs


def needs_wide_steps(neighbours: Array) -> bool:
    """Whether a walk on this floor could outgrow 16 bits."""
    return bool(np.count_nonzero(neighbours[:, 0] != NOWHERE) >= 2**16 - 1)


def table_slots(neighbours: Array, window: int = 0) -> Array:
    """(cells,) uint32: where each free cell lies in a table.

    For a reader of `window` cells in a row, short runs of shelves keep their places, and there is a
    margin. Then a copy of the entries from any cell's slot on has every free cell in its place.
    """
    (free,) = np.nonzero(neighbours[:, 0] != NOWHERE)
    gaps = np.diff(free, prepend=free[:1])
    own = np.cumsum(np.where(gaps < window, gaps, 1)) + window
    cells = np.arange(len(neighbours))
    following = np.minimum(np.searchsorted(free, cells), len(free) - 1)
    return np.maximum(own[following] - np.maximum(free[following] - cells, 0), 0).astype(np.uint32)


def table_type(neighbours: Array, wide: bool = False) -> np.dtype[Any]:
    return np.dtype(np.uint32 if wide or needs_wide_steps(neighbours) else np.uint16)


def new_distances(
    graph: MotionGraph,
    tables_that_fit: Callable[[int], int],
    wide: bool = False,
    costs: Array | None = None,
    window: int = 0,
) -> Distances:
    """An empty cache, with at least one table. `tables_that_fit` is given the bytes of one."""
    cells, dtype = len(graph.access), table_type(graph.neighbours, wide)
    slots = table_slots(graph.neighbours, window)
    columns = int(slots.max()) + 1 + (window and window + BLOCK)
    rows = np.zeros(min(max(tables_that_fit(columns * dtype.itemsize), 1), columns), ROW)
    rows["goal"] = NOWHERE
    return Distances(
        graph=graph,
        costs=np.empty((0, 5), np.uint8) if costs is None else costs,
        slots=slots,
        steps=np.empty((len(rows), columns), dtype),  # untouched rows cost no real memory
        unreachable=min(256**dtype.itemsize - 1, 1 << 30),
        row_of=np.full(cells, -1, np.int32),
        rows=rows,
        next_row=np.zeros(1, np.int64),
        built=np.zeros(1, np.int64),
        queue=np.empty(cells + 1, np.int32),
        queued=np.zeros(cells, np.bool_),
        doubts=np.empty(5 * cells + 1, np.int32),
        links=np.empty((0 if costs is None else _BUCKETS + 4 * cells + 1, 2), np.int32),
    )


@inlined
def table_row(distances: Distances, goal: int) -> int:
    """The row of `steps` for a goal. It stays valid until another goal is asked for."""
    row = distances.row_of[unsigned(goal)]
    if row < 0 or distances.rows[unsigned(row)].version != distances.graph.version[0]:
        row = _refresh(distances, signed(goal))
    distances.rows[unsigned(row)].used = True
    return unsigned(row)


@inlined
def steps_from(distances: Distances, row: int, cell: int) -> int:
    """From a free cell to the goal of a `table_row`."""
    return signed(distances.steps[row, distances.slots[unsigned(cell)]])


@inlined
def steps_between(distances: Distances, cell: int, goal: int) -> int:
    return steps_from(distances, table_row(distances, goal), cell)


@inlined
def is_on_cheapest_way(distances: Distances, row: int, cell: int, action: int, goal: int) -> bool:
    target = onward(distances.graph, cell, action, goal)
    if target == NOWHERE:
        return False
    through = steps_from(distances, row, target) + cost_of_move(distances, cell, action)
    return through == steps_from(distances, row, cell)


@inlined
def slot_near(distances: Distances, cell: int) -> int:
    """For any number, also one off the map. See `table_slots`."""
    inside = min(max(cell, 0), len(distances.slots) - 1)
    return max(signed(distances.slots[unsigned(inside)]) + min(cell, 0), 0)


@inlined
def expect(distances: Distances, cell: int, goal: int) -> None:
    """Say that this entry will be read soon. A large fleet's tables are far from the processor."""
    prefetch(distances.steps, distances.row_of[unsigned(goal)], slot_near(distances, cell))


@kernel
def look_up(distances: Distances, cells: Array, goals: Array, steps: Array) -> None:
    """Fill `steps` pair by pair, with -1 where there is no way, as from or to a shelf."""
    itself = distances.graph.neighbours[:, 0]
    for pair in range(len(cells)):
        walk = distances.unreachable
        if itself[cells[pair]] != NOWHERE and itself[goals[pair]] != NOWHERE:
            walk = steps_between(distances, cells[pair], goals[pair])
        steps[pair] = -1 if walk == distances.unreachable else walk


@outlined
def _refresh(distances: Distances, goal: int) -> int:
    row = distances.row_of[goal]
    version = distances.graph.version[0]
    if row >= 0 and version - distances.rows[row].version <= _repair_limit(distances):
        _repair(distances, distances.steps[row], goal, distances.rows[row].version)
    else:
        if row < 0:
            row = _take_row(distances, goal)
        distances.built[0] += 1
        if len(distances.costs):
            build_with_costs(distances, distances.steps[row], goal)
        else:
            _build(distances, distances.steps[row], goal)
    distances.rows[row].version = version
    return row


@inlined
def _repair_limit(distances: Distances) -> int:
    """Beyond this many changes, building afresh is quicker."""
    return min(CHANGES_KEPT, len(distances.row_of) // 32)


@inlined
def _take_row(distances: Distances, goal: int) -> int:
    """Second-chance eviction: pass over each row that was used since the last pass."""
    row = distances.next_row[0]
    while distances.rows[row].used:
        distances.rows[row].used = False
        row = (row + 1) % len(distances.rows)
    distances.next_row[0] = (row + 1) % len(distances.rows)
    if distances.rows[row].goal != NOWHERE:
        distances.row_of[distances.rows[row].goal] = -1
    distances.rows[row].goal = goal
    distances.row_of[goal] = row
    return distances.row_of[goal]


@inlined
def _build(distances: Distances, steps: Array, goal: int) -> None:
    """Breadth-first search, backwards from the goal."""
    slots = distances.slots
    entries, is_bay, queue = distances.graph.entries, distances.graph.is_bay, distances.queue
    steps.fill(distances.unreachable)
    steps[slots[goal]] = 0
    queue[0] = goal
    head, tail = 0, 1
    while head < tail:
        cell = unsigned(queue[head])
        head += 1
        further = signed(steps[slots[cell]]) + 1
        for side in range(4):
            # Without branches, which would be mispredicted about once a cell.
            source = unsigned(entries[cell, side])
            known = signed(steps[slots[source]])
            steps[slots[source]] = min(known, further)
            queue[unsigned(tail)] = source
            tail += (further < known) & ~is_bay[source]


@routine
def build_with_costs(distances: Distances, steps: Array, goal: int) -> int:
    """Dijkstra's search on a ring of buckets. Returns how many cells `queue` lists, nearest first.

    Costs too great for the table's type all read as the largest that it holds.
    """
    slots = distances.slots
    entries, is_bay, links = distances.graph.entries, distances.graph.is_bay, distances.links
    steps.fill(distances.unreachable)
    # The first rows of `links` head the buckets; each later row is a next row and a cell.
    for bucket in range(_BUCKETS):
        links[bucket, _NEXT] = 0
    links[0, _NEXT] = _BUCKETS
    links[_BUCKETS, _NEXT], links[_BUCKETS, _CELL] = 0, goal
    steps[slots[goal]] = level = settled = taken = 0
    added = 1
    while taken < added:
        link = links[level % _BUCKETS, _NEXT]
        if not link:
            level += 1
            continue
        links[level % _BUCKETS, _NEXT], cell = links[link, _NEXT], unsigned(links[link, _CELL])
        taken += 1
        if steps[slots[cell]] != level:
            continue
        distances.queue[settled] = cell
        settled += 1
        if is_bay[cell] and cell != goal:
            continue
        for side in range(4):
            source = unsigned(entries[cell, side])
            further = level + signed(distances.costs[source, OPPOSITE[side + 1]])
            further = min(further, distances.unreachable - 1)
            if further < steps[slots[source]]:
                steps[slots[source]] = further
                entry, bucket = unsigned(_BUCKETS + added), further % _BUCKETS
                links[entry, _NEXT], links[entry, _CELL] = links[bucket, _NEXT], source
                links[bucket, _NEXT] = entry
                added += 1
    return settled


@inlined
def _repair(distances: Distances, steps: Array, goal: int, since: int) -> None:
    """Forget the distances that lost their way to the goal, then spread new ones inwards."""
    slots = distances.slots
    graph, queue, queued = distances.graph, distances.queue, distances.queued
    count = 0
    for change in range(since, graph.version[0]):
        for cell in graph.neighbours[graph.changes[change % CHANGES_KEPT]]:
            if cell != NOWHERE and not queued[cell]:
                queued[cell] = True
                queue[count] = cell
                count += 1
    count = _forget_stranded(distances, steps, goal, count)
    for cell in queue[:count]:
        steps[slots[cell]] = _best_step(distances, steps, goal, cell)
    _spread(distances, steps, goal, count)


@inlined
def _forget_stranded(distances: Distances, steps: Array, goal: int, count: int) -> int:
    """Test the queued cells, and all that led through a forgotten one. Each stays in the queue."""
    slots = distances.slots
    queue, queued, doubts = distances.queue, distances.queued, distances.doubts
    for place in range(count):
        doubts[place] = queue[place]
    height = count
    while height:
        height -= 1
        cell = unsigned(doubts[height])
        was = signed(steps[slots[cell]])
        if was == distances.unreachable or _best_step(distances, steps, goal, cell) <= was:
            continue
        steps[slots[cell]] = distances.unreachable
        queue[count] = cell
        count += not queued[cell]
        queued[cell] = True
        for side in range(4):
            source = unsigned(distances.graph.entries[cell, side])
            doubts[height] = source
            through = was + cost_of_move(distances, source, OPPOSITE[side + 1])
            height += signed(steps[slots[source]]) >= through
    return count


@inlined
def cost_of_move(distances: Distances, cell: int, action: int) -> int:
    return signed(distances.costs[cell, action]) if len(distances.costs) else 1


@inlined
def _best_step(distances: Distances, steps: Array, goal: int, cell: int) -> int:
    """A cell's distance, going by its neighbours'."""
    slots = distances.slots
    best = 0 if cell == goal else distances.unreachable
    for action in range(1, 5):
        move = distances.graph.moves[cell, action]
        target = unsigned(max(move, 0))
        leads_on = (move != NOWHERE) & ((target == goal) | ~distances.graph.is_bay[target])
        leads_on &= steps[slots[target]] != distances.unreachable
        further = min(
            signed(steps[slots[target]]) + cost_of_move(distances, cell, action),
            distances.unreachable - 1,
        )
        best = min(best, further if leads_on else best)
    return best


@inlined
def _spread(distances: Distances, steps: Array, goal: int, count: int) -> None:
    """Lower whatever leads into the queued cells, until nothing improves."""
    slots = distances.slots
    queue, queued = distances.queue, distances.queued
    head, tail = 0, count
    while head != tail:
        cell = unsigned(queue[head])
        head = head + 1 if head + 1 < len(queue) else 0
        queued[cell] = False
        if steps[slots[cell]] == distances.unreachable or (
            distances.graph.is_bay[cell] and cell != goal
        ):
            continue
        for side in range(4):
            source = unsigned(distances.graph.entries[cell, side])
            known = signed(steps[slots[source]])
            further = signed(steps[slots[cell]]) + cost_of_move(
                distances, source, OPPOSITE[side + 1]
            )
            further = min(further, distances.unreachable - 1)
            steps[slots[source]] = min(known, further)
            queue[tail] = source
            tail += (further < known) & ~queued[source]
            tail = tail if tail < len(queue) else 0
            queued[source] |= further < known
