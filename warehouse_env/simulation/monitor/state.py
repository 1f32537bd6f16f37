"""What the monitor remembers."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY
from warehouse_env.simulation.floor.state import Outcome
from warehouse_env.support.jit import Array, inlined, records

DEADLOCK_STEPS = 10
STALL_STEPS = 30
STARVATION_FACTOR = 10  # times the steps that a trip needs, plus those of the mean trip
_GOAL_MARKS = 1024
LOG_ROWS = 1024  # of each kind; the metrics go on counting


class Trouble(IntEnum):
    VIOLATION = 0
    DEADLOCK = 1
    STALL = 2
    SAFETY_STOP = 3


WATCH = records(
    walk=np.int64,  # the last walk of the wait-for graph that passed it
    cell=np.int32,  # at the end of the last step
    ticket=np.int32,
    trip_start=np.int32,
    behind=np.int32,  # its distance to the goal, less its best so far
    need=np.int32,  # the steps of the shortest way, when its trip began
    spent=np.int32,  # steps of this trip with a way to the goal, but for service
    most_overdue=np.int32,  # the most that `spent` has been above STARVATION_FACTOR x `need`
    overdue_step=np.int32,  # when that was
    overdue_cell=np.int32,
    progress_step=np.int32,
    away_step=np.int32,  # the last step that it ended off its goal
    gain=np.int32,  # steps nearer the goal, this step
    waits_for=np.int32,
    waited=np.int32,  # steps in a row, for that robot
    cycle=np.int32,  # a robot of the cycle that its chain runs into
    earned=np.int8,  # the Job that counted this step, else IDLE
    working=np.bool_,
)
TRACE = records(
    visits=np.int64,
    jams=np.int64,  # robot-steps that robots with work stood still here
    held_step=np.int32,
    left_step=np.int32,
    left_for=np.int32,
)
RECEIPT = records(created=np.int32, picked=np.bool_, delivered=np.bool_)
BACKLOG = records(orders=np.int64, arrivals=np.int64)  # the sum of the steps at which they came
UNPICKED, UNDELIVERED = range(2)
ENTRY = records(number=np.int64, step=np.int32, robot=np.int32, cell=np.int32, behind=np.bool_)
COUNT = records(incidents=np.int64, logged=np.int64)
TOTALS = records(
    trajectory=np.uint64,
    walks=np.int64,
    moving_step=np.int64,  # the last with progress, or with no reachable goal
    off_goal=np.int64,
    idle=np.int64,
    invalid_moves=np.int64,
    wait_cycles=np.int64,
    false_deaths=np.int64,
    duplicates=np.int64,
    goals=np.int64,
    delivered=np.int64,
    # The rest leave out the warm-up.
    rated_goals=np.int64,
    rated_delivered=np.int64,
    rated_pickups=np.int64,
    pickup_wait=np.int64,
    order_wait=np.int64,
    longest_order_wait=np.int64,
    trip_steps=np.int64,
    longest_trip=np.int64,
    mark_bits=np.int64,  # `goal_marks` are 2 ** mark_bits steps apart
)
# Waits are counted exactly up to here, and then in buckets 0.3% wide.
EXACT_WAITS, BUCKETS_PER_DOUBLING = 4096, 256


class Monitor(NamedTuple):
    robots: Array  # (robots,) WATCH
    cells: Array  # (cells,) TRACE
    receipts: Array  # RECEIPT, row for row beside the order book
    backlogs: Array  # (2,) BACKLOG
    waits: Array  # histogram of steps from an order's arrival to its delivery
    goal_marks: Array  # goals so far, at even intervals from the end of the warm-up
    outcomes: Array  # robot-steps of each Outcome
    log: Array  # (kinds of Trouble, LOG_ROWS) ENTRY
    troubles: Array  # (kinds of Trouble,) COUNT
    waiting: Array  # (robots,) scratch
    totals: Array  # (1,) TOTALS


def new_monitor(cells: int, starts: Array, order_capacity: int, has_orders: bool) -> Monitor:
    robots = np.zeros(len(starts), WATCH)
    robots["cell"] = starts
    robots["waits_for"] = NOBODY
    robots["away_step"] = -1
    return Monitor(
        robots=robots,
        cells=np.zeros(cells, TRACE),
        receipts=np.zeros(order_capacity, RECEIPT),
        backlogs=np.zeros(2, BACKLOG),
        waits=np.zeros((EXACT_WAITS + 20 * BUCKETS_PER_DOUBLING) * has_orders, np.int64),
        goal_marks=np.zeros(_GOAL_MARKS, np.int64),
        outcomes=np.zeros(len(Outcome), np.int64),
        log=np.empty((len(Trouble), LOG_ROWS), ENTRY),
        troubles=np.zeros(len(Trouble), COUNT),
        waiting=np.empty(len(starts), np.int64),
        totals=np.zeros(1, TOTALS),
    )


@inlined
def has_room(monitor: Monitor, trouble: Trouble) -> bool:
    return monitor.troubles[trouble.value].logged < LOG_ROWS


@inlined
def report(monitor: Monitor, trouble: Trouble, step: int, robot: int, cell: int) -> None:
    """Count a new incident, and log its first robot."""
    monitor.troubles[trouble.value].incidents += 1
    involve(monitor, trouble, step, robot, cell, False)


@inlined
def involve(
    monitor: Monitor, trouble: Trouble, step: int, robot: int, cell: int, behind: bool
) -> None:
    """Log another robot under the latest incident."""
    if has_room(monitor, trouble):
        entry = monitor.log[trouble.value, monitor.troubles[trouble.value].logged]
        entry.number = monitor.troubles[trouble.value].incidents
        entry.step = step
        entry.robot = robot
        entry.cell = cell
        entry.behind = behind
        monitor.troubles[trouble.value].logged += 1
