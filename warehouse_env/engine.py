"""The one simulation kernel. Every face of the environment steps a list of worlds through it."""

from typing import Any

from numba.typed import List

from warehouse_env.compiled import Array, inlined, kernel
from warehouse_env.coordinator.allocation import allocate
from warehouse_env.coordinator.book import add_order
from warehouse_env.coordinator.closures import update_closures
from warehouse_env.coordinator.commands import send_commands, update_masks
from warehouse_env.coordinator.jobs import advance_goal, is_free
from warehouse_env.coordinator.reach import mark_reach
from warehouse_env.coordinator.reports import track_jobs, track_robots
from warehouse_env.demand import next_order
from warehouse_env.floor.faults import bring_back, strike_faults, take_away
from warehouse_env.floor.link import receive_commands, send_reports, write_report
from warehouse_env.floor.safety import move_robots
from warehouse_env.floor.state import Health
from warehouse_env.floor.work import do_work
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.monitor.deadlocks import find_deadlocks
from warehouse_env.monitor.invariants import check_invariants
from warehouse_env.monitor.progress import count_jobs, watch_progress
from warehouse_env.observations import write_observations
from warehouse_env.radio import Signal
from warehouse_env.rewards import write_rewards
from warehouse_env.rules import Allocator, Task
from warehouse_env.world import NOT_BEGUN, World

# A typed list crosses into a kernel as one pointer, however many arrays its worlds hold.
type Worlds = Any
OBSERVE_ONLY, BEGIN_NEW, STEP_ALL = range(3)
SOLVED, OUT_OF_TIME, BOOK_FULL = 1, 2, 4


@kernel
def listed(world: World) -> Worlds:
    worlds = List()
    worlds.append(world)
    return worlds


@kernel
def put(worlds: Worlds, index: int, single: Worlds) -> None:
    """Replace a world, or add one at the end. In a kernel, so that it comes from the disk cache."""
    if index == len(worlds):
        worlds.append(single[0])
    else:
        worlds[index] = single[0]


@kernel
def advance(
    worlds: Worlds,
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
    """Of the worlds from `first` to `end`, step those that the mode names, and observe all.

    Returns whether any raised a flag. Each is observed while its arrays are still in the cache.
    `observations` may have no columns. Threads may each take a range that shares no tables.
    """
    flagged = False
    for index in range(first, end):
        world = worlds[index]
        if mode == STEP_ALL or (mode == BEGIN_NEW and world.clock[0] == NOT_BEGUN):
            take_step(world, actions[index])
            if _has_work_for_free_robots(world):
                allocate(world.fleet, world.book, world.distances, world.rules, world.clock[0])
            _watch(world, world.clock[0], rewards[index])
            flags[index] = _flags(world, world.clock[0], limits[index])
            flagged |= flags[index] != 0
        _observe(world, observations[index], masks[index])
    return flagged


@inlined
def take_step(world: World, actions: Array) -> None:
    """A step, up to allocation. Step 0 only opens the episode."""
    world.clock[0] += 1
    rules, step, fleet, roads = world.rules, world.clock[0], world.fleet, world.distances.roads
    _take_orders(world, step)
    if step == 0:
        _hand_out_first_goals(world)
    else:
        _run_floor(world, actions, step)
        track_robots(fleet, world.closures, roads, world.book, world.radio, rules)
        track_jobs(fleet, world.book, world.goals, world.radio, rules, step)
    update_closures(world.closures, fleet, roads, step)
    update_masks(fleet, roads, rules.route_length)


@inlined
def _has_work_for_free_robots(world: World) -> bool:
    if world.book.extent[0].pending and world.rules.allocator != Allocator.EXTERNAL:
        for known in world.fleet.robots:
            if is_free(known):
                return True
    return False


@inlined
def _observe(world: World, observations: Array, masks: Array) -> None:
    fleet = world.fleet
    for robot in range(len(masks)):
        for action in range(5):
            masks[robot, action] = fleet.masks[robot, action]
    if observations.shape[1]:
        write_observations(
            world.canvas, fleet.robots, fleet.reach, fleet.masks, world.distances, observations
        )


@inlined
def _take_orders(world: World, step: int) -> None:
    extent = world.book.extent[0]
    while world.rules.task == Task.ORDERS and extent.count - extent.first < len(world.book.orders):
        pickup, dropoff = next_order(world.orders, world.rules.order_rate, step)
        if pickup == NOWHERE:
            return
        world.monitor.receipts[extent.count - extent.first].created = step
        add_order(world.book, pickup, dropoff, step)


@inlined
def _hand_out_first_goals(world: World) -> None:
    if world.rules.task == Task.ORDERS:
        return
    for robot in range(len(world.fleet.robots)):
        for _ in range(1 + world.fleet.upcoming.shape[1]):
            advance_goal(world.fleet, world.goals, robot)
        if world.floor.robots[robot].cell != world.fleet.robots[robot].goal:
            world.monitor.robots[robot].away_step = 0


@inlined
def _run_floor(world: World, actions: Array, step: int) -> None:
    floor, radio, rules, streams = world.floor, world.radio, world.rules, world.streams
    strike_faults(floor, rules, streams.faults, step)
    send_commands(world.fleet, world.closures, world.distances.roads, radio, actions)
    receive_commands(floor, radio, rules, streams.lost_commands, step)
    move_robots(floor, radio, rules, streams.missed_steps, step)
    do_work(floor, rules, step)
    send_reports(floor, radio, rules, streams.lost_reports, step)
    if floor.tally[0].down:
        _call_operator(world, step)


@inlined
def _call_operator(world: World, step: int) -> None:
    """The operator keeps clear of every reach, and tells the coordinator without the radio."""
    floor, taken = world.floor, world.closures.marks
    for number in range(len(floor.robots)):
        if floor.robots[number].operator_step > step:
            continue
        if floor.robots[number].health == Health.DEAD:
            take_away(floor, world.rules, number, step)
            world.radio.reports[number].signal = Signal.TAKEN_AWAY
            continue
        mark_reach(world.fleet, taken, True)
        if bring_back(floor, number, taken, world.distances.roads.access, step):
            write_report(floor, world.radio, world.rules, number, step)
        mark_reach(world.fleet, taken, False)


@inlined
def _watch(world: World, step: int, rewards: Array) -> None:
    monitor, robots, rules = world.monitor, world.floor.robots, world.rules
    if step > 0:
        watch_progress(monitor, robots, world.radio.commands, world.distances, rules, step)
        count_jobs(monitor, robots, world.book.extent[0].first, rules, step)
        find_deadlocks(monitor, world.floor, step)
    check_invariants(monitor, robots, world.distances.roads.neighbours, world.closures.state, step)
    for number in range(len(robots)):
        known = world.fleet.robots[number]
        just_declared = known.age == rules.lease_steps + 1
        monitor.totals[0].false_deaths += just_declared & (robots[number].health == Health.ALIVE)
        monitor.totals[0].invalid_moves += known.invalid
    write_rewards(world.weights, robots, monitor.robots, world.fleet.robots, rewards)


@inlined
def _flags(world: World, step: int, limit: int) -> int:
    if world.rules.task == Task.ONE_SHOT and step > 0 and world.monitor.totals[0].off_goal == 0:
        return SOLVED
    if step >= limit:
        return OUT_OF_TIME
    extent = world.book.extent[0]
    return BOOK_FULL * (extent.count - extent.first + world.order_room > len(world.book.orders))
