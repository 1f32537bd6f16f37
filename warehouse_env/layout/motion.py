"""The motion graph: the moves that are legal now, with some cells closed."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOWHERE, OPPOSITE, Layout
from warehouse_env.support.jit import Array, inlined, kernel, routine

CHANGES_KEPT = 256


class Access(IntEnum):
    OPEN = 0
    CLOSING = 1  # draining: entered only from another closing cell
    CLOSED = 2


class MotionGraph(NamedTuple):
    neighbours: Array  # (cells, 5) where each action leads with nothing closed, or NOWHERE
    is_bay: Array  # (cells,)
    access: Array  # (cells,) Access
    moves: Array  # (cells, 5) where each action leads now, or NOWHERE
    entries: Array  # (cells, 4) each side's neighbour if it may move here, else the cell itself
    changes: Array  # (CHANGES_KEPT,) ring of the cells whose access was last set
    version: Array  # (1,) changes so far


def new_motion_graph(layout: Layout) -> MotionGraph:
    neighbours, cells = layout.neighbours, np.arange(layout.size, dtype=np.int32)
    return MotionGraph(
        neighbours=neighbours.copy(),
        is_bay=layout.is_bay.copy(),
        access=np.zeros(layout.size, np.uint8),
        moves=neighbours.copy(),
        entries=np.where(neighbours[:, 1:] == NOWHERE, cells[:, None], neighbours[:, 1:]),
        changes=np.zeros(CHANGES_KEPT, np.int32),
        version=np.zeros(1, np.int64),
    )


@kernel
def set_all_access(graph: MotionGraph, access: Array) -> None:
    for cell in range(len(access)):
        if graph.access[cell] != access[cell]:
            set_access(graph, cell, access[cell])


@routine
def set_access(graph: MotionGraph, cell: int, access: int) -> None:
    graph.access[cell] = access
    graph.changes[graph.version[0] % CHANGES_KEPT] = cell
    graph.version[0] += 1
    for action in range(1, 5):
        beside = graph.neighbours[cell, action]
        if beside != NOWHERE:
            _update_move(graph, cell, action, beside)
            _update_move(graph, beside, OPPOSITE[action], cell)


@inlined
def _update_move(graph: MotionGraph, source: int, action: int, target: int) -> None:
    access = graph.access[target]
    draining = access == Access.CLOSING and graph.access[source] == Access.CLOSING
    legal = access == Access.OPEN or draining
    graph.moves[source, action] = target if legal else NOWHERE
    graph.entries[target, OPPOSITE[action] - 1] = source if legal else target


@inlined
def onward(graph: MotionGraph, cell: int, action: int, goal: int) -> int:
    """Where a move leads under the endpoint rule: a path may end in a bay, never cross one."""
    target = graph.moves[cell, action]
    if target != NOWHERE and graph.is_bay[target] and target != goal and target != cell:
        return NOWHERE
    return target


@inlined
def action_between(neighbours: Array, cell: int, target: int) -> int:
    """The action that leads from a cell to its neighbour; waiting if none does."""
    for action in range(1, 5):
        if neighbours[cell, action] == target:
            return action
    return 0
