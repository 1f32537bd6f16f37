"""The wait-for graph: a blocked robot points at the robot in the cell that it wanted."""

from warehouse_env.layout.grid import NOBODY
from warehouse_env.simulation.floor.state import Floor, Outcome
from warehouse_env.simulation.monitor.state import (
    DEADLOCK_STEPS,
    Monitor,
    Trouble,
    has_room,
    involve,
    report,
)
from warehouse_env.support.jit import choose, inlined, routine


@routine
def find_deadlocks(monitor: Monitor, floor: Floor, step: int) -> None:
    """Each robot has one pointer at most, so one pass finds every cycle."""
    count = 0
    for number in range(len(floor.robots)):
        monitor.waiting[count] = number
        count += _point(monitor, floor, number, step)
    before = monitor.totals[0].walks
    for number in monitor.waiting[:count]:
        if monitor.robots[number].walk <= before:
            _follow_chain(monitor, number, before)
    for number in monitor.waiting[:count]:
        if monitor.robots[number].cycle == number:
            _judge_cycle(monitor, floor, number, step)


@inlined
def _point(monitor: Monitor, floor: Floor, number: int, step: int) -> bool:
    """Returns whether the robot waits for another."""
    robot, watch = floor.robots[number], monitor.robots[number]
    ahead = choose(robot.wanted == robot.cell, NOBODY, floor.occupant[max(robot.wanted, 0)])
    if robot.outcome == Outcome.MISSED and watch.waits_for != NOBODY:
        # A missed step or a lost command does not break a deadlock.
        moved = floor.robots[watch.waits_for].outcome == Outcome.MOVED
        ahead = NOBODY if moved else watch.waits_for
    if has_room(monitor, Trouble.SAFETY_STOP) and robot.outcome == Outcome.STOPPED:
        report(monitor, Trouble.SAFETY_STOP, step, number, robot.wanted)
    watch.waited = watch.waited * (ahead == watch.waits_for) + 1
    watch.waits_for = ahead
    watch.cycle = NOBODY
    return ahead != NOBODY


@inlined
def _follow_chain(monitor: Monitor, start: int, before: int) -> None:
    """Label a chain with the cycle that it runs into. One that ends at a free robot is a queue."""
    robots = monitor.robots
    monitor.totals[0].walks += 1
    walk = monitor.totals[0].walks
    end = start
    while robots[end].waits_for != NOBODY and robots[end].walk <= before:
        robots[end].walk = walk
        end = robots[end].waits_for
    cycle = end if robots[end].walk == walk else robots[end].cycle
    member = start
    while cycle != NOBODY and robots[member].cycle == NOBODY:
        robots[member].cycle = cycle
        member = robots[member].waits_for


@inlined
def _judge_cycle(monitor: Monitor, floor: Floor, first: int, step: int) -> None:
    age = monitor.robots[first].waited
    member = monitor.robots[first].waits_for
    while member != first:
        age = min(age, monitor.robots[member].waited)
        member = monitor.robots[member].waits_for
    monitor.totals[0].wait_cycles += age == 1
    if age == DEADLOCK_STEPS:
        _report_deadlock(monitor, floor, first, step)


@routine
def _report_deadlock(monitor: Monitor, floor: Floor, first: int, step: int) -> None:
    member = first
    monitor.troubles[Trouble.DEADLOCK.value].incidents += 1
    while monitor.robots[member].cycle == first:
        involve(monitor, Trouble.DEADLOCK, step, member, floor.robots[member].cell, False)
        monitor.robots[member].cycle = NOBODY
        member = monitor.robots[member].waits_for
    if has_room(monitor, Trouble.DEADLOCK):
        for number in range(len(floor.robots)):
            if monitor.robots[number].cycle == first:
                involve(monitor, Trouble.DEADLOCK, step, number, floor.robots[number].cell, True)
