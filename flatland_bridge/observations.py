"""The flat observation and the action masks. Both derive from the view alone."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.view import (
    Action,
    RailView,
    State,
    Timetable,
    earliest_entry,
    steps_to_cover,
)
from warehouse_env.compiled import Array, Record, inlined, kernel, records, routine

SIGHT = 64  # cells looked at along each branch
LONG = 256  # the steps, or cells, at which a far quantity saturates
_NO_TRAIN = -1

OWN_FEATURES = {
    "off_map": "1 before it has entered",
    "moving": "1 while it rolls",
    "standing": "1 while it is stopped or broken on the map",
    "done": "1 once it has arrived; all else is then 0",
    "held": "steps until a repair or its departure time lets it move, over 64",
    "speed": "top speed, in cells a step",
    "at_exit": "1 if a move now takes it into the next cell, or onto the map",
    "distance": "cells to the target, over 256",
    "slack": "steps to spare if it runs non-stop from now, over 256; negative when late",
    "time_left": "steps to spare before the episode ends, over 256",
    "brake_price": "what its own brake costs, over the step limit",
    "at_stop": "1 on a platform of a stop that it has not served",
    "stop_slack": "steps to spare at the nearest unserved stop, over 256",
    "follower": "nearness of a train behind that is heading for this cell",
}
BRANCH_FEATURES = {
    "open": "1 if this action leads somewhere from which the target can be reached",
    "detour": "cells longer than the best branch, over 64",
    "to_stop": "cells to the nearest unserved stop, over 256; 1 if there is none",
    "occupied": "1 if a train holds the next cell",
    "opposing": "nearness of the first oncoming train",
    "opposing_count": "oncoming trains, over 4",
    "head_on": "1 if neither this train nor the first oncoming one can turn off before they meet",
    "stopped": "nearness of the first standing train",
    "stopped_steps": "steps until that train is repaired, over 64",
    "leader": "nearness of the first train that is not oncoming",
    "leader_speed": "the top speed of that train",
    "switch": "nearness of the next choice of route",
    "merge": "nearness of the next place where another track joins",
    "rival": "nearness of the first cell that another train is due in at about the same time",
    "rival_opposing": "nearness of the first cell that another train is due to cross the other way",
}
FEATURES = (
    *OWN_FEATURES,
    *(f"{turn}_{name}" for turn in ("left", "forward", "right") for name in BRANCH_FEATURES),
)

_OWN = records(**dict.fromkeys(OWN_FEATURES, np.float32))
_BRANCH = records(**dict.fromkeys(BRANCH_FEATURES, np.float32))
_CLOSE_STEPS = 4


class _Traffic(NamedTuple):
    holder: Array  # (resources,) the train on it
    # (nodes,) the two soonest trains due at a node, if all run non-stop by their shortest routes.
    # With two, a train can always look past itself.
    due_train: Array  # (nodes, 2)
    due_steps: Array  # (nodes, 2)
    siblings: Array  # (resources, 4) the node of each heading


def observe(view: RailView) -> tuple[Array, Array]:
    """Fresh arrays: (trains, len(FEATURES)) float32 in [-1, 1], and (trains, 5) int8 masks.

    Each branch is followed along the shortest route for `SIGHT` cells. Nearness is 1 at the next
    cell, and falls evenly to 0 out of sight.
    """
    trains, network = len(view.trains), view.network
    own, branches = np.zeros(trains, _OWN), np.zeros((trains, 3), _BRANCH)
    masks = np.zeros((trains, len(Action)), np.int8)
    traffic = _Traffic(
        np.full(network.resources, _NO_TRAIN, np.int32),
        np.full((len(network.nodes), 2), _NO_TRAIN, np.int32),
        np.full((len(network.nodes), 2), UNREACHABLE, np.int32),
        np.full((network.resources, 4), NO_NODE, np.int32),
    )
    _observe(
        network,
        view.timetable,
        view.trains,
        view.served,
        view.step,
        view.max_steps,
        view.penalties.own_brake,
        traffic,
        own,
        branches,
        masks,
    )
    rows = np.hstack([part.view(np.float32).reshape(trains, -1) for part in (own, branches)])
    return np.clip(rows, -1, 1, out=rows), masks


@kernel
def _observe(
    network: Network,
    timetable: Timetable,
    trains: Array,
    served: Array,
    step: int,
    max_steps: int,
    brake: float,
    traffic: _Traffic,
    own: Array,
    branches: Array,
    masks: Array,
) -> None:
    _survey(network, timetable, trains, traffic)
    for number in range(len(trains)):
        train, service, mine = trains[number], timetable.services[number], own[number]
        masks[number, Action.NOTHING.value] = 1
        if train.state == State.DONE:
            mine.done = 1
            continue
        on_map = train.node != NO_NODE
        node = train.node if on_map else service.origin
        held = train.broken_steps if on_map else earliest_entry(service, train, step) - step - 1
        start = step + held + (not on_map)
        distance = timetable.distances[service.target, node]
        arrival = start + steps_to_cover(service, distance, train.progress)

        mine.off_map = not on_map
        mine.moving = train.state == State.MOVING
        mine.standing = on_map and train.state != State.MOVING
        mine.held = held / SIGHT
        mine.speed = service.speed / service.cell_length
        mine.at_exit = not on_map or steps_to_cover(service, 1, train.progress) == 1
        mine.distance = distance / LONG
        mine.slack = (service.latest_arrival - arrival) / LONG
        mine.time_left = (max_steps - arrival) / LONG
        mine.brake_price = brake * mine.speed / max_steps
        mine.follower = _nearness(_due_in(traffic, node, number) - 1)
        cells, due = _nearest_stop(timetable, served, service, node)
        if cells < UNREACHABLE:
            mine.at_stop = cells == 0
            mine.stop_slack = (due - start - steps_to_cover(service, cells, train.progress)) / LONG

        masks[number, Action.STOP.value] = (
            on_map and held == 0 and not network.nodes[node].must_turn
        )
        for turn in range(3):
            first, branch = network.moves[node, turn], branches[number, turn]
            if first == NO_NODE:
                continue
            masks[number, Action.LEFT.value + turn] = held == 0
            if timetable.distances[service.target, first] < UNREACHABLE:
                branch.open = 1
                branch.detour = (timetable.distances[service.target, first] + 1 - distance) / SIGHT
                branch.to_stop = _nearest_stop(timetable, served, service, first)[0] / LONG
                _look_along(network, timetable, trains, traffic, number, node, first, branch)


@routine
def _survey(network: Network, timetable: Timetable, trains: Array, traffic: _Traffic) -> None:
    for node in range(len(network.nodes)):
        traffic.siblings[network.nodes[node].resource, network.nodes[node].heading] = node
    for number in range(len(trains)):
        train, service = trains[number], timetable.services[number]
        if train.node == NO_NODE:
            continue
        traffic.holder[network.nodes[train.node].resource] = number
        node = train.node
        for cells in range(1, SIGHT + 1):
            node = _onward(network, timetable, service, node)
            if node == NO_NODE:
                break
            steps = train.broken_steps + steps_to_cover(service, cells, train.progress)
            if steps < traffic.due_steps[node, 0]:
                traffic.due_train[node, 1] = traffic.due_train[node, 0]
                traffic.due_steps[node, 1] = traffic.due_steps[node, 0]
                traffic.due_train[node, 0], traffic.due_steps[node, 0] = number, steps
            elif steps < traffic.due_steps[node, 1]:
                traffic.due_train[node, 1], traffic.due_steps[node, 1] = number, steps


@routine
def _look_along(
    network: Network,
    timetable: Timetable,
    trains: Array,
    traffic: _Traffic,
    number: int,
    previous: int,
    node: int,
    branch: Record,
) -> None:
    service = timetable.services[number]
    can_pass = False
    for cells in range(SIGHT):
        here, near = network.nodes[node], _nearness(cells)
        came_from = network.nodes[previous].resource
        steps = steps_to_cover(service, cells + 1, trains[number].progress)
        for heading in range(4):
            sibling = traffic.siblings[here.resource, heading]
            if sibling == NO_NODE:
                continue
            oncoming = _leads_to(network, sibling, came_from)
            can_pass |= oncoming and network.nodes[sibling].exits > 1
            due = _due_in(traffic, sibling, number)
            if abs(due - steps) <= _CLOSE_STEPS:
                branch.rival = max(branch.rival, near)
            if oncoming and due < UNREACHABLE:
                branch.rival_opposing = max(branch.rival_opposing, near)

        other = traffic.holder[here.resource]
        if other != _NO_TRAIN and other != number:
            oncoming = _leads_to(network, trains[other].node, came_from)
            if cells == 0:
                branch.occupied = 1
            if oncoming and branch.opposing == 0:
                branch.opposing, branch.head_on = near, not can_pass
            branch.opposing_count += oncoming / 4
            if not oncoming and branch.leader == 0:
                leader = timetable.services[other]
                branch.leader, branch.leader_speed = near, leader.speed / leader.cell_length
            if trains[other].state != State.MOVING and branch.stopped == 0:
                branch.stopped, branch.stopped_steps = near, trains[other].broken_steps / SIGHT

        if here.exits > 1:
            branch.switch, can_pass = max(branch.switch, near), True
        if here.entries > 1:
            branch.merge = max(branch.merge, near)
        previous, node = node, _onward(network, timetable, service, node)
        if node == NO_NODE:
            return


@inlined
def _onward(network: Network, timetable: Timetable, service: Record, node: int) -> int:
    """The next node of a shortest route, or NO_NODE at its end."""
    nearer = timetable.distances[service.target, node] - 1
    for turn in range(3):
        ahead = network.moves[node, turn]
        if ahead != NO_NODE and timetable.distances[service.target, ahead] == nearer:
            return ahead
    return NO_NODE


@inlined
def _leads_to(network: Network, node: int, resource: int) -> bool:
    for turn in range(3):
        ahead = network.moves[node, turn]
        if ahead != NO_NODE and network.nodes[ahead].resource == resource:
            return True
    return False


@inlined
def _due_in(traffic: _Traffic, node: int, looker: int) -> int:
    return traffic.due_steps[node, 1 if traffic.due_train[node, 0] == looker else 0]


@inlined
def _nearness(cells: int) -> float:
    return max(0.0, 1 - cells / SIGHT)


@inlined
def _nearest_stop(
    timetable: Timetable, served: Array, service: Record, node: int
) -> tuple[int, int]:
    """Cells to the nearest unserved stop, and the step at which the train is due there."""
    nearest, due = UNREACHABLE, 0
    for index in range(service.first_stop, service.end_stop):
        stop = timetable.stops[index]
        if not served[index] and timetable.distances[stop.place, node] < nearest:
            nearest, due = timetable.distances[stop.place, node], stop.latest_arrival
    return nearest, due
