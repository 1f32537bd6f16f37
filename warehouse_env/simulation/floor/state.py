"""What is really so."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY
from warehouse_env.simulation.radio import NO_ORDER
from warehouse_env.simulation.rules import NEVER
from warehouse_env.support.jit import Array, records


class Health(IntEnum):
    ALIVE = 0
    DEAD = 1
    TAKEN_AWAY = 2


class Outcome(IntEnum):
    """What became of a robot's step."""

    WAITED = 0
    MOVED = 1
    YIELDED = 2  # behind a robot that was sent out of the cell and did not leave
    STOPPED = 3  # by robot safety
    MISSED = 4  # it was sent a move, and missed the step or the command
    SERVED = 5
    DOWN = 6  # dead, or taken away


ROBOT = records(
    order=np.int64,  # of its job
    load=np.int64,
    delivered=np.int64,  # the last order that it handed over
    operator_step=np.int64,  # when it is next taken away or brought back
    cell=np.int32,
    moves=np.int32,
    wanted=np.int32,  # the cell that it tried this step, else its own
    command_step=np.int32,  # when its last command came
    route_step=np.int32,  # when its last route came
    halted_until=np.int32,  # the last step for which a safety stop holds it
    anchor=np.int32,
    ticket=np.int32,
    finished_ticket=np.int32,
    goal=np.int32,
    service_left=np.int32,
    route_length=np.int8,
    job=np.int8,
    finished=np.int8,  # the job that it completed this step, else IDLE
    health=np.int8,
    outcome=np.int8,
)
TALLY = records(
    messages_lost=np.int64,
    deaths=np.int64,
    next_kill=np.int64,
    down=np.int64,  # robots that wait for the operator
)


class Floor(NamedTuple):
    robots: Array  # (robots,) ROBOT
    routes: Array  # (robots, route_length + 1) of the last command that each received
    occupant: Array  # (cells,)
    claimant: Array  # (cells,) scratch: who enters the cell this step
    movers: Array  # (robots,) scratch
    depots: Array  # where repaired robots return
    kills: Array  # KILL
    losses: Array  # (cells,) of messages; empty if the same everywhere
    tally: Array  # (1,) TALLY


def new_floor(
    cells: int, starts: Array, route_length: int, depots: Array, kills: Array, losses: Array
) -> Floor:
    robots = np.zeros(len(starts), ROBOT)
    robots["cell"] = robots["wanted"] = starts
    robots["order"] = robots["load"] = robots["delivered"] = NO_ORDER
    robots["operator_step"] = NEVER
    occupant = np.full(cells, NOBODY, np.int32)
    claimant = occupant.copy()
    occupant[starts] = np.arange(len(starts))
    routes = np.zeros((len(starts), route_length + 1), np.int32)
    movers = np.empty(len(starts), np.uint32)
    return Floor(
        robots, routes, occupant, claimant, movers, depots.copy(), kills, losses, np.zeros(1, TALLY)
    )
