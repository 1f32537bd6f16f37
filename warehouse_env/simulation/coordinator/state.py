"""What the coordinator knows: from commands sent and reports heard, never from the floor."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.simulation.radio import NO_ORDER
from warehouse_env.support.jit import Array, records


class Lease(IntEnum):
    LIVE = 0
    DEAD = 1  # declared so after a long silence, perhaps wrongly
    TAKEN_AWAY = 2


KNOWN = records(
    order=np.int64,  # that it holds
    ticket_order=np.int64,  # that it was last told of; a robot declared dead may still work on it
    delivered=np.int64,
    cell=np.int32,
    moves=np.int32,
    age=np.int32,  # steps since its last report
    goal=np.int32,
    home=np.int32,
    ticket=np.int32,
    service_left=np.int32,
    reach_size=np.int16,
    job=np.int8,
    lease=np.int8,
    loaded=np.bool_,
    halted=np.bool_,  # it stands after a safety stop
    pending=np.int8,  # the last move sent since its report
    invalid=np.bool_,  # its last action held an invalid move
)
SUMMARY = records(
    widest_reach=np.int64,
    next_change=np.int64,
    closing=np.int64,  # cells
)


class Fleet(NamedTuple):
    robots: Array  # (robots,) KNOWN
    reach: Array  # (robots, most) cells, the reported one first; `reach_size` of them count
    upcoming: Array  # (robots, goals_revealed - 1)
    masks: Array  # (robots, 5)
    claims: Array  # (cells,) scratch, zero between uses
    summary: Array  # (1,) SUMMARY


class Closures(NamedTuple):
    changes: Array  # CHANGE
    state: Array  # (cells,) Access, from events alone
    barred: Array  # (cells,) robots declared dead whose reach holds the cell
    closure_of: Array  # (cells,)
    closing: Array  # the closing cells; `summary.closing` of them count
    held_at: Array  # (closures,) the last step at which a robot kept it from closing
    marks: Array  # (cells,) scratch
    queue: Array  # scratch


def new_fleet(cells: int, starts: Array, homes: Array, route_length: int, revealed: int) -> Fleet:
    robots = np.zeros(len(starts), KNOWN)
    robots["cell"] = starts
    robots["home"] = robots["goal"] = homes
    robots["order"] = robots["ticket_order"] = robots["delivered"] = NO_ORDER
    robots["ticket"] = robots["reach_size"] = 1
    # Every route that a robot may hold stays within `route_length` of its reported cell. One
    # column is spare, for `extend_reach` to write in.
    reach = np.empty((len(starts), 2 * route_length * (route_length + 1) + 2), np.int32)
    reach[:, 0] = starts
    summary = np.zeros(1, SUMMARY)
    summary["widest_reach"] = 1
    return Fleet(
        robots=robots,
        reach=reach,
        upcoming=np.full((len(starts), revealed - 1), NOWHERE, np.int32),
        masks=np.ones((len(starts), 5), np.int8),
        claims=np.zeros(cells, np.int32),
        summary=summary,
    )


def new_closures(cells: int, changes: Array) -> Closures:
    most = min(len(changes), cells)
    return Closures(
        changes=changes,
        state=np.zeros(cells, np.uint8),
        barred=np.zeros(cells, np.int32),
        closure_of=np.zeros(cells, np.int32),
        closing=np.zeros(most, np.int32),
        held_at=np.full(len(changes), -1, np.int32),
        marks=np.zeros(cells, np.bool_),
        queue=np.zeros(most, np.int32),
    )
