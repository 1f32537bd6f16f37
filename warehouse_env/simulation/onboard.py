"""Onboard control: what each robot knows by itself, in the coordinator's own form.

So actions, masks, closures and observations are the same code under both controls.
"""

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.simulation.coordinator.state import Fleet, Lease
from warehouse_env.simulation.floor.outages import is_lost, loss_at
from warehouse_env.simulation.floor.state import Floor, Health
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.simulation.rules import Rules, Task
from warehouse_env.simulation.streams import Streams
from warehouse_env.support.jit import Array, routine


@routine
def sense_self(pilots: Fleet, floor: Floor, step: int) -> None:
    for number, robot in enumerate(floor.robots):
        own, alive = pilots.robots[number], robot.health == Health.ALIVE
        own.cell = pilots.reach[number, 0] = robot.cell
        own.reach_size = robot.cell != NOWHERE
        own.moves = robot.moves
        own.service_left = robot.service_left
        own.halted = not alive or step < robot.halted_until
        own.lease = Lease.LIVE if alive else Lease.DEAD
        own.age = 0  # so that no mask guards against silence


@routine
def hear_jobs(
    pilots: Array, floor: Floor, sent: Array, rules: Rules, streams: Streams, step: int
) -> None:
    """The command for the next step has just been sent. If it is lost, the last job stands."""
    for number, robot in enumerate(floor.robots):
        own, command = pilots[number], sent[number]
        if robot.cell == NOWHERE:
            continue
        loss = loss_at(floor, rules, robot.cell)
        heard = robot.health == Health.ALIVE and not is_lost(
            loss, rules, streams, streams.lost_commands, step + 1, number
        )
        own.age = 0 if heard else step + 1 - robot.command_step
        if heard and command.ticket != robot.ticket:
            own.goal, own.job, own.loaded = command.goal, command.job, command.loaded
        else:
            done = robot.finished_ticket == robot.ticket and rules.task != Task.ONE_SHOT
            own.goal = robot.goal if robot.ticket else robot.cell
            own.job = Job.IDLE.value if done else robot.job
            own.loaded = robot.load != NO_ORDER
