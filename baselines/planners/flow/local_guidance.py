"""Local guidance (Arita and Okumura): where each robot means to be over the next few steps.

Intentions may clash: a clash has a price, and PIBT resolves those that remain. So unlike the
reservation table this needs no owners, only counts, and a cell's whole future is one cache line.
"""

from typing import NamedTuple

import numpy as np

from baselines.planners.flow.guidance_graph import STEP
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.support.jit import Array, inlined, records, unsigned

_FIRST_CLASH_COST, _CLASH_COST, _CLASH_DECAY = 16 * STEP, 8 * STEP, 0.87
# One count packs the robots on a cell, above it those that arrive by each of the four moves.
_HERE_BITS, _MOVE_BITS = 8, 6

INTENT = records(
    until=np.int64,  # the last step of its path
    searched=np.int64,  # the step of its last search
    planned=np.int64,  # the last step at which it was an agent
    goal=np.int32,
    delay=np.int32,  # steps from now until it is free to choose
    dwell=np.int32,  # steps that it will stand on its goal
)
WAYPOINT = records(cell=np.int32, action=np.int32)


class LocalGuidance(NamedTuple):
    window: int
    counts: Array  # (cells, slots) a ring by step
    paths: Array  # (robots, slots) WAYPOINT, likewise
    intents: Array  # (robots,) INTENT
    clash_costs: Array  # (window + 1,) by steps ahead; a far clash may yet go away
    clock: Array  # (1,)
    headway: Array  # (1,) the cost of a close crossing, which waits for a report


def new_local_guidance(cells: int, robots: int, window: int) -> LocalGuidance:
    slots = 1 << (window + 1).bit_length()
    intents = np.zeros(robots, INTENT)
    intents["until"] = intents["goal"] = NOWHERE
    clash_costs = (_CLASH_COST * _CLASH_DECAY ** np.arange(-1.0, window)).astype(np.int64) + 1
    clash_costs[1:2] = _FIRST_CLASH_COST
    counts, paths = np.zeros((cells, slots), np.int32), np.zeros((robots, slots), WAYPOINT)
    return LocalGuidance(window, counts, paths, intents, clash_costs, *np.zeros((2, 1), np.int64))


@inlined
def slot(local: LocalGuidance, step: int) -> int:
    return int(step & (local.counts.shape[1] - 1))


@inlined
def cell_at(local: LocalGuidance, robot: int, step: int) -> int:
    return local.paths[robot, slot(local, step)].cell


@inlined
def tally(local: LocalGuidance, robot: int, step: int, change: int) -> None:
    waypoint = local.paths[robot, slot(local, step)]
    arrival = (waypoint.action > 0) << (_HERE_BITS - _MOVE_BITS + _MOVE_BITS * waypoint.action)
    local.counts[unsigned(waypoint.cell), slot(local, step)] += change * (1 + arrival)


@inlined
def intend(local: LocalGuidance, robot: int, step: int, cell: int, action: int) -> None:
    waypoint = local.paths[robot, slot(local, step)]
    waypoint.cell = cell
    waypoint.action = action
    tally(local, robot, step, 1)
    local.intents[robot].until = max(local.intents[robot].until, step)


@inlined
def drop_path(local: LocalGuidance, robot: int, now: int) -> None:
    for step in range(now + 1, local.intents[robot].until + 1):
        tally(local, robot, step, -1)
    local.intents[robot].until = now


@inlined
def clashes(local: LocalGuidance, source: int, cell: int, action: int, step: int) -> int:
    """The robots that a move meets: on its cell, or coming the other way."""
    here = local.counts[unsigned(cell), slot(local, step)] & ((1 << _HERE_BITS) - 1)
    arrivals = local.counts[unsigned(source), slot(local, step)]
    opposing = arrivals >> (_HERE_BITS - _MOVE_BITS + _MOVE_BITS * OPPOSITE[action])
    return here + (action > 0) * (opposing & ((1 << _MOVE_BITS) - 1))


@inlined
def crossings(local: LocalGuidance, cell: int, action: int, step: int) -> int:
    """The robots that come to a move's cell by another way, just before it or just after."""
    count = 0
    for near in (step - 1, step + 1):
        packed = local.counts[unsigned(cell), slot(local, near)]
        alike = packed >> (_HERE_BITS - _MOVE_BITS + _MOVE_BITS * action)
        count += (packed & ((1 << _HERE_BITS) - 1)) - (alike & ((1 << _MOVE_BITS) - 1))
    return count


@inlined
def path_clashes(local: LocalGuidance, robot: int, now: int) -> bool:
    for step in range(now + 1 + local.intents[robot].delay, local.intents[robot].until + 1):
        waypoint = local.paths[robot, slot(local, step)]
        source = cell_at(local, robot, step - 1)
        if clashes(local, source, waypoint.cell, waypoint.action, step) > 1:  # itself, and more
            return True
    return False
