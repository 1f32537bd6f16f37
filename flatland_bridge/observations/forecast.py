"""Where the trains on the map will be, if each runs non-stop by its shortest route."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.view import Timetable, shortest_turn, steps_to_cover
from warehouse_env.support.jit import Array, Record, inlined, records, routine, unsigned

SIGHT = 128  # cells of each route
NONE = -1

_RING = SIGHT + 1

PASSAGE = records(
    train=np.int32,
    enter=np.int32,  # a step of the episode; the present one in the train's own cell
    leave=np.int32,
    came=np.int32,  # the resource before this one, or NONE
    onward=np.int32,  # the resource after it, or NONE
    other=np.int32,  # the next passage of the same resource, by falling train number; or NONE
    switches=np.int32,  # choices of route before it, counted from anywhere on the train's way
    node=np.int32,
)
_ROUTE = records(
    first=np.int64,  # its passages are numbered from this one, and kept in a ring
    end=np.int64,
    phase=np.int64,  # constant for as long as the train keeps to its times
    next_node=np.int32,  # after its last passage
)


class Forecast(NamedTuple):
    """Kept from step to step: a train that runs as foreseen costs one new passage for each cell."""

    first: Array  # (resources,) a passage of each, or NONE
    passages: Array  # (trains * _RING,) PASSAGE
    routes: Array  # (trains,) _ROUTE


def new_forecast(network: Network, trains: int) -> Forecast:
    first = np.full(network.resources, NONE, np.int32)
    return Forecast(first, np.empty(trains * _RING, PASSAGE), np.zeros(trains, _ROUTE))


@routine
def foresee(
    network: Network, timetable: Timetable, trains: Array, step: int, forecast: Forecast
) -> None:
    for number, train in enumerate(trains):
        route, service = forecast.routes[number], timetable.services[number]
        _drop_passed(network, forecast, number, train.node)
        if train.node == NO_NODE:
            continue
        untimed, start = route.end, step + train.broken_steps
        _extend(network, timetable, forecast, number)
        phase = start * service.speed - train.progress - route.first * service.cell_length
        untimed, route.phase = untimed if phase == route.phase else route.first, phase
        for position in range(untimed, route.end):
            passage, cells = forecast.passages[_slot(number, position)], position - route.first
            passage.enter = start + steps_to_cover(service, cells, train.progress)
            passage.leave = start + steps_to_cover(service, cells + 1, train.progress)
        present = present_passage(forecast, number)
        present.enter, present.came = step, NONE


@inlined
def present_passage(forecast: Forecast, number: int) -> Record:
    return forecast.passages[_slot(number, forecast.routes[number].first)]


@inlined
def _slot(number: int, position: int) -> int:
    return number * _RING + position % _RING


@inlined
def _drop_passed(network: Network, forecast: Forecast, number: int, node: int) -> None:
    """All of them, if the train has left its route."""
    route, passages = forecast.routes[number], forecast.passages
    while route.first < route.end and present_passage(forecast, number).node != node:
        slot = _slot(number, route.first)
        resource = network.nodes[passages[slot].node].resource
        before, index = NONE, forecast.first[resource]
        while index != slot:
            before, index = index, passages[index].other
        _point(forecast, resource, before, passages[slot].other)
        route.first += 1
    if route.first == route.end:
        route.next_node = node


@inlined
def _extend(network: Network, timetable: Timetable, forecast: Forecast, number: int) -> None:
    route, passages = forecast.routes[number], forecast.passages
    while route.next_node != NO_NODE and route.end - route.first < _RING:
        slot, resource = _slot(number, route.end), network.nodes[route.next_node].resource
        passage = passages[slot]
        passage.train, passage.node, passage.came, passage.switches = (
            number,
            route.next_node,
            NONE,
            0,
        )
        if route.first < route.end:
            last = passages[_slot(number, route.end - 1)]
            passage.came = network.nodes[last.node].resource
            passage.switches = last.switches + (network.nodes[last.node].exits > 1)
        route.next_node = onward(network, timetable, timetable.services[number], passage.node)
        passage.onward = resource_of(network, route.next_node)
        before, passage.other = NONE, forecast.first[resource]
        while passage.other != NONE and passages[passage.other].train > number:
            before, passage.other = passage.other, passages[passage.other].other
        _point(forecast, resource, before, slot)
        route.end += 1


@inlined
def _point(forecast: Forecast, resource: int, before: int, slot: int) -> None:
    """Make `slot` follow `before` among a resource's passages."""
    if before == NONE:
        forecast.first[resource] = slot
    else:
        forecast.passages[before].other = slot


@inlined
def onward(network: Network, timetable: Timetable, service: Record, node: int) -> int:
    """The next node of a shortest route, or NO_NODE at its end."""
    here = network.nodes[unsigned(node)]
    if timetable.distances[unsigned(service.target), unsigned(node)] == 0:
        return NO_NODE
    if (here.exits == 1) & (not here.must_turn):
        return network.moves[unsigned(node), 1]
    return network.moves[node, shortest_turn(network, timetable, service, node)]


@inlined
def resource_of(network: Network, node: int) -> int:
    return NONE if node == NO_NODE else network.nodes[unsigned(node)].resource


@inlined
def is_oncoming(passage: Record, came: int, ahead: int) -> bool:
    """To a train that passes from the resource `came` to `ahead`; either may be NONE."""
    return (came != NONE) & (passage.onward == came) | (ahead != NONE) & (passage.came == ahead)


@inlined
def gap(passage: Record, enter: int, leave: int, oncoming: bool) -> int:
    """Spare steps between two uses of a resource; negative if they conflict. Trains cannot swap."""
    return max(passage.enter - leave, enter - passage.leave) - oncoming


@inlined
def exposes(passage: Record, enter: int, oncoming: bool) -> bool:
    """Whether a train that came at `enter` and stayed would be met head-on.

    Plain track where it would not is a *refuge*.
    """
    return oncoming & (passage.leave >= enter)
