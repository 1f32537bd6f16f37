"""From actions to commands, and the mask that says which actions are safe."""

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import MotionGraph
from warehouse_env.simulation.coordinator.reach import bar, extend_reach, in_reach
from warehouse_env.simulation.coordinator.state import Closures, Fleet, Lease
from warehouse_env.simulation.radio import Radio
from warehouse_env.support.jit import Array, choose, inlined, routine, unsigned


@routine
def send_jobs(fleet: Fleet, radio: Radio) -> None:
    for robot, known in enumerate(fleet.robots):
        command = radio.commands[robot]
        command.ticket = known.ticket
        command.job = known.job
        command.goal = known.goal
        command.order = known.ticket_order


@routine
def send_routes(
    fleet: Fleet,
    closures: Closures,
    graph: MotionGraph,
    radio: Radio,
    actions: Array,
    onboard: bool,
) -> None:
    """All routes are judged by the map that the policy saw, before any of them bars a cell."""
    for robot in range(len(fleet.robots)):
        known, command = fleet.robots[robot], radio.commands[robot]
        command.anchor = known.moves
        command.length = _trace_route(fleet, graph, radio.routes, actions, robot)
        command.length *= not (onboard and known.halted)
        known.pending = choose(command.length > 0, actions[robot, 0], known.pending)
    for robot in range(len(fleet.robots)):
        lease, length = fleet.robots[robot].lease, radio.commands[robot].length
        if lease == Lease.LIVE:
            # A wait repeats the anchor, which costs less than a branch on who waits.
            extend_reach(fleet, robot, radio.routes[robot, 1])
            for place in range(2, length + 1):
                extend_reach(fleet, robot, radio.routes[robot, place])
        else:
            for place in range(1, length + 1):
                if extend_reach(fleet, robot, radio.routes[robot, place]):
                    bar(closures, graph, radio.routes[robot, place], 1)


@inlined
def _trace_route(
    fleet: Fleet, graph: MotionGraph, routes: Array, actions: Array, robot: int
) -> int:
    """Write the cells of a route, which ends at a wait, an invalid move or the goal."""
    known = fleet.robots[robot]
    known.invalid = False
    routes[robot, 0] = known.cell
    if known.cell == NOWHERE:
        return 0
    length = _trace_move(fleet, graph, routes, actions, robot, 0)
    for place in range(1, actions.shape[1]):
        if length < place or routes[robot, place] == known.goal:
            break
        length += _trace_move(fleet, graph, routes, actions, robot, place)
    return length


@inlined
def _trace_move(
    fleet: Fleet, graph: MotionGraph, routes: Array, actions: Array, robot: int, place: int
) -> int:
    """Returns 1 if it is a move, else 0."""
    cell = routes[robot, place]
    target = _valid_target(fleet, graph, robot, cell, actions[robot, place], actions.shape[1])
    fleet.robots[robot].invalid = target == NOWHERE
    routes[robot, place + 1] = choose(target == NOWHERE, cell, target)
    return int(routes[robot, place + 1] != cell)


@inlined
def _valid_target(
    fleet: Fleet, graph: MotionGraph, robot: int, cell: int, action: int, route_length: int
) -> int:
    target = graph.moves[unsigned(cell), unsigned(action)]
    if route_length > 1 and target == NOWHERE:
        # A move released before its cell shut still stands: other robots may count on it.
        beside = graph.neighbours[cell, action]
        if beside != NOWHERE and in_reach(fleet, robot, beside):
            return beside
    return target


@routine
def update_masks(fleet: Fleet, graph: MotionGraph, route_length: int) -> None:
    guarded = route_length == 1 and _claim_silent_reach(fleet, 1)
    widest = 1
    for robot in range(len(fleet.robots)):
        known = fleet.robots[robot]
        widest = max(widest, known.reach_size)
        if known.cell == NOWHERE or known.service_left or known.halted:
            fleet.masks[robot, 1:].fill(0)
            continue
        for action in range(1, 5):
            target = _valid_target(fleet, graph, robot, known.cell, action, route_length)
            allowed = target != NOWHERE
            if guarded:
                # A silent robot's pending move is into its own reach, so one claim is its own.
                repeats = action == known.pending
                clear = fleet.claims[unsigned(max(target, 0))] == repeats
                allowed &= clear & (repeats | (known.age == 0))
            fleet.masks[robot, action] = allowed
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
