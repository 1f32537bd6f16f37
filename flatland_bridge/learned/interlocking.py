"""Lets a train into its next cell only if all trains can still be cleared from there."""

from typing import Any, NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import (
    RailAction,
    RailView,
    State,
    Timetable,
    is_move,
    rolls,
    steps_held,
    turn_of,
)
from flatland_bridge.learned.clearance import Clearances, Trial, clear_all, new_clearances
from flatland_bridge.observations import Sheets
from flatland_bridge.observations.forecast import NONE
from warehouse_env.support.jit import Array, inlined, kernel, records, routine

_STAYS, _ASKS, _GOES = range(3)
_UNKNOWN = NO_NODE - 1
REQUEST = records(
    seen=np.int32,  # its node in the last step
    node=np.int32,  # that it asks to enter
    blocker=np.int32,  # the train that it was refused for in this step, or NONE
    verdict=np.int8,
)
_OCCUPANCY = records(standing=np.int32, admitted=np.int32)
TALLY = records(slot=np.int64, lost=np.int64, refused=np.int64, diverted=np.int64)


class _Signals(NamedTuple):
    network: Network
    timetable: Timetable
    # The node that each train has been admitted to. One that then broke down, or was held up by
    # another's breakdown, is still a cell behind, and must go on.
    places: Array
    requests: Array  # (trains,) REQUEST
    resources: Array  # (resources,) _OCCUPANCY
    tally: Array  # (1,) TALLY
    clearances: Clearances
    trial: Trial


class Interlocking:
    """For one episode, which it may join at any step, or go back in."""

    def __init__(self, view: RailView) -> None:
        network, trains = view.network, len(view.trains)
        self.requests, resources = (
            np.zeros(trains, REQUEST),
            np.empty(network.resources, _OCCUPANCY),
        )
        self.requests["seen"], resources["standing"], resources["admitted"] = NO_NODE, NONE, NONE
        own = np.full(trains, NO_NODE, np.int32), self.requests, resources, np.zeros(1, TALLY)
        self._signals = _Signals(network, view.timetable, *own, *new_clearances(network, trains))
        self._next_step = 0

    def guard(self, now: Any, actions: Array) -> None:
        """Change `actions`: a refused train takes its other branch if that is safe, or else stops.

        `now` has the `trains` and `step` of a view.
        """
        _guard(self._signals_at(now.step), now.trains, now.step, actions)
        self._next_step += 1

    def close_branches(self, now: Any, sheets: Sheets) -> None:
        """For each train that decides on a switch, mask the branch that would be refused."""
        _close_branches(self._signals_at(now.step), now.trains, sheets.required, sheets.masks)

    def counters(self) -> dict[str, int]:
        return {name: int(self._signals.tally[name][0]) for name in ("refused", "diverted")}

    def _signals_at(self, step: int) -> _Signals:
        """After a jump in time, as by `restore`, no earlier admission holds."""
        if step != self._next_step:
            self.requests["seen"] = self._signals.places[:] = _UNKNOWN
        self._next_step = step
        return self._signals


@kernel
def _guard(signals: _Signals, trains: Array, step: int, actions: Array) -> None:
    _catch_up(signals, trains)
    for number in range(len(trains)):
        _ask(signals, trains, number, step, actions)
    # A leader is judged before its follower. Those left over wait for one another in a ring.
    patient = judged = True
    while patient or judged:
        patient, judged = patient and judged, False
        for number, request in enumerate(signals.requests):
            if request.verdict == _ASKS and not (patient and _follows_unjudged(signals, number)):
                _judge(signals, trains, number, actions)
                judged = True
    _wipe(signals, trains)


@kernel
def _close_branches(signals: _Signals, trains: Array, required: Array, masks: Array) -> None:
    network = signals.network
    _catch_up(signals, trains)
    for number, train in enumerate(trains):
        service, here = signals.timetable.services[number], train.node
        if not required[number] or here == NO_NODE or here != signals.places[number]:
            continue
        if network.nodes[here].exits < 2 or train.progress + service.speed < service.cell_length:
            continue
        for turn, node in enumerate(network.moves[here]):
            # A train that is there may be leaving.
            if node != NO_NODE and signals.resources[network.nodes[node].resource].admitted == NONE:
                safe = (
                    _is_due(signals, number, node)
                    or _lost_with(signals, number, node) <= signals.tally[0].lost
                )
                masks[number, RailAction.LEFT.value + turn] &= safe
    _wipe(signals, trains)


@routine
def _wipe(signals: _Signals, trains: Array) -> None:
    for number, train in enumerate(trains):
        for node in (train.node, signals.places[number]):
            if node != NO_NODE:
                resource = signals.resources[signals.network.nodes[node].resource]
                resource.standing = resource.admitted = NONE


@routine
def _catch_up(signals: _Signals, trains: Array) -> None:
    network, places, astray = signals.network, signals.places, False
    for number, train in enumerate(trains):
        request = signals.requests[number]
        if train.state == State.DONE:
            astray |= signals.clearances.next_of[signals.tally[0].slot, number] != NONE
            places[number] = NO_NODE
        elif train.node != request.seen and train.node != places[number]:
            astray = True
        request.seen = train.node
    for number, train in enumerate(trains):
        places[number] = train.node if astray else places[number]
        if train.node != NO_NODE:
            signals.resources[network.nodes[train.node].resource].standing = number
        if places[number] != NO_NODE:
            signals.resources[network.nodes[places[number]].resource].admitted = number
    if astray:
        tally, timetable = signals.tally[0], signals.timetable
        tally.lost = clear_all(
            network, timetable, places, signals.clearances, tally.slot, signals.trial
        )


@inlined
def _ask(signals: _Signals, trains: Array, number: int, step: int, actions: Array) -> None:
    train, service = trains[number], signals.timetable.services[number]
    request, steered = signals.requests[number], signals.network.steered
    request.node, request.blocker = NO_NODE, NONE
    if train.state != State.DONE and not steps_held(service, train, step):
        if signals.places[number] != train.node:
            request.node = signals.places[number]
        elif train.node == NO_NODE:
            request.node = service.origin if is_move(actions[number]) else NO_NODE
        elif (
            rolls(train, actions[number]) and train.progress + service.speed >= service.cell_length
        ):
            request.node = steered[train.node, turn_of(actions[number])]
    request.verdict = _STAYS if request.node == NO_NODE else _ASKS
    if train.node == NO_NODE:  # just repaired, it would enter even if told to stop
        actions[number] = RailAction.NOTHING.value


@inlined
def _follows_unjudged(signals: _Signals, number: int) -> bool:
    wanted = signals.network.nodes[signals.requests[number].node].resource
    leader = signals.resources[wanted].standing
    return leader != NONE and signals.requests[leader].verdict == _ASKS


@routine
def _judge(signals: _Signals, trains: Array, number: int, actions: Array) -> None:
    request, here, moves = signals.requests[number], trains[number].node, signals.network.moves
    granted = _admit(signals, number, request.node)
    if not granted and here != NO_NODE and here == signals.places[number]:
        for other in moves[here]:
            if not granted and other != NO_NODE and other != request.node:
                granted = _admit(signals, number, other)
        signals.tally[0].diverted += granted
    request.verdict = _GOES if granted else _STAYS
    signals.tally[0].refused += not granted
    if not granted:
        actions[number] = RailAction.NOTHING.value if here == NO_NODE else RailAction.STOP.value
        return
    request.blocker = NONE
    for turn in range(3):
        ahead = moves[signals.places[number] if here == NO_NODE else here, turn]
        if ahead != NO_NODE and (here == NO_NODE or ahead == signals.places[number]):
            actions[number] = RailAction.LEFT.value + turn


@routine
def _admit(signals: _Signals, number: int, node: int) -> bool:
    network, places, tally = signals.network, signals.places, signals.tally[0]
    request, which = signals.requests[number], network.nodes[node].resource
    resource, before = signals.resources[which], places[number]
    if resource.standing != NONE and signals.requests[resource.standing].verdict != _GOES:
        request.blocker = resource.standing
        return False
    if before == node:
        return True
    target = signals.timetable.services[number].target
    if resource.admitted != NONE or signals.timetable.distances[target, node] >= UNREACHABLE:
        request.blocker = resource.admitted
        return False
    passes, due = signals.clearances.passes[tally.slot], signals.clearances.due[tally.slot]
    if _is_due(signals, number, node):
        made = passes[due[which]]
        due[which], signals.clearances.next_of[tally.slot, number] = made.later, made.onward
    else:
        # Trains that were past saving when the interlocking joined do not hold up the others.
        lost = _lost_with(signals, number, node)
        if lost > tally.lost:
            request.blocker = NONE if due[which] == NONE else passes[due[which]].train
            return False
        tally.slot, tally.lost = 1 - tally.slot, lost
    places[number] = node
    resource.admitted = number
    if before != NO_NODE:
        signals.resources[network.nodes[before].resource].admitted = NONE
    return True


@inlined
def _is_due(signals: _Signals, number: int, node: int) -> bool:
    """Whether the clearance in force has this move next, both for the train and for the cell."""
    slot, clearances = signals.tally[0].slot, signals.clearances
    own = clearances.next_of[slot, number]
    due = clearances.due[slot, signals.network.nodes[node].resource]
    return own != NONE and own == due and clearances.passes[slot, own].node == node


@inlined
def _lost_with(signals: _Signals, number: int, node: int) -> int:
    """The trains that could not be cleared after this move. It fills the spare clearance."""
    network, timetable, places = signals.network, signals.timetable, signals.places
    spare, before, places[number] = 1 - signals.tally[0].slot, places[number], node
    lost = clear_all(network, timetable, places, signals.clearances, spare, signals.trial)
    places[number] = before
    return lost
