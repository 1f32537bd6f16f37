"""The moves that are legal now, with some cells closed."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.compiled import Array, inlined, kernel, routine
from warehouse_env.layout.grid import NOWHERE, OPPOSITE, Layout

CHANGES_KEPT = 256


class Access(IntEnum):
    OPEN = 0
    CLOSING = 1  # draining: entered only from another closing cell
    CLOSED = 2


class Roads(NamedTuple):
    neighbours: Array  # (cells, 5) where each action leads with nothing closed, or NOWHERE
    is_bay: Array  # (cells,)
    access: Array  # (cells,) Access
    moves: Array  # (cells, 5) where each action leads now, or NOWHERE
    entries: Array  # (cells, 4) each side's neighbour if it may move here, else the cell itself
    changes: Array  # (CHANGES_KEPT,) ring of the cells whose access was last set
    version: Array  # (1,) changes so far


def new_roads(layout: Layout) -> Roads:
    neighbours, cells = layout.neighbours, np.arange(layout.size, dtype=np.int32)
    return Roads(
        neighbours=neighbours.copy(),
        is_bay=layout.is_bay.copy(),
        access=np.zeros(layout.size, np.uint8),
        moves=neighbours.copy(),
        entries=np.where(neighbours[:, 1:] == NOWHERE, cells[:, None], neighbours[:, 1:]),
        changes=np.zeros(CHANGES_KEPT, np.int32),
        version=np.zeros(1, np.int64),
    )


@kernel
def set_all_access(roads: Roads, access: Array) -> None:
    for cell in range(len(access)):
        if roads.access[cell] != access[cell]:
            set_access(roads, cell, access[cell])


@routine
def set_access(roads: Roads, cell: int, access: int) -> None:
    roads.access[cell] = access
    roads.changes[roads.version[0] % CHANGES_KEPT] = cell
    roads.version[0] += 1
    for action in range(1, 5):
        beside = roads.neighbours[cell, action]
        if beside != NOWHERE:
            _update_move(roads, cell, action, beside)
            _update_move(roads, beside, OPPOSITE[action], cell)


@inlined
def _update_move(roads: Roads, source: int, action: int, target: int) -> None:
    access = roads.access[target]
    draining = access == Access.CLOSING and roads.access[source] == Access.CLOSING
    legal = access == Access.OPEN or draining
    roads.moves[source, action] = target if legal else NOWHERE
    roads.entries[target, OPPOSITE[action] - 1] = source if legal else target


@inlined
def onward(roads: Roads, cell: int, action: int, goal: int) -> int:
    """Where a move leads under the endpoint rule: a path may end in a bay, never cross one."""
    target = roads.moves[cell, action]
    if target != NOWHERE and roads.is_bay[target] and target != goal and target != cell:
        return NOWHERE
    return target


@inlined
def action_between(neighbours: Array, cell: int, target: int) -> int:
    """The action that leads from a cell to its neighbour; waiting if none does."""
    for action in range(1, 5):
        if neighbours[cell, action] == target:
            return action
    return 0
