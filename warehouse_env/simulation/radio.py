"""The messages between the coordinator and the robots."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, choose, inlined, records, unsigned

NO_ORDER = -1


class Job(IntEnum):
    IDLE = 0  # no order; the goal is the robot's home
    PICKUP = 1
    DROPOFF = 2
    GOAL = 3  # the goals and one-shot tasks


class Signal(IntEnum):
    SILENCE = 0
    HEARD = 1
    TAKEN_AWAY = 2  # the operator's word, which is never lost


COMMAND = records(
    order=np.int64,
    ticket=np.int32,  # changes whenever the job does
    goal=np.int32,
    anchor=np.int32,  # the robot's count of moves where the route starts
    length=np.int8,  # moves in the route
    job=np.int8,
)
REPORT = records(
    load=np.int64,  # the order on board
    delivered=np.int64,  # the last order handed over
    cell=np.int32,
    moves=np.int32,
    finished_ticket=np.int32,
    service_left=np.int32,
    # What is left of the live route. It says what the command's number would, with less to keep.
    ahead=np.int8,
    signal=np.int8,
    halted=np.bool_,  # it will stand in the next step, after a safety stop
)


class Radio(NamedTuple):
    commands: Array  # (robots,) COMMAND
    routes: Array  # (robots, route_length + 1) the anchor cell, then each move's cell
    reports: Array  # (robots,) REPORT
    routes_ahead: Array  # (robots, route_length)
    broadcasts: Array  # (robots, message_size) to other robots, in the last step; NaN for none


def new_radio(robots: int, route_length: int, message_size: int) -> Radio:
    return Radio(
        np.zeros(robots, COMMAND),
        np.zeros((robots, route_length + 1), np.int32),
        np.zeros(robots, REPORT),
        np.zeros((robots, route_length), np.int32),
        np.full((robots, message_size), np.nan, np.float32),
    )


@inlined
def next_on_route(routes: Array, robot: int, length: int, made: int, cell: int) -> int:
    """The next cell after some moves from the anchor; none if the robot is off the route."""
    place = unsigned(min(max(made, 0), routes.shape[1] - 2))  # so that no branch is needed
    on_route = (made == place) & (made < length) & (routes[robot, place] == cell)
    return choose(on_route, routes[robot, unsigned(place + 1)], NOWHERE)
