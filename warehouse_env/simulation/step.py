"""One step of the simulation, as a list of phases.

The kernel calls `take_step`, allocates orders, and then calls `watch_floor`. One more function
round the three would have them all compiled once more.
"""

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.simulation.coordinator.book import add_order
from warehouse_env.simulation.coordinator.closures import update_closures
from warehouse_env.simulation.coordinator.commands import send_jobs, send_routes, update_masks
from warehouse_env.simulation.coordinator.jobs import advance_goal, is_free
from warehouse_env.simulation.coordinator.reach import mark_reach
from warehouse_env.simulation.coordinator.reports import track_jobs, track_robots
from warehouse_env.simulation.demand import next_order
from warehouse_env.simulation.floor.faults import bring_back, strike_faults, take_away
from warehouse_env.simulation.floor.link import receive_commands, send_reports, write_report
from warehouse_env.simulation.floor.safety import move_robots
from warehouse_env.simulation.floor.state import Health
from warehouse_env.simulation.floor.work import do_work
from warehouse_env.simulation.monitor.deadlocks import find_deadlocks
from warehouse_env.simulation.monitor.invariants import check_invariants
from warehouse_env.simulation.monitor.progress import count_jobs, count_order, watch_progress
from warehouse_env.simulation.onboard import sense_self
from warehouse_env.simulation.radio import Signal
from warehouse_env.simulation.rules import Allocator, Task
from warehouse_env.simulation.world import World
from warehouse_env.support.jit import Array, inlined


@inlined
def take_step(world: World, actions: Array) -> None:
    """A step, up to allocation. Step 0 only opens the episode."""
    world.clock[0] += 1
    rules, step, fleet, graph = world.rules, world.clock[0], world.fleet, world.distances.graph
    _take_orders(world, step)
    if step == 0:
        _hand_out_first_goals(world)
    else:
        _run_floor(world, actions, step)
        track_robots(fleet, world.closures, graph, world.book, world.radio, rules)
        track_jobs(fleet, world.book, world.goals, world.radio, rules, step)
    if rules.onboard:
        sense_self(world.pilots, world.floor, step)
    update_closures(world.closures, world.pilots, graph, step)
    update_masks(world.pilots, graph, rules.route_length)


@inlined
def has_work_for_free_robots(world: World) -> bool:
    if world.book.extent[0].pending and world.rules.allocator != Allocator.EXTERNAL:
        for known in world.fleet.robots:
            if is_free(known):
                return True
    return False


@inlined
def _take_orders(world: World, step: int) -> None:
    extent = world.book.extent[0]
    while world.rules.task == Task.ORDERS and extent.count - extent.first < len(world.book.orders):
        pickup, dropoff = next_order(world.orders, world.rules.order_rate, step)
        if pickup == NOWHERE:
            return
        count_order(world.monitor, extent.count - extent.first, step)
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
    send_jobs(world.fleet, radio)
    send_routes(world.pilots, world.closures, world.distances.graph, radio, actions, rules.onboard)
    receive_commands(floor, radio, rules, streams, step)
    move_robots(floor, radio, rules, streams.missed_steps, step)
    do_work(floor, rules, step)
    send_reports(floor, radio, rules, streams, step)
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
        mark_reach(world.pilots, taken, True)
        if bring_back(floor, number, taken, world.distances.graph.access, step):
            write_report(floor, world.radio, world.rules, number, step)
        mark_reach(world.pilots, taken, False)


@inlined
def watch_floor(world: World, step: int) -> None:
    monitor, robots, rules = world.monitor, world.floor.robots, world.rules
    if step > 0:
        watch_progress(monitor, robots, world.radio.commands, world.distances, rules, step)
        count_jobs(monitor, robots, world.book.extent[0].first, rules, step)
        find_deadlocks(monitor, world.floor, step)
    check_invariants(monitor, robots, world.distances.graph.neighbours, world.closures.state, step)
    for number in range(len(robots)):
        known = world.fleet.robots[number]
        just_declared = known.age == rules.lease_steps + 1
        monitor.totals[0].false_deaths += just_declared & (robots[number].health == Health.ALIVE)
        monitor.totals[0].invalid_moves += world.pilots.robots[number].invalid
