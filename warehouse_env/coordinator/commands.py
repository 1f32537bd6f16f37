"""From actions to commands, and the mask that says which actions are safe."""

from warehouse_env.compiled import Array, inlined, routine
from warehouse_env.coordinator.reach import bar, extend_reach, in_reach
from warehouse_env.coordinator.state import Closures, Fleet, Lease
from warehouse_env.layout.grid import NOWHERE, Action
from warehouse_env.layout.roads import Roads
from warehouse_env.radio import Radio


@routine
def send_commands(
    fleet: Fleet, closures: Closures, roads: Roads, radio: Radio, actions: Array
) -> None:
    """All routes are judged by the map that the policy saw, before any of them bars a cell."""
    for robot in range(len(fleet.robots)):
        known, command = fleet.robots[robot], radio.commands[robot]
        command.ticket = known.ticket
        command.job = known.job
        command.goal = known.goal
        command.order = known.ticket_order
        command.anchor = known.moves
        command.length = _trace_route(fleet, roads, radio.routes, actions, robot)
        if command.length:
            known.pending = actions[robot, 0]
    for robot in range(len(fleet.robots)):
        for place in range(1, radio.commands[robot].length + 1):
            cell = radio.routes[robot, place]
            if extend_reach(fleet, robot, cell) and fleet.robots[robot].lease == Lease.DEAD:
                bar(closures, roads, cell, 1)


@inlined
def _trace_route(fleet: Fleet, roads: Roads, routes: Array, actions: Array, robot: int) -> int:
    """Write the cells of a route, which ends at a wait, an invalid move or the goal."""
    known = fleet.robots[robot]
    known.invalid = False
    cell = routes[robot, 0] = known.cell
    if cell == NOWHERE:
        return 0
    longest = actions.shape[1]
    for length in range(longest):
        if actions[robot, length] == Action.WAIT:
            return length
        cell = _valid_target(fleet, roads, robot, cell, actions[robot, length], longest)
        if cell == NOWHERE:
            known.invalid = True
            return length
        routes[robot, length + 1] = cell
        if cell == known.goal:
            return length + 1
    return longest


@inlined
def _valid_target(
    fleet: Fleet, roads: Roads, robot: int, cell: int, action: int, route_length: int
) -> int:
    target = roads.moves[cell, action]
    if target == NOWHERE and route_length > 1:
        # A move released before its cell shut still stands: other robots may count on it.
        beside = roads.neighbours[cell, action]
        if beside != NOWHERE and in_reach(fleet, robot, beside):
            return beside
    return target


@routine
def update_masks(fleet: Fleet, roads: Roads, route_length: int) -> None:
    guarded = route_length == 1 and _claim_silent_reach(fleet, 1)
    widest = 1
    for robot in range(len(fleet.robots)):
        known = fleet.robots[robot]
        widest = max(widest, known.reach_size)
        for action in range(1, 5):
            target = NOWHERE
            if known.cell != NOWHERE and known.service_left == 0:
                target = _valid_target(fleet, roads, robot, known.cell, action, route_length)
            fleet.masks[robot, action] = target != NOWHERE
            if guarded and target != NOWHERE:
                # A silent robot's pending move is into its own reach, so one claim is its own.
                repeats = known.age > 0 and action == known.pending
                clear = fleet.claims[target] == repeats
                fleet.masks[robot, action] = clear & (repeats | (known.age == 0))
    if guarded:
        _claim_silent_reach(fleet, -1)
    fleet.summary[0].widest_reach = widest


@inlined
def _claim_silent_reach(fleet: Fleet, change: int) -> bool:
    """Returns whether any robot is silent."""
    silence = False
    for robot in range(len(fleet.robots)):
        if fleet.robots[robot].age > 0:
            silence = True
            for place in range(fleet.robots[robot].reach_size):
                fleet.claims[fleet.reach[robot, place]] += change
    return silence
