"""Flatland's rules of movement in a kernel, for training only: Flatland scores every result."""

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.view import RailAction, RailView, State, Timetable
from flatland_bridge.official.reader import view_after
from warehouse_env.support.jit import Array, Record, inlined, kernel, routine

_NO_TRAIN = -1


def advance(view: RailView, actions: Array, failures: Array) -> tuple[RailView, Array]:
    """The next view, and what each train pays for halting.

    `failures` has the length of a breakdown that strikes each train now, or 0. Stopping a train
    off the map is not supported.
    """
    trains, prices, step = view.trains.copy(), view.penalties, view.step + 1
    paid = _advance(
        view.network,
        view.timetable,
        trains,
        actions,
        failures,
        step,
        prices.own_brake,
        prices.forced_stop,
    )
    return view_after(view, trains, step), paid


@kernel
def _advance(
    network: Network,
    timetable: Timetable,
    trains: Array,
    actions: Array,
    failures: Array,
    step: int,
    own_brake: float,
    forced_stop: float,
) -> Array:
    heading_for = np.full(len(trains), NO_NODE)  # its own node, if it rolls on within the cell
    holders = np.full(network.resources, _NO_TRAIN, np.int32)
    for number, train in enumerate(trains):
        if train.state != State.DONE:
            train.broken_steps = train.broken_steps or failures[number]
            service = timetable.services[number]
            heading_for[number] = _intent(network, service, train, actions[number], step)
        if train.node != NO_NODE:
            holders[network.nodes[train.node].resource] = number
    _refuse(network, trains, heading_for, holders, np.zeros(network.resources, np.bool_))

    paid = np.zeros(len(trains))
    for number, train in enumerate(trains):
        service, was_moving = timetable.services[number], train.state == State.MOVING
        train.entered = step
        if heading_for[number] != NO_NODE:
            _move(timetable, service, train, heading_for[number])
        elif train.state != State.DONE:
            _stand(service, train, step)
        if was_moving and train.state == State.STOPPED:
            own = (
                actions[number] == RailAction.STOP.value and not network.nodes[train.node].must_turn
            )
            paid[number] = (own_brake if own else forced_stop) * service.speed / service.cell_length
    return paid


@inlined
def _intent(network: Network, service: Record, train: Record, action: int, step: int) -> int:
    """Where the train will be if nothing is in its way; NO_NODE if it does not roll."""
    on_map, told = train.node != NO_NODE, RailAction.LEFT.value <= action <= RailAction.RIGHT.value
    rolls = told or (action == RailAction.NOTHING.value and train.state == State.MOVING)
    early = train.state == State.WAITING or (not on_map and step < service.earliest_departure)
    node = train.node if on_map else service.origin
    ahead = network.moves[node, action - RailAction.LEFT.value if told else 1]
    if ahead == NO_NODE:
        ahead = network.moves[node, 1]
    if train.broken_steps or early or not rolls or ahead == NO_NODE:
        return NO_NODE
    return ahead if on_map and train.progress + service.speed >= service.cell_length else node


@routine
def _refuse(
    network: Network, trains: Array, heading_for: Array, holders: Array, claimed: Array
) -> None:
    """A free cell goes to the lowest number. Trains may follow closely, but not swap."""
    for number in range(len(trains)):
        if _leaves(trains, heading_for, number):
            resource = network.nodes[heading_for[number]].resource
            if claimed[resource]:
                heading_for[number] = NO_NODE
            claimed[resource] = True
    changed = True
    while changed:
        changed = False
        for number in range(len(trains)):
            if not _leaves(trains, heading_for, number):
                continue
            holder = holders[network.nodes[heading_for[number]].resource]
            if holder != _NO_TRAIN and (
                not _leaves(trains, heading_for, holder)
                or holders[network.nodes[heading_for[holder]].resource] == number
            ):
                heading_for[number], changed = NO_NODE, True


@inlined
def _leaves(trains: Array, heading_for: Array, number: int) -> bool:
    return heading_for[number] != NO_NODE and heading_for[number] != trains[number].node


@inlined
def _move(timetable: Timetable, service: Record, train: Record, node: int) -> None:
    if train.node != NO_NODE:
        train.progress = (train.progress + service.speed) % service.cell_length
    train.state, train.node = State.MOVING.value, node
    if timetable.distances[service.target, node] == 0:
        train.state, train.node, train.progress = State.DONE.value, NO_NODE, 0


@inlined
def _stand(service: Record, train: Record, step: int) -> None:
    if train.broken_steps:
        train.state = State.BROKEN_OFF_MAP.value if train.node == NO_NODE else State.BROKEN.value
        train.broken_steps -= 1
    elif train.node != NO_NODE:
        train.state = State.STOPPED.value
    else:
        train.state = (
            State.WAITING.value if step < service.earliest_departure else State.READY.value
        )
