"""Tiny floors that each show one rule at work. The descriptions say which policies to compare."""

from typing import Any


def _one_shot(floor: str, *trips: tuple[list[int], list[int]], **more: Any) -> dict[str, Any]:
    starts, goals = zip(*trips, strict=True)
    places = {"start_cells": starts, "goal_cells": goals, "robots": len(trips)}
    return {"map": floor, "task": "one_shot", "max_cycles": 80} | places | more


def _orders(floor: str, robots: int, *orders: list[list[int]], **more: Any) -> dict[str, Any]:
    events = [{"step": 0, "order": order} for order in orders]
    return {
        "map": floor,
        "robots": robots,
        "order_rate": 0,
        "events": events,
        "max_cycles": 120,
    } | more


_TWO_PICKUPS = """
P#P###D
.......
.......
RR#####
"""
_NEAR_AND_FAR = """
P########PD
...........
#########R#
"""
_RING = """
###P######
.........#
.#######.D
.........#
#RRR######
"""
_SHORT_CUT = """
P.......D
##R####.#
#.......#
##R######
"""
_CROSS = """
##.##
##.##
.....
##.##
##.##
"""
_POCKET = """
...
#.#
#.#
"""
_SIDE_CELL = """
.........
####.####
"""
_SIDING = """
.............
####.########
"""
_BAY = """
#R#
...
"""
_LOOP = """
.........
.#######.
.........
"""

SCENES: dict[str, tuple[str, dict[str, Any]]] = {
    "two_orders": (
        "The nearest allocator walks 9 steps to the pickups, and hungarian 5",
        _orders(_TWO_PICKUPS, 2, [[0, 2], [0, 6]], [[0, 0], [0, 6]], start_cells=[[1, 0], [1, 5]]),
    ),
    "backlog": (
        "The oldest order waits longer under hungarian than under nearest",
        _orders(_NEAR_AND_FAR, 1, [[0, 0], [0, 10]], *[[[0, 9], [0, 10]]] * 3),
    ),
    "queues_off": (
        "astar delivers both orders; astar(station_turns=False) locks the station for good",
        _orders(_RING, 2, *[[[0, 3], [2, 9]]] * 2),
    ),
    "going_home": (
        "astar goes round a parked robot; astar(endpoint_rule=False) drives into it",
        _orders(_SHORT_CUT, 2, start_cells=[[1, 2], [0, 2]], max_cycles=30),
    ),
    "crossing": (
        "Under whca one robot waits once, and arrives one step late",
        _one_shot(_CROSS, ([2, 0], [2, 4]), ([0, 2], [4, 2])),
    ),
    "restart": (
        "prioritized must start again, with the robot in the pocket first",
        _one_shot(_POCKET, ([0, 1], [2, 1]), ([2, 1], [0, 0])),
    ),
    "head_on": (
        "prioritized(fallback=False) fails in both orders; pibt(dead_ends=bays) passes by luck",
        _one_shot(_SIDE_CELL, ([0, 1], [0, 7]), ([0, 7], [0, 1])),
    ),
    "siding": (
        "ecbs finds the siding in fewer splits than cbs",
        _one_shot(_SIDING, ([0, 0], [0, 10]), ([0, 10], [0, 0])),
    ),
    "dead_end": (
        "pibt backs off; with dead_ends=off and fallback=False both robots wait for ever",
        _one_shot(_BAY, ([1, 1], [0, 1]), ([0, 1], [1, 0])),
    ),
    "gridlock": (
        "astar's robots meet nose to nose in a one-cell aisle, and a third queues behind",
        _one_shot(_LOOP, ([0, 1], [0, 8]), ([0, 6], [0, 0]), ([0, 0], [0, 7])),
    ),
    "breaks_early": (
        "A closure gives one of astar's two robots a new path before their cycle is a deadlock",
        _one_shot(
            _LOOP, ([0, 1], [1, 8]), ([0, 6], [0, 0]), events=[{"step": 6, "block_cells": [[0, 7]]}]
        ),
    ),
}
