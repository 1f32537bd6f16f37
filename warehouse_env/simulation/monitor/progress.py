"""Who is getting somewhere. Progress is a new best distance to the goal, or work at it."""

import math

from warehouse_env.layout.distances import Distances, expect, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.simulation.floor.state import Health, Outcome
from warehouse_env.simulation.monitor.state import (
    BUCKETS_PER_DOUBLING,
    EXACT_WAITS,
    STALL_STEPS,
    STARVATION_FACTOR,
    UNDELIVERED,
    UNPICKED,
    Monitor,
    Trouble,
    report,
)
from warehouse_env.simulation.radio import Job
from warehouse_env.simulation.rules import Rules, Task
from warehouse_env.support.jit import Array, Record, choose, inlined, routine, unsigned

_ROBOTS_AHEAD = 12  # whose distances are already on their way from memory


@routine
def watch_progress(
    monitor: Monitor, robots: Array, commands: Array, distances: Distances, rules: Rules, step: int
) -> None:
    """A robot is judged on the goal that it was sent, whether or not it heard."""
    progress = work = False
    off_goal = 0
    for number in range(len(robots)):
        robot, command, watch = robots[number], commands[number], monitor.robots[number]
        later = min(number + _ROBOTS_AHEAD, len(robots) - 1)
        expect(distances, robots[later].cell, commands[later].goal)
        if command.ticket != watch.ticket:
            watch.ticket = command.ticket
            watch.trip_start = watch.progress_step = step - 1
            watch.behind = watch.need = watch.spent = 0
        if robot.cell != command.goal:
            watch.away_step = step
            off_goal += 1
        watch.working = _has_work(robot, command, rules)
        advanced = _measure_gain(watch, robot, command, distances)
        watch.progress_step = max(watch.progress_step, step * (advanced | (not watch.working)))
        if step - watch.progress_step == STALL_STEPS:
            report(monitor, Trouble.STALL, step, number, robot.cell)
        if watch.working and watch.spent - STARVATION_FACTOR * watch.need > watch.most_overdue:
            watch.most_overdue = watch.spent - STARVATION_FACTOR * watch.need
            watch.overdue_step = step
            watch.overdue_cell = robot.cell
        progress |= advanced
        work |= watch.working
        _log_time(monitor, robot, watch, command, rules)
    monitor.totals[0].off_goal = off_goal
    if progress or not work:
        monitor.totals[0].moving_step = step


@inlined
def _has_work(robot: Record, command: Record, rules: Rules) -> bool:
    if robot.health != Health.ALIVE or command.job == Job.IDLE:
        return False
    if rules.task == Task.ONE_SHOT:
        return robot.cell != command.goal
    return robot.finished_ticket != command.ticket


@inlined
def _measure_gain(watch: Record, robot: Record, command: Record, distances: Distances) -> bool:
    """Returns whether the robot progressed. A goal out of reach is no work."""
    watch.gain = 0
    if command.job == Job.IDLE or robot.cell == NOWHERE or watch.cell == NOWHERE:
        return False
    # Both ends are measured on today's map, so a closure alone is neither gain nor loss.
    row = table_row(distances, command.goal)
    before = steps_from(distances, row, watch.cell)
    now = steps_from(distances, row, robot.cell)
    if max(before, now) == distances.unreachable:
        watch.working = False
        return False
    watch.gain = before - now
    watch.need = choose(watch.spent == 0, before, watch.need)
    watch.spent += watch.working & (robot.outcome != Outcome.SERVED)
    behind = watch.behind - watch.gain
    watch.behind = max(behind, 0)
    return (behind < 0) | (robot.finished != Job.IDLE) | (robot.outcome == Outcome.SERVED)


@inlined
def _log_time(
    monitor: Monitor, robot: Record, watch: Record, command: Record, rules: Rules
) -> None:
    done = (rules.task == Task.ONE_SHOT) & (robot.cell == command.goal)
    monitor.outcomes[unsigned(robot.outcome)] += 1
    monitor.totals[0].idle += ((command.job == Job.IDLE) | done) & (robot.outcome == Outcome.WAITED)
    if robot.cell != NOWHERE:
        standing = (robot.outcome != Outcome.MOVED) & (robot.outcome != Outcome.SERVED)
        trace = monitor.cells[unsigned(robot.cell)]
        trace.visits += 1
        trace.jams += standing & watch.working


@routine
def count_jobs(
    monitor: Monitor, robots: Array, first_receipt: int, rules: Rules, step: int
) -> None:
    """An order's pickup and delivery count once, though a false death may have them done twice."""
    totals = monitor.totals[0]
    rated = step > rules.warmup_steps
    for number in range(len(robots)):
        robot, watch = robots[number], monitor.robots[number]
        watch.earned = Job.IDLE
        if robot.finished == Job.IDLE:
            continue
        row = robot.order - first_receipt  # below zero, the order was closed long ago
        if robot.finished == Job.PICKUP:
            if row < 0 or monitor.receipts[row].picked:
                continue
            monitor.receipts[row].picked = True
            _close(monitor.backlogs[UNPICKED], monitor.receipts[row])
            totals.rated_pickups += rated
            totals.pickup_wait += rated * (step - monitor.receipts[row].created)
        elif robot.finished == Job.DROPOFF:
            if row < 0 or monitor.receipts[row].delivered:
                totals.duplicates += 1
                continue
            monitor.receipts[row].delivered = True
            _close(monitor.backlogs[UNDELIVERED], monitor.receipts[row])
            totals.delivered += 1
            if rated:
                _rate_delivery(monitor, step - monitor.receipts[row].created)
        watch.earned = robot.finished
        totals.goals += 1
        if rated:
            totals.rated_goals += 1
            totals.trip_steps += step - watch.trip_start
            totals.longest_trip = max(totals.longest_trip, step - watch.trip_start)
    if rated and (step - rules.warmup_steps) & ((1 << totals.mark_bits) - 1) == 0:
        _mark_goals(monitor, step - rules.warmup_steps)


@inlined
def count_order(monitor: Monitor, row: int, step: int) -> None:
    monitor.receipts[row].created = step
    for backlog in monitor.backlogs:
        backlog.orders += 1
        backlog.arrivals += step


@inlined
def _close(backlog: Record, receipt: Record) -> None:
    backlog.orders -= 1
    backlog.arrivals -= receipt.created


@inlined
def _mark_goals(monitor: Monitor, steps: int) -> None:
    """When the marks are full, every second one goes, so that memory does not grow."""
    totals, marks = monitor.totals[0], monitor.goal_marks
    while steps >> totals.mark_bits >= len(marks):
        for place in range(len(marks) // 2):
            marks[place] = marks[2 * place]
        totals.mark_bits += 1
    marks[steps >> totals.mark_bits] = totals.rated_goals


@inlined
def _rate_delivery(monitor: Monitor, wait: int) -> None:
    totals = monitor.totals[0]
    totals.rated_delivered += 1
    totals.order_wait += wait
    totals.longest_order_wait = max(totals.longest_order_wait, wait)
    if wait > EXACT_WAITS:
        wait = EXACT_WAITS + int(BUCKETS_PER_DOUBLING * math.log2(wait / EXACT_WAITS))
    monitor.waits[wait] += 1
