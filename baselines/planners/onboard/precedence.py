"""Who may enter a vacant cell: one of the robots beside it, by a lottery that each can work out.

All that the lottery needs is common knowledge: the step, the lanes, and who stands on and beside
the cell, now and a step ago. Each of them has seen that, so no two think that they have won.
"""

import math

from baselines.planners.onboard.senses import SHIFTS
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, inlined, routine

EVERY_SIDE = 0b11110
NOW, BEFORE = 1, 2  # bits of a sighting: a robot is on that cell, or was a step ago
_TURNING_BACK = 0.01  # the chance that a robot wants the cell that it has just left


@routine
def winner(lanes: Distances, seen: Array, cell: int, place: int, step: int, sides: int) -> int:
    """The side of a cell, as an action, whose robot may enter it; or 0.

    `place` is the cell's among the sightings. Only robots on the `sides`, a bit each, take part.
    """
    best, least = 0, math.inf
    for side in range(1, 5):
        beside, sighting = lanes.graph.neighbours[cell, side], seen[place + SHIFTS[side]]
        if beside != NOWHERE and (sides >> side) & 1 and sighting & NOW:
            chance = _chance_of_move(lanes, beside, OPPOSITE[side])
            if not sighting & BEFORE and seen[place] & (NOW | BEFORE) == BEFORE:
                chance *= _TURNING_BACK
            ticket = -math.log((scramble(cell, 4 * step + side) + 1) * 2.0**-53) / chance
            best, least = (side, ticket) if ticket < least else (best, least)
    return best


@inlined
def _chance_of_move(lanes: Distances, cell: int, action: int) -> float:
    """A guess at whether a robot there wants this move, so that few wins are wasted."""
    total = 0.0
    for other in range(1, 5):
        if lanes.graph.neighbours[cell, other] != NOWHERE:
            total += (lanes.costs[cell, action] / lanes.costs[cell, other]) ** 4
    return 1 / total
