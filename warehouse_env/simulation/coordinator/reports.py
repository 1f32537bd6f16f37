"""Reading reports, and the silence between them."""

from warehouse_env.layout.grid import NOWHERE, Action
from warehouse_env.layout.motion import MotionGraph
from warehouse_env.simulation.coordinator.book import Book
from warehouse_env.simulation.coordinator.jobs import (
    advance_goal,
    follow_order,
    requeue_order,
    set_idle,
)
from warehouse_env.simulation.coordinator.reach import bar, extend_reach
from warehouse_env.simulation.coordinator.state import Closures, Fleet, Lease
from warehouse_env.simulation.demand import Goals
from warehouse_env.simulation.radio import Radio, Signal, next_on_route
from warehouse_env.simulation.rules import Rules, Task
from warehouse_env.support.jit import inlined, routine


@routine
def track_robots(
    fleet: Fleet, closures: Closures, graph: MotionGraph, book: Book, radio: Radio, rules: Rules
) -> None:
    """Update places, reach and leases."""
    for robot in range(len(fleet.robots)):
        known, signal = fleet.robots[robot], radio.reports[robot].signal
        if signal == Signal.SILENCE:
            known.age += 1
            if known.lease == Lease.LIVE and known.age > rules.lease_steps:
                known.lease = Lease.DEAD
                _bar_reach(fleet, closures, graph, rules, robot, 1)
                requeue_order(fleet, book, robot)
            continue
        if known.lease == Lease.DEAD:
            _bar_reach(fleet, closures, graph, rules, robot, -1)
        if signal == Signal.HEARD:
            _hear(fleet, radio, robot)
            if rules.route_length > 1:
                _keep_last_route(fleet, radio, robot)
        elif known.lease != Lease.TAKEN_AWAY:
            _strike_off(fleet, book, rules, robot)


@routine
def track_jobs(
    fleet: Fleet, book: Book, goals: Goals, radio: Radio, rules: Rules, step: int
) -> None:
    for robot in range(len(fleet.robots)):
        known, report = fleet.robots[robot], radio.reports[robot]
        if report.signal != Signal.HEARD:
            continue
        finished = report.finished_ticket == known.ticket
        if rules.task == Task.GOALS and finished:
            advance_goal(fleet, goals, robot)
        elif rules.task == Task.ORDERS and (
            finished or report.delivered != known.delivered or known.order != known.ticket_order
        ):
            follow_order(fleet, book, robot, report, step)


@inlined
def _hear(fleet: Fleet, radio: Radio, robot: int) -> None:
    known, report = fleet.robots[robot], radio.reports[robot]
    known.lease = Lease.LIVE
    known.age = 0
    known.pending = Action.WAIT
    known.cell = fleet.reach[robot, 0] = report.cell
    known.moves = report.moves
    known.service_left = report.service_left
    known.halted = report.halted
    known.reach_size = 1
    for place in range(report.ahead):
        extend_reach(fleet, robot, radio.routes_ahead[robot, place])


@inlined
def _keep_last_route(fleet: Fleet, radio: Radio, robot: int) -> None:
    """Nothing has replaced the newest route, even if it was lost. Followers may count on it."""
    known, command = fleet.robots[robot], radio.commands[robot]
    made = known.moves - command.anchor
    if next_on_route(radio.routes, robot, command.length, made, known.cell) != NOWHERE:
        for place in range(made + 1, command.length + 1):
            extend_reach(fleet, robot, radio.routes[robot, place])


@inlined
def _bar_reach(
    fleet: Fleet, closures: Closures, graph: MotionGraph, rules: Rules, robot: int, change: int
) -> None:
    """On board nothing is barred: robots see a dead one for themselves."""
    for place in range(0 if rules.onboard else fleet.robots[robot].reach_size):
        bar(closures, graph, fleet.reach[robot, place], change)


@inlined
def _strike_off(fleet: Fleet, book: Book, rules: Rules, robot: int) -> None:
    known = fleet.robots[robot]
    known.lease = Lease.TAKEN_AWAY
    known.cell = NOWHERE
    known.reach_size = known.service_left = known.age = 0
    known.pending = Action.WAIT
    if rules.task == Task.ORDERS:
        requeue_order(fleet, book, robot)
        set_idle(fleet, robot)
