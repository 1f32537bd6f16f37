"""Taking released moves back."""

from baselines.execution.plans import Plans, Rules, forget_visits, note_last_visits, stay
from warehouse_env import Lease
from warehouse_env.compiled import Array, inlined, routine
from warehouse_env.layout.grid import NOBODY, NOWHERE

# Most robots declared dead are only silent, and are heard again within these further steps.
_DOUBT_STEPS = 5


@routine
def drop_failed_moves(plans: Plans, robots: Array) -> None:
    """One-step permits: a silent robot cannot have followed one that is known not to have left."""
    dropped = True
    while dropped:
        dropped = False
        for robot in range(len(robots)):
            track = plans.tracks[robot]
            if track.released > track.done:
                if plans.marks[stay(plans, robot, track.released).cell] == NOBODY:
                    continue
                track.released = track.done
            cell = stay(plans, robot, track.done).cell
            if cell != NOWHERE and plans.marks[cell] == NOBODY:
                plans.marks[cell] = robot
                dropped = True
    for robot in range(len(robots)):
        _mark_committed(plans, robot, NOBODY)


@routine
def retreat_from_dead(plans: Plans, rules: Rules, robots: Array) -> None:
    """Routes: unwind the queue behind a dead robot from its tail.

    A robot's route is taken back only once nobody is released into its cells after it.
    """
    spreading = False
    for robot in range(len(robots)):
        if robots[robot].age > rules.lease_steps + _DOUBT_STEPS:
            _mark_committed(plans, robot, robot)
            spreading = True
    if not spreading:
        return
    note_last_visits(plans)
    for track in plans.tracks:
        track.stranded = False
    while spreading:
        spreading = False
        for robot in range(len(robots)):
            track = plans.tracks[robot]
            could_be = not track.stranded and robots[robot].lease == Lease.LIVE
            if could_be and _runs_into_mark(plans, robot):
                _mark_committed(plans, robot, robot)
                track.stranded = spreading = True
                track.retreating |= _is_tail(plans, robot)
    forget_visits(plans)
    for robot in range(len(robots)):
        _mark_committed(plans, robot, NOBODY)


@inlined
def _mark_committed(plans: Plans, robot: int, mark: int) -> None:
    for number in range(plans.tracks[robot].done, plans.tracks[robot].released + 1):
        plans.marks[stay(plans, robot, number).cell] = mark


@inlined
def _runs_into_mark(plans: Plans, robot: int) -> bool:
    found = False
    for number in range(plans.tracks[robot].done + 1, plans.tracks[robot].released + 1):
        found |= plans.marks[stay(plans, robot, number).cell] != NOBODY
    return found


@inlined
def _is_tail(plans: Plans, robot: int) -> bool:
    tail = True
    for number in range(plans.tracks[robot].done, plans.tracks[robot].released + 1):
        tail &= plans.visits[stay(plans, robot, number).cell].robot == robot
    return tail
