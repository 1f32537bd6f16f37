"""Reaching goals, and service at stations."""

from warehouse_env.simulation.floor.state import Floor, Health
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.simulation.rules import SAFE_STOP_STEPS, Rules
from warehouse_env.support.jit import Record, inlined, routine


@routine
def do_work(floor: Floor, rules: Rules, step: int) -> None:
    """After the moves: at most one job a robot is completed."""
    for robot in floor.robots:
        robot.finished = Job.IDLE
        if robot.cell != robot.goal or robot.health != Health.ALIVE:
            continue
        if robot.job == Job.IDLE or robot.finished_ticket == robot.ticket:
            continue
        if robot.service_left == 0:
            robot.service_left = 0 if robot.job == Job.GOAL else rules.service_steps
        elif rules.onboard or step - robot.command_step < SAFE_STOP_STEPS:
            robot.service_left -= 1
        if robot.service_left == 0:
            _finish(robot)


@inlined
def _finish(robot: Record) -> None:
    robot.finished = robot.job
    robot.finished_ticket = robot.ticket
    if robot.job == Job.PICKUP:
        robot.load = robot.order
    elif robot.job == Job.DROPOFF:
        robot.delivered = robot.load
        robot.load = NO_ORDER
