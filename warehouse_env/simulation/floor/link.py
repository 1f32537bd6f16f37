"""The robots' end of the radio: commands in, reports out, and some of each lost."""

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.simulation.floor.outages import is_lost, loss_at
from warehouse_env.simulation.floor.state import Floor, Health
from warehouse_env.simulation.radio import NO_ORDER, Job, Radio, Signal, next_on_route
from warehouse_env.simulation.rules import SAFE_STOP_STEPS, Rules
from warehouse_env.simulation.streams import Streams
from warehouse_env.support.jit import Record, inlined, routine


@routine
def receive_commands(floor: Floor, radio: Radio, rules: Rules, streams: Streams, step: int) -> None:
    """On board, a route is the robot's own, and only its job crosses the radio."""
    for number in range(len(floor.robots)):
        robot, command = floor.robots[number], radio.commands[number]
        if robot.health != Health.ALIVE:
            continue
        loss = loss_at(floor, rules, robot.cell)
        if is_lost(loss, rules, streams, streams.lost_commands, step, number):
            floor.tally[0].messages_lost += 1
            if not rules.onboard:
                continue
        else:
            robot.command_step = step
            if command.ticket != robot.ticket:
                _take_job(robot, command)
        robot.route_step = step
        robot.anchor = command.anchor
        robot.route_length = command.length
        for place in range(rules.route_length + 1):
            floor.routes[number, place] = radio.routes[number, place]


@inlined
def _take_job(robot: Record, command: Record) -> None:
    robot.ticket = command.ticket
    robot.job = command.job
    robot.goal = command.goal
    robot.order = command.order
    robot.service_left = 0
    if command.job != Job.DROPOFF:
        robot.load = NO_ORDER


@inlined
def next_held_move(floor: Floor, rules: Rules, number: int, step: int) -> int:
    """The cell that a robot's command sends it to in this step, if the command still lives."""
    robot = floor.robots[number]
    lives = step - robot.route_step < min(rules.route_length, SAFE_STOP_STEPS)
    made = robot.moves - robot.anchor
    return next_on_route(floor.routes, number, robot.route_length * lives, made, robot.cell)


@inlined
def next_sent_move(floor: Floor, radio: Radio, number: int) -> int:
    """The cell that this step's command would send a robot to, whether or not it came."""
    robot, command = floor.robots[number], radio.commands[number]
    made = robot.moves - command.anchor
    return next_on_route(radio.routes, number, command.length, made, robot.cell)


@routine
def send_reports(floor: Floor, radio: Radio, rules: Rules, streams: Streams, step: int) -> None:
    for number in range(len(floor.robots)):
        health, cell = floor.robots[number].health, floor.robots[number].cell
        if health != Health.ALIVE:
            silent = health == Health.DEAD
            radio.reports[number].signal = Signal.SILENCE if silent else Signal.TAKEN_AWAY
        elif is_lost(
            loss_at(floor, rules, cell), rules, streams, streams.lost_reports, step, number
        ):
            radio.reports[number].signal = Signal.SILENCE
            floor.tally[0].messages_lost += 1
        else:
            write_report(floor, radio, rules, number, step)


@inlined
def write_report(floor: Floor, radio: Radio, rules: Rules, number: int, step: int) -> None:
    robot, report = floor.robots[number], radio.reports[number]
    report.signal = Signal.HEARD
    report.cell = robot.cell
    report.moves = robot.moves
    report.load = robot.load
    report.delivered = robot.delivered
    report.finished_ticket = robot.finished_ticket
    report.service_left = robot.service_left
    report.halted = step < robot.halted_until
    report.ahead = 0
    if rules.route_length > 1 and next_held_move(floor, rules, number, step + 1) != NOWHERE:
        made = robot.moves - robot.anchor
        report.ahead = robot.route_length - made
        for place in range(report.ahead):
            radio.routes_ahead[number, place] = floor.routes[number, made + 1 + place]
