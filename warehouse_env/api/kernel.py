"""The one kernel. Every API of the environment steps and observes its warehouses through it."""

from typing import Any, NamedTuple

import numpy as np

from warehouse_env.config.problem import Weights
from warehouse_env.layout.distances import Distances
from warehouse_env.sensing.messages import write_messages
from warehouse_env.sensing.observations import Canvas, write_observations
from warehouse_env.sensing.rewards import write_rewards
from warehouse_env.simulation.coordinator.allocation import allocate
from warehouse_env.simulation.onboard import hear_jobs
from warehouse_env.simulation.rules import Task
from warehouse_env.simulation.step import has_work_for_free_robots, take_step, watch_floor
from warehouse_env.simulation.world import NOT_BEGUN, World
from warehouse_env.support.jit import Array, inlined, kernel

type Warehouses = Any  # a typed list, as `listed` begins it
OBSERVE_ONLY, BEGIN_NEW, STEP_ALL = range(3)
SOLVED, OUT_OF_TIME, BOOK_FULL = 1, 2, 4


class Warehouse(NamedTuple):
    """A world, with what it takes to observe and reward it."""

    world: World
    canvas: Canvas
    weights: Weights
    observed: Distances  # the world's; on board, those of the map with nothing closed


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
        world, canvas, weights, observed = warehouses[index]
        if mode == STEP_ALL or (mode == BEGIN_NEW and world.clock[0] == NOT_BEGUN):
            take_step(world, actions[index])
            if has_work_for_free_robots(world):
                allocate(world.fleet, world.book, world.distances, world.rules, world.clock[0])
            watch_floor(world, world.clock[0])
            robots = world.floor.robots
            write_rewards(
                weights, robots, world.monitor.robots, world.pilots.robots, rewards[index]
            )
            flags[index] = _flags(world, world.clock[0], limits[index])
            flagged |= flags[index] != 0
        _observe(world, canvas, observed, observations[index], masks[index])
    return flagged


@kernel
def pass_messages(warehouses: Warehouses, messages: Array, offsets: Array, rows: Array) -> None:
    """Add what each robot hears to its observation. With no `messages`, the last ones stand."""
    for index in range(len(warehouses)):
        world, radius = warehouses[index].world, offsets[len(offsets) - 1, 0]
        if len(messages) and world.clock[0] > 0:
            for robot, word in np.ndindex(world.radio.broadcasts.shape):
                world.radio.broadcasts[robot, word] = messages[index, robot, word]
        write_messages(world, offsets, radius, rows[index])


@inlined
def _observe(
    world: World, canvas: Canvas, observed: Distances, observations: Array, masks: Array
) -> None:
    fleet, graph = world.pilots, world.distances.graph
    if world.rules.onboard:  # here, since Python may give out orders after the step
        hear_jobs(
            fleet.robots,
            world.floor,
            world.fleet.robots,
            world.rules,
            world.streams,
            world.clock[0],
        )
    for robot in range(len(masks)):
        for action in range(5):
            masks[robot, action] = fleet.masks[robot, action]
    if observations.shape[1]:
        write_observations(
            canvas, fleet.robots, fleet.reach, fleet.masks, graph, observed, observations
        )


@inlined
def _flags(world: World, step: int, limit: int) -> int:
    if world.rules.task == Task.ONE_SHOT and step > 0 and world.monitor.totals[0].off_goal == 0:
        return SOLVED
    if step >= limit:
        return OUT_OF_TIME
    extent = world.book.extent[0]
    return BOOK_FULL * (extent.count - extent.first + world.order_room > len(world.book.orders))
