"""All the arrays of one episode in one warehouse."""

import math
from typing import NamedTuple

import numpy as np

from warehouse_env.config.allocators import IN_KERNEL
from warehouse_env.config.problem import CheckedProblem
from warehouse_env.layout.distances import Distances
from warehouse_env.simulation.coordinator.book import Book, extent_of, new_book
from warehouse_env.simulation.coordinator.state import Closures, Fleet, new_closures, new_fleet
from warehouse_env.simulation.demand import GOAL_CURSOR, ORDER_CURSOR, Goals, Orders
from warehouse_env.simulation.floor.state import Floor, new_floor
from warehouse_env.simulation.monitor.state import Monitor, new_monitor
from warehouse_env.simulation.radio import Radio, new_radio
from warehouse_env.simulation.rules import NEVER, Allocator, Rules, Task
from warehouse_env.simulation.streams import Streams, generator
from warehouse_env.support.jit import Array

NOT_BEGUN = -1


class World(NamedTuple):
    clock: Array  # (1,) steps taken, or NOT_BEGUN
    rules: Rules
    streams: Streams
    order_room: int  # free rows that the book needs before a step
    goals: Goals
    orders: Orders
    floor: Floor
    radio: Radio
    fleet: Fleet
    pilots: Fleet  # the knowledge that moves are chosen on: `fleet`, or on board each robot's own
    closures: Closures
    book: Book
    monitor: Monitor
    distances: Distances


def new_world(problem: CheckedProblem, streams: Streams, distances: Distances) -> World:
    settings, layout, schedule = problem.settings, problem.layout, problem.schedule
    robots, cells, route_length = settings.robots, layout.size, settings.route_length
    starts = problem.starts
    if not problem.fixed_starts:
        starts = generator(streams.starts).permutation(starts)[:robots]
    homes = problem.depots[:robots] if settings.task == "orders" else starts
    # More orders than this in one step are beyond any Poisson tail; they would wait a step.
    room = math.ceil(2 * settings.order_rate) + 64 + len(schedule.orders)
    revealed = 1 if settings.task == "one_shot" else settings.goals_revealed
    pickups, dropoffs = layout.pickups.copy(), layout.dropoffs.copy()
    fleet = pilots = new_fleet(cells, starts, homes, route_length, revealed)
    if settings.control == "onboard":
        pilots = new_fleet(cells, starts, homes, route_length, revealed)
    return World(
        clock=np.full(1, NOT_BEGUN),
        rules=_rules(problem),
        streams=streams,
        order_room=room,
        goals=_goals(problem, streams.goals),
        orders=Orders(
            streams.orders, pickups, dropoffs, schedule.orders, np.zeros(1, ORDER_CURSOR)
        ),
        floor=new_floor(
            cells, starts, route_length, problem.depots, schedule.kills, problem.losses
        ),
        radio=new_radio(robots, route_length, settings.message_size),
        fleet=fleet,
        pilots=pilots,
        closures=new_closures(cells, schedule.changes),
        book=new_book(cells, pickups, 8 * room),
        monitor=new_monitor(cells, starts, 8 * room, settings.task == "orders"),
        distances=distances,
    )


def with_order_room(world: World) -> World:
    """Move the orders from the oldest open one on into new, larger arrays.

    The old arrays stay as they are for the views that hold them.
    """
    base, oldest, count, *_ = extent_of(world.book)
    capacity = 2 * (count - oldest) + 8 * world.order_room

    def moved(rows: Array) -> Array:
        fresh = np.zeros(capacity, rows.dtype)
        fresh[: count - oldest] = rows[oldest - base : count - base]
        return fresh

    world.book.extent["first"] = oldest
    return world._replace(
        book=world.book._replace(orders=moved(world.book.orders)),
        monitor=world.monitor._replace(receipts=moved(world.monitor.receipts)),
    )


def _goals(problem: CheckedProblem, key: int) -> Goals:
    robots = problem.settings.robots
    cells, offsets = problem.goals.copy(), problem.task_offsets.copy()
    if problem.settings.task == "one_shot" and not len(offsets):
        cells = generator(key).permutation(cells)[:robots]
        offsets = np.arange(robots + 1, dtype=np.int32)
    return Goals(key, cells, offsets, np.zeros(robots, GOAL_CURSOR))


def _rules(problem: CheckedProblem) -> Rules:
    settings = problem.settings
    allocator = str(settings.allocator) if settings.allocator in IN_KERNEL else "external"
    return Rules(
        task=Task[settings.task.upper()].value,
        width=problem.layout.width,
        warmup_steps=settings.warmup_steps,
        service_steps=settings.service_steps,
        allocator=Allocator[allocator.upper()].value,
        starvation_steps=NEVER if settings.starvation_steps is None else settings.starvation_steps,
        route_length=settings.route_length,
        lease_steps=settings.heartbeat_timeout_steps,
        rescue_steps=settings.rescue_steps,
        repair_steps=NEVER if settings.repair_steps is None else settings.repair_steps,
        order_rate=settings.order_rate,
        congestion_weight=settings.congestion_weight,
        miss_probability=settings.miss_probability,
        message_loss=settings.message_loss,
        fault_rate=settings.fault_rate,
        burst_steps=float(settings.burst_steps),
        safety_stop_steps=settings.safety_stop_steps,
        onboard=settings.control == "onboard",
    )
