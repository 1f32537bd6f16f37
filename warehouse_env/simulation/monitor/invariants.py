"""The physics that must always hold, checked without robot safety's own logic."""

import numpy as np

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import Access
from warehouse_env.simulation.floor.state import Health
from warehouse_env.simulation.monitor.state import Monitor, Trouble, report
from warehouse_env.support.jit import Array, Record, inlined, routine, unsigned

_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@routine
def check_invariants(
    monitor: Monitor, robots: Array, neighbours: Array, closure: Array, step: int
) -> None:
    """Also extends the trajectory hash and notes each robot's cell, so it runs last."""
    trajectory = monitor.totals[0].trajectory
    for number in range(len(robots)):
        robot, watch = robots[number], monitor.robots[number]
        trajectory = (trajectory + np.uint64(robot.cell + 2)) * _HASH_FACTOR
        trajectory ^= trajectory >> np.uint64(29)
        if robot.cell != NOWHERE:
            trace = monitor.cells[unsigned(robot.cell)]
            broken = trace.held_step == step + 1 or closure[unsigned(robot.cell)] == Access.CLOSED
            trace.held_step = step + 1  # so that a fresh trace is held at no step
            if watch.cell != NOWHERE:
                broken |= _is_bad_move(monitor, robot, unsigned(watch.cell), neighbours, step)
            if broken:
                report(monitor, Trouble.VIOLATION, step, number, robot.cell)
        watch.cell = robot.cell
    monitor.totals[0].trajectory = trajectory


@inlined
def _is_bad_move(
    monitor: Monitor, robot: Record, source: int, neighbours: Array, step: int
) -> bool:
    """A jump, a dead robot's move, or the second half of a swap."""
    adjacent = False
    for action in range(5):
        adjacent |= neighbours[source, action] == robot.cell
    monitor.cells[source].left_step = step
    monitor.cells[source].left_for = robot.cell
    entered = monitor.cells[unsigned(robot.cell)]
    swapped = (entered.left_step == step) & (entered.left_for == source)
    return (source != robot.cell) & ((not adjacent) | swapped | (robot.health != Health.ALIVE))
