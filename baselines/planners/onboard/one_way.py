"""One-way streets: lanes in which every edge that lies on a cycle has a single direction.

Robots then never meet head on outside a pocket. Every cell can still be reached from every other,
so a vacant cell always has a robot that may enter it.
"""

import numpy as np

from warehouse_env import Action, Layout
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.support.jit import Array, kernel, routine

WRONG_WAY = 255  # the cost of a move against a street: the most that a table takes
_SHRINK = 4  # divides the other costs, so that even a long way round is cheaper than that
_DEAREST = 16
_BACK = np.array(OPPOSITE)


def one_way_streets(layout: Layout, lanes: Array) -> Array:
    """(cells, 5) costs. Each edge follows the `lanes` if it can, the most decided edges first."""
    ways = np.where(
        layout.is_bay[:, None] | layout.is_bay[layout.neighbours], NOWHERE, layout.neighbours
    )
    cells, which = np.nonzero(ways[:, [Action.DOWN, Action.RIGHT]] != NOWHERE)
    actions = np.array([Action.DOWN, Action.RIGHT])[which]
    targets = ways[cells, actions]
    # Where the lanes do not care, streets alternate, as in Manhattan.
    street = np.where(actions == Action.DOWN, cells % layout.width, cells // layout.width)
    leaning = (
        np.log(lanes[targets, _BACK[actions]] / lanes[cells, actions]) + (street % 2 - 0.5) / 100
    )
    edges = np.where(leaning > 0, [cells, actions], [targets, _BACK[actions]]).T
    costs = np.minimum(lanes // _SHRINK, _DEAREST)
    scratch = np.zeros((2, layout.size), np.int64)
    _orient(edges[np.argsort(-abs(leaning), kind="stable")], ways, costs, scratch[0], scratch[1])
    return costs


@kernel
def _orient(edges: Array, ways: Array, costs: Array, queue: Array, marks: Array) -> None:
    """Any edge but a bridge can lose one of its directions (Boesch and Tindell, 1980)."""
    for turn in range(2 * len(edges)):
        cell, action = edges[turn // 2]
        target, back = ways[cell, action], OPPOSITE[action]
        if turn % 2:  # the wanted direction would have cut the map, or has been settled
            cell, action, target, back = target, back, cell, action
        if target == NOWHERE or ways[target, back] == NOWHERE or ways[cell, action] == NOWHERE:
            continue
        ways[target, back] = NOWHERE
        if _leads_to(ways, target, cell, queue, marks, turn + 1):
            costs[cell, action] = min(costs[cell, action], costs[target, back])
            costs[target, back] = WRONG_WAY
        else:
            ways[target, back] = cell


@routine
def _leads_to(ways: Array, start: int, end: int, queue: Array, marks: Array, mark: int) -> bool:
    queue[0], marks[start] = start, mark
    head, tail = 0, 1
    while head < tail and marks[end] != mark:
        for cell in ways[queue[head], 1:]:
            if cell != NOWHERE and marks[cell] != mark:
                queue[tail], marks[cell] = cell, mark
                tail += 1
        head += 1
    return marks[end] == mark
