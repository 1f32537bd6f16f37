"""Which robot does what, as reports come in, leases lapse and robots rejoin."""

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.simulation.coordinator.book import (
    Book,
    close_order,
    dequeue,
    enqueue,
    entry,
    is_open,
)
from warehouse_env.simulation.coordinator.state import Fleet, Lease
from warehouse_env.simulation.demand import Goals, next_goal
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.support.jit import Record, inlined, routine


@inlined
def is_free(known: Record) -> bool:
    return known.job == Job.IDLE and known.lease == Lease.LIVE


@inlined
def _set_job(fleet: Fleet, robot: int, job: Job, goal: int, then: int) -> None:
    known = fleet.robots[robot]
    known.job = job
    known.goal = goal
    known.loaded = job == Job.DROPOFF
    known.ticket += 1
    if fleet.upcoming.shape[1]:
        fleet.upcoming[robot, 0] = then


@routine
def give_order(fleet: Fleet, book: Book, robot: int, number: int) -> None:
    """Hand a pending order to a free robot."""
    order = entry(book, number)
    dequeue(book, number)
    order.robot = robot
    fleet.robots[robot].order = fleet.robots[robot].ticket_order = number
    _set_job(fleet, robot, Job.PICKUP, order.pickup, order.dropoff)


@routine
def set_idle(fleet: Fleet, robot: int) -> None:
    fleet.robots[robot].order = fleet.robots[robot].ticket_order = NO_ORDER
    _set_job(fleet, robot, Job.IDLE, fleet.robots[robot].home, NOWHERE)


@inlined
def requeue_order(fleet: Fleet, book: Book, robot: int) -> None:
    """The robot keeps its ticket: if it is alive after all, it goes on working."""
    if fleet.robots[robot].order != NO_ORDER:
        enqueue(book, fleet.robots[robot].order)
        fleet.robots[robot].order = NO_ORDER


@routine
def follow_order(fleet: Fleet, book: Book, robot: int, report: Record, step: int) -> None:
    """Act on a report that tells of a pickup, a delivery or a rejoining."""
    known = fleet.robots[robot]
    if report.delivered != known.delivered:
        known.delivered = report.delivered
        if is_open(book, report.delivered):
            _withdraw(fleet, book, report.delivered)
            close_order(book, report.delivered, step)
    if known.order != known.ticket_order:
        _rejoin(fleet, book, robot, report)
    if known.job == Job.PICKUP and report.finished_ticket == known.ticket:
        _set_job(fleet, robot, Job.DROPOFF, entry(book, known.order).dropoff, NOWHERE)


@inlined
def _rejoin(fleet: Fleet, book: Book, robot: int, report: Record) -> None:
    """A robot back from a false death keeps its load, unless another has picked that order."""
    known = fleet.robots[robot]
    number = known.ticket_order
    carries = known.job == Job.DROPOFF or report.finished_ticket == known.ticket
    if carries and report.load == number and is_open(book, number):
        rival = entry(book, number).robot
        if rival == NOBODY or not fleet.robots[rival].loaded:
            _withdraw(fleet, book, number)
            entry(book, number).robot = robot
            known.order = number
            return
    set_idle(fleet, robot)


@inlined
def _withdraw(fleet: Fleet, book: Book, number: int) -> None:
    """Take an open order out of its queue, or out of its robot's hands."""
    if entry(book, number).robot == NOBODY:
        dequeue(book, number)
    else:
        set_idle(fleet, int(entry(book, number).robot))


@routine
def advance_goal(fleet: Fleet, goals: Goals, robot: int) -> None:
    """Move on to the next goal, and reveal one more."""
    known = fleet.robots[robot]
    goal = next_goal(goals, robot)
    for place in range(fleet.upcoming.shape[1] - 1, -1, -1):
        goal, fleet.upcoming[robot, place] = fleet.upcoming[robot, place], goal
    known.job = Job.GOAL
    known.goal = goal
    known.ticket += 1
