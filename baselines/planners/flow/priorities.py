"""Who goes first: robots that are stalled, then those leaving a dead end, then the nearest done."""

import numpy as np

from baselines.planners.flow.forecast import RESTS
from warehouse_env.compiled import Array, Record, inlined, kernel, signed
from warehouse_env.layout.grid import NOWHERE

PATIENCE = 100  # steps without getting nearer than ever, after which a robot is stalled
_CORE = 1 << 30
_STALLED, _LEAVING, _DRIVING, _RESTING = (rank << 32 for rank in range(1, 5))


def dead_end_heights(neighbours: Array) -> Array:
    """(cells,) Rises from the tip of each dead end to its mouth; and is greatest elsewhere."""
    ways = np.count_nonzero(neighbours[:, 1:] != NOWHERE, axis=1)
    heights = np.where(ways == 1, 0, _CORE)
    _peel(
        neighbours,
        ways,
        heights,
        np.resize(np.flatnonzero(ways == 1), len(ways)),
        int((ways == 1).sum()),
    )
    return heights


@kernel
def _peel(neighbours: Array, ways: Array, heights: Array, queue: Array, count: int) -> None:
    head = 0
    while head < count:
        for cell in neighbours[queue[head], 1:]:
            if cell != NOWHERE and heights[cell] == _CORE:
                ways[cell] -= 1
                if ways[cell] == 1:
                    heights[cell] = heights[queue[head]] + 1
                    queue[count] = cell
                    count += 1
        head += 1


@inlined
def priority(
    intent: Record, cell: int, to_go: Array, moves: Array, heights: Array, stalled: int
) -> int:
    """Lower goes first."""
    if cell == intent.goal and intent.dwell == RESTS:
        return _RESTING
    if stalled > PATIENCE:
        return _STALLED - stalled
    if heights[cell] != _CORE:
        for beside in moves[cell]:
            if (
                beside != NOWHERE
                and heights[beside] > heights[cell]
                and to_go[beside] < to_go[cell]
            ):
                return _LEAVING + heights[cell]
    return _DRIVING + signed(to_go[cell])
