"""Who goes first: those stalled or in deep dead ends, then any leaving one, then the nearest."""

import numpy as np

from baselines.search.pibt.state import PibtState
from baselines.search.query import Query
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, inlined, kernel, records, routine, signed

PATIENCE = 100  # steps without getting nearer than ever, after which a robot is stalled
_CORE = 1 << 30
_DEEP = 5  # two robots in a longer dead end cannot see their way past each other within a window
DEAD_END = records(
    height=np.int32,  # rises from the tip to the mouth, and is _CORE elsewhere
    ways=np.int8,
    deep=np.bool_,  # in a deep dead end, or at its mouth
)
_STALLED, _LEAVING, _DRIVING, _RESTING = (rank << 32 for rank in range(1, 5))


def dead_ends(neighbours: Array) -> Array:
    """(cells,) DEAD_END. A tree of cells that hangs from the rest of the floor is a dead end."""
    cells = np.zeros(len(neighbours), DEAD_END)
    cells["ways"] = np.count_nonzero(neighbours[:, 1:] != NOWHERE, axis=1)
    cells["height"] = np.where(cells["ways"] == 1, 0, _CORE)
    (tips,) = np.nonzero(cells["ways"] == 1)
    _peel(neighbours, cells, np.resize(tips, len(cells)), len(tips))
    return cells


@kernel
def _peel(neighbours: Array, cells: Array, queue: Array, count: int) -> None:
    head = 0
    while head < count:
        for cell in neighbours[queue[head], 1:]:
            if cell != NOWHERE and cells[cell].height == _CORE:
                cells[cell].ways -= 1
                if cells[cell].ways == 1:
                    cells[cell].height = cells[queue[head]].height + 1
                    queue[count] = cell
                    count += 1
        head += 1
    for place in range(count - 1, -1, -1):  # from the mouths back to the tips
        if cells[queue[place]].deep or cells[queue[place]].height >= _DEEP:
            for cell in neighbours[queue[place]]:
                if cell != NOWHERE:
                    cells[cell].deep = True


@inlined
def priority(
    resting: bool, cell: int, to_go: Array, moves: Array, ends: Array, query: Query, agent: int
) -> int:
    """Lower goes first."""
    if resting:
        return _RESTING
    if query.stalled[agent] > PATIENCE or ends[cell].deep:
        return _STALLED - signed(query.waited[agent])
    if ends[cell].height != _CORE:
        for beside in moves[cell]:
            if (
                beside != NOWHERE
                and ends[beside].height > ends[cell].height
                and to_go[beside] < to_go[cell]
            ):
                return _LEAVING + signed(ends[cell].height)
    return _DRIVING + signed(to_go[cell])


@routine
def reorder(state: PibtState, order: Array, spare: Array) -> bool:
    """Agents on their goals go to the back, so the longest away lead. Returns whether all are."""
    away = arrived = 0
    for number in order:
        if state.agents[number].cell == state.agents[number].goal:
            spare[arrived] = number
            arrived += 1
        else:
            order[away] = number
            away += 1
    for position in range(arrived):
        order[away + position] = spare[position]
    return away == 0
