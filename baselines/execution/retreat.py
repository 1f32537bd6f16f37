"""Taking released moves back."""

from baselines.execution.adg import Adg, forget_visits, node, note_last_visits
from baselines.execution.rules import ExecutionRules
from warehouse_env import Lease
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, inlined, routine

# Most robots declared dead are only silent, and are heard again within these further steps.
_DOUBT_STEPS = 5


@routine
def drop_failed_moves(adg: Adg, robots: Array) -> None:
    """Without routes: a silent robot cannot have followed one that is known not to have left."""
    dropped = True
    while dropped:
        dropped = False
        for robot in range(len(robots)):
            cursor = adg.cursors[robot]
            if cursor.released > cursor.done:
                if adg.marks[node(adg, robot, cursor.released).cell] == NOBODY:
                    continue
                cursor.released = cursor.done
            cell = node(adg, robot, cursor.done).cell
            if cell != NOWHERE and adg.marks[cell] == NOBODY:
                adg.marks[cell] = robot
                dropped = True
    for robot in range(len(robots)):
        _mark_committed(adg, robot, NOBODY)


@routine
def retreat_from_dead(adg: Adg, rules: ExecutionRules, robots: Array) -> None:
    """Routes: unwind the queue behind a dead robot from its tail.

    A robot's route is taken back only once nobody is released into its cells after it.
    """
    spreading = False
    for robot in range(len(robots)):
        if robots[robot].age > rules.lease_steps + _DOUBT_STEPS:
            _mark_committed(adg, robot, robot)
            spreading = True
    if not spreading:
        return
    note_last_visits(adg)
    for cursor in adg.cursors:
        cursor.stranded = False
    while spreading:
        spreading = False
        for robot in range(len(robots)):
            cursor = adg.cursors[robot]
            could_be = not cursor.stranded and robots[robot].lease == Lease.LIVE
            if could_be and _runs_into_mark(adg, robot):
                _mark_committed(adg, robot, robot)
                cursor.stranded = spreading = True
                cursor.retreating |= _is_tail(adg, robot)
    forget_visits(adg)
    for robot in range(len(robots)):
        _mark_committed(adg, robot, NOBODY)


@inlined
def _mark_committed(adg: Adg, robot: int, mark: int) -> None:
    for number in range(adg.cursors[robot].done, adg.cursors[robot].released + 1):
        cell = node(adg, robot, number).cell
        if cell != NOWHERE:
            adg.marks[cell] = mark


@inlined
def _runs_into_mark(adg: Adg, robot: int) -> bool:
    found = False
    for number in range(adg.cursors[robot].done + 1, adg.cursors[robot].released + 1):
        found |= adg.marks[node(adg, robot, number).cell] != NOBODY
    return found


@inlined
def _is_tail(adg: Adg, robot: int) -> bool:
    tail = True
    for number in range(adg.cursors[robot].done, adg.cursors[robot].released + 1):
        tail &= adg.visits[node(adg, robot, number).cell].robot == robot
    return tail
