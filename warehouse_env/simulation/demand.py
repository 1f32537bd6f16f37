"""Where goals and orders come from. This is the future, so no view holds any of it."""

import math
from typing import NamedTuple

import numpy as np

from warehouse_env.support.chance import uniform
from warehouse_env.support.jit import Array, Record, inlined, records

# For a pool, `turn` counts draws and `place` is the last one; for lists, tasks and stops.
GOAL_CURSOR = records(turn=np.int64, place=np.int64)
ORDER_CURSOR = records(drawn=np.int64, due=np.float64, scripted=np.int64)
_GAP, _PICKUP, _DROPOFF = range(3)


class Goals(NamedTuple):
    key: int
    cells: Array  # a pool, or the stops of all listed tasks
    task_offsets: Array  # (tasks + 1,) into `cells`; empty for a pool
    cursors: Array  # (robots,) GOAL_CURSOR


class Orders(NamedTuple):
    key: int
    pickups: Array
    dropoffs: Array
    scripted: Array  # SCRIPTED_ORDER
    cursor: Array  # (1,) ORDER_CURSOR


@inlined
def next_goal(goals: Goals, robot: int) -> int:
    cursor = goals.cursors[robot]
    if len(goals.task_offsets):
        return _next_listed(goals, robot, cursor)
    # Any cell but the last one drawn, which would be a goal for free.
    count = len(goals.cells)
    choices = count if cursor.turn == 0 else count - 1
    skip = 1 + int(uniform(goals.key, cursor.turn, robot) * choices)
    cursor.place = (cursor.place + skip) % count
    cursor.turn += 1
    return goals.cells[cursor.place]


@inlined
def _next_listed(goals: Goals, robot: int, cursor: Record) -> int:
    """Tasks are dealt round the fleet in file order, so no robot's pace shifts another's goals."""
    task = (cursor.turn * len(goals.cursors) + robot) % (len(goals.task_offsets) - 1)
    stop = goals.task_offsets[task] + cursor.place
    cursor.place += 1
    if stop + 1 == goals.task_offsets[task + 1]:
        cursor.turn += 1
        cursor.place = 0
    return goals.cells[stop]


@inlined
def next_order(orders: Orders, rate: float, step: int) -> tuple[int, int]:
    """The pickup and dropoff of an order that is due by this step, or (-1, -1)."""
    cursor = orders.cursor[0]
    if cursor.scripted < len(orders.scripted) and orders.scripted[cursor.scripted].step <= step:
        order = orders.scripted[cursor.scripted]
        cursor.scripted += 1
        return int(order.pickup), int(order.dropoff)
    # `due` runs in expected orders, so that a Poisson process has gaps of mean one.
    due = cursor.due - math.log1p(-uniform(orders.key, cursor.drawn, _GAP))
    if due >= rate * step:
        return -1, -1
    pickup = int(uniform(orders.key, cursor.drawn, _PICKUP) * len(orders.pickups))
    dropoff = int(uniform(orders.key, cursor.drawn, _DROPOFF) * len(orders.dropoffs))
    cursor.drawn += 1
    cursor.due = due
    return int(orders.pickups[pickup]), int(orders.dropoffs[dropoff])
