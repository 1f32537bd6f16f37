"""The floor's pockets: what lies beyond each bridge.

PIBT is sure to make progress only where every edge lies on a cycle. An edge that does not is a
*bridge*. The largest part with no bridge is the *core*, and all that lies beyond a bridge, seen
from the core, is a *pocket*: a dead-end aisle, a room with one door. Pockets nest:

    0 0 0 # 3 3      depth: the bridges between a cell and the core
    0 # 0 # 3 3
    0 0 0 1 2 #      the cell marked 2 is the *mouth* of its pocket, and 1 lies *outside* it

A bay is a pocket of one cell, since no path crosses it. So is a cell that is closing.
"""

import numpy as np

from warehouse_env.layout.distances import Distances, steps_from
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import Access, MotionGraph
from warehouse_env.support.jit import Array, inlined, kernel, records, routine

# Of the innermost pocket that holds a cell. A pocket of one cell has NOWHERE outside it.
POCKET = records(depth=np.int32, mouth=np.int32, outside=np.int32, by_bridge=np.bool_)
_VISIT = records(
    number=np.int32,  # from 1, in the order of a depth-first search
    low=np.int32,  # the lowest number that one edge from its subtree leads back to
    parent=np.int32,
    action=np.int32,  # the last one tried
    subtree=np.int32,  # cells
    bridgeless=np.int32,  # those of them that no bridge parts from it
)


class Pockets:
    """Keeps up with a motion graph: a closure or a dead robot makes new bridges."""

    def __init__(self) -> None:
        self._version: int | None = None

    def follow(self, graph: MotionGraph) -> Array:
        """Returns `cells`: (cells,) POCKET."""
        if graph.version[0] != self._version:
            self._version, size = graph.version[0], len(graph.access)
            self.cells, visits = np.zeros(size, POCKET), np.zeros(size, _VISIT)
            self.core_size = _find_pockets(graph, visits, np.empty(size, np.int32), self.cells)
        return self.cells


@inlined
def is_leaving(pockets: Array, distances: Distances, row: int, cell: int) -> bool:
    """Whether the goal of a `table_row` lies outside the pocket that a cell is in."""
    pocket = pockets[cell]
    if pocket.outside == NOWHERE:
        return pocket.depth > 0 and steps_from(distances, row, cell) > 0
    inside = steps_from(distances, row, pocket.mouth)
    return steps_from(distances, row, pocket.outside) < inside


@inlined
def strays(pockets: Array, distances: Distances, row: int, cell: int, target: int) -> bool:
    """Whether a move leads deeper into a pocket that does not hold the goal."""
    return pockets[target].depth > pockets[cell].depth and steps_from(
        distances, row, target
    ) > steps_from(distances, row, cell)


@inlined
def breaks_rules(pockets: Array, distances: Distances, row: int, cell: int, target: int) -> bool:
    """Whether a chosen move strays, or lingers in the mouth of a pocket that must be left."""
    if not pockets[cell].by_bridge:
        return False
    if pockets[cell].mouth == cell and is_leaving(pockets, distances, row, cell):
        return target != pockets[cell].outside
    return strays(pockets, distances, row, cell, target)


@kernel
def _find_pockets(graph: MotionGraph, visits: Array, queue: Array, pockets: Array) -> int:
    """Returns the size of the largest core."""
    largest = 0
    for cell in range(len(visits)):
        if _is_open_aisle(graph, cell) and not visits[cell].number:
            count = _find_bridges(graph, visits, cell, queue)
            core = _core_cell(visits, queue[:count])
            _label(graph, visits, core, queue, pockets)
            largest = max(largest, visits[core].bridgeless)
    for cell in range(len(visits)):
        if graph.neighbours[cell, 0] != NOWHERE and not visits[cell].number:
            pockets[cell].mouth, pockets[cell].outside = cell, NOWHERE
            pockets[cell].depth = 1
            for beside in graph.neighbours[cell]:
                if beside != NOWHERE and visits[beside].number:
                    pockets[cell].depth = max(pockets[cell].depth, pockets[beside].depth + 1)
    return largest


@inlined
def _is_open_aisle(graph: MotionGraph, cell: int) -> bool:
    if cell == NOWHERE or graph.neighbours[cell, 0] == NOWHERE:
        return False
    return graph.access[cell] == Access.OPEN and not graph.is_bay[cell]


@routine
def _find_bridges(graph: MotionGraph, visits: Array, first: int, found: Array) -> int:
    """Tarjan's search of one connected floor. Lists its cells, and returns how many there are."""
    count, cell, parent = 0, first, NOWHERE
    while cell != NOWHERE:
        visit = visits[cell]
        if not visit.number:
            found[count] = cell
            count += 1
            visit.number = visit.low = count
            visit.subtree = visit.bridgeless = 1
            visit.parent = parent
        if visit.action < 4:
            visit.action += 1
            beside = graph.neighbours[cell, visit.action]
            if beside != visit.parent and _is_open_aisle(graph, beside):
                if visits[beside].number:
                    visit.low = min(visit.low, visits[beside].number)
                else:
                    cell, parent = beside, cell
        else:
            if visit.parent != NOWHERE:
                above = visits[visit.parent]
                above.low = min(above.low, visit.low)
                above.subtree += visit.subtree
                above.bridgeless += visit.bridgeless * (visit.low < visit.number)
            cell = visit.parent
    return count


@routine
def _core_cell(visits: Array, cells: Array) -> int:
    """Of equally large parts, the most central: on a tree, every part is one cell."""
    core, best = NOWHERE, (0, False, 0)
    for cell in cells:
        visit = visits[cell]
        merit = (visit.bridgeless + 0, 2 * visit.subtree > len(cells), 0 - visit.subtree)
        if visit.low == visit.number and merit > best:
            core, best = cell, merit
    return core


@routine
def _label(graph: MotionGraph, visits: Array, core: int, queue: Array, pockets: Array) -> None:
    """Spread out from the core, to the cells whose records are still all zero."""
    pockets[core].mouth = pockets[core].outside = NOWHERE
    queue[0] = core
    head, tail = 0, 1
    while head < tail:
        cell = queue[head]
        head += 1
        for beside in graph.neighbours[cell]:
            if _is_open_aisle(graph, beside) and not (
                pockets[beside].mouth or pockets[beside].depth
            ):
                pocket = pockets[beside]
                pockets[beside] = pockets[cell]
                if _hangs_from(visits, beside, cell) or _hangs_from(visits, cell, beside):
                    pocket.depth += 1
                    pocket.mouth, pocket.outside = beside, cell
                pocket.by_bridge = pocket.mouth == beside
                pockets[cell].by_bridge |= pocket.by_bridge
                queue[tail] = beside
                tail += 1


@inlined
def _hangs_from(visits: Array, cell: int, other: int) -> bool:
    return visits[cell].parent == other and visits[cell].low == visits[cell].number
