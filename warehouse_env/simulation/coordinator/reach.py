"""Reach: every cell where a robot may be, or may yet go without another command."""

from warehouse_env.layout.motion import Access, MotionGraph, set_access
from warehouse_env.simulation.coordinator.state import Closures, Fleet
from warehouse_env.support.jit import Array, inlined, routine


@inlined
def in_reach(fleet: Fleet, robot: int, cell: int) -> bool:
    found = False
    for place in range(fleet.robots[robot].reach_size):
        found |= fleet.reach[robot, place] == cell
    return found


@inlined
def extend_reach(fleet: Fleet, robot: int, cell: int) -> bool:
    """Returns whether the cell is new."""
    new = not in_reach(fleet, robot, cell)
    fleet.reach[robot, fleet.robots[robot].reach_size] = cell
    fleet.robots[robot].reach_size += new
    return new


@routine
def mark_reach(fleet: Fleet, marks: Array, value: bool) -> None:
    for robot in range(len(fleet.robots)):
        for place in range(fleet.robots[robot].reach_size):
            marks[fleet.reach[robot, place]] = value


@routine
def bar(closures: Closures, graph: MotionGraph, cell: int, change: int) -> None:
    """Add or remove one dead robot's hold on a cell."""
    closures.barred[cell] += change
    publish(closures, graph, cell)


@inlined
def publish(closures: Closures, graph: MotionGraph, cell: int) -> None:
    access = Access.CLOSED.value if closures.barred[cell] else int(closures.state[cell])
    set_access(graph, cell, access)
