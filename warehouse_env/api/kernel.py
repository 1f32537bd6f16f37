"""The one kernel. Every API of the environment steps and observes its warehouses through it."""

from typing import Any, NamedTuple

from numba.typed import List

from warehouse_env.config.problem import Weights
from warehouse_env.sensing.observations import Canvas, write_observations
from warehouse_env.sensing.rewards import write_rewards
from warehouse_env.simulation.coordinator.allocation import allocate
from warehouse_env.simulation.rules import Task
from warehouse_env.simulation.step import has_work_for_free_robots, take_step, watch_floor
from warehouse_env.simulation.world import NOT_BEGUN, World
from warehouse_env.support.jit import Array, inlined, kernel

# A typed list crosses into a kernel as one pointer, however many arrays its warehouses hold.
type Warehouses = Any
OBSERVE_ONLY, BEGIN_NEW, STEP_ALL = range(3)
SOLVED, OUT_OF_TIME, BOOK_FULL = 1, 2, 4


class Warehouse(NamedTuple):
    """A world, with what it takes to observe and reward it."""

    world: World
    canvas: Canvas
    weights: Weights


@kernel
def listed(warehouse: Warehouse) -> Warehouses:
    warehouses = List()
    warehouses.append(warehouse)
    return warehouses


@kernel
def put(warehouses: Warehouses, index: int, single: Warehouses) -> None:
    """Replace one, or add it at the end. In a kernel, so that it comes from the disk cache."""
    if index == len(warehouses):
        warehouses.append(single[0])
    else:
        warehouses[index] = single[0]


@kernel
def advance(
    warehouses: Warehouses,
    mode: int,
    actions: Array,
    limits: Array,
    flags: Array,
    rewards: Array,
    observations: Array,
    masks: Array,
    first: int,
    end: int,
) -> bool:
    """Of the warehouses from `first` to `end`, step those that the mode names, and observe all.

    Returns whether any raised a flag. Each is observed while its arrays are still in the cache.
    `observations` may have no columns. Threads may each take a range that shares no tables.
    """
    flagged = False
    for index in range(first, end):
        world, canvas, weights = warehouses[index]
        if mode == STEP_ALL or (mode == BEGIN_NEW and world.clock[0] == NOT_BEGUN):
            take_step(world, actions[index])
            if has_work_for_free_robots(world):
                allocate(world.fleet, world.book, world.distances, world.rules, world.clock[0])
            watch_floor(world, world.clock[0])
            robots = world.floor.robots
            write_rewards(weights, robots, world.monitor.robots, world.fleet.robots, rewards[index])
            flags[index] = _flags(world, world.clock[0], limits[index])
            flagged |= flags[index] != 0
        _observe(world, canvas, observations[index], masks[index])
    return flagged


@inlined
def _observe(world: World, canvas: Canvas, observations: Array, masks: Array) -> None:
    fleet = world.fleet
    for robot in range(len(masks)):
        for action in range(5):
            masks[robot, action] = fleet.masks[robot, action]
    if observations.shape[1]:
        write_observations(
            canvas, fleet.robots, fleet.reach, fleet.masks, world.distances, observations
        )


@inlined
def _flags(world: World, step: int, limit: int) -> int:
    if world.rules.task == Task.ONE_SHOT and step > 0 and world.monitor.totals[0].off_goal == 0:
        return SOLVED
    if step >= limit:
        return OUT_OF_TIME
    extent = world.book.extent[0]
    return BOOK_FULL * (extent.count - extent.first + world.order_room > len(world.book.orders))
