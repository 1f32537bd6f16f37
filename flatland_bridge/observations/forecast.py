"""Where the trains on the map will be, if each runs non-stop by its shortest route."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.view import Timetable, shortest_turn, steps_to_cover
from warehouse_env.support.jit import Array, Record, inlined, records, routine

SIGHT = 128  # cells of each route
NONE = -1

# Times count steps from now, so a train is in the cell that it enters at 0.
PASSAGE = records(
    train=np.int32,
    enter=np.int32,
    leave=np.int32,
    came=np.int32,  # the resource before this one, or NONE
    onward=np.int32,  # the resource after it, or NONE
    switches=np.int32,  # choices of route that the train has on its way here
    other=np.int32,  # the next passage of the same resource, or NONE
)


class Forecast(NamedTuple):
    first: Array  # (resources,) a passage of each, or NONE
    passages: Array  # (trains * (SIGHT + 1),) PASSAGE


def new_forecast(network: Network, trains: int) -> Forecast:
    return Forecast(
        np.full(network.resources, NONE, np.int32), np.empty(trains * (SIGHT + 1), PASSAGE)
    )


@routine
def foresee(network: Network, timetable: Timetable, trains: Array, forecast: Forecast) -> None:
    forecast.first[:] = NONE
    count = 0
    for number in range(len(trains)):
        train, service = trains[number], timetable.services[number]
        node, came, enter, switches = train.node, NONE, 0, 0
        for cells in range(SIGHT + 1):
            if node == NO_NODE:
                break
            here, passage = network.nodes[node], forecast.passages[count]
            node = onward(network, timetable, service, node)
            passage.train, passage.enter, passage.switches = number, enter, switches
            passage.leave = train.broken_steps + steps_to_cover(service, cells + 1, train.progress)
            passage.came, passage.onward = came, resource_of(network, node)
            passage.other, forecast.first[here.resource] = forecast.first[here.resource], count
            came, enter, count = here.resource, passage.leave, count + 1
            switches += here.exits > 1


@inlined
def onward(network: Network, timetable: Timetable, service: Record, node: int) -> int:
    """The next node of a shortest route, or NO_NODE at its end."""
    if timetable.distances[service.target, node] == 0:
        return NO_NODE
    if network.nodes[node].exits == 1 and not network.nodes[node].must_turn:
        return network.moves[node, 1]
    return network.moves[node, shortest_turn(network, timetable, service, node)]


@inlined
def resource_of(network: Network, node: int) -> int:
    return NONE if node == NO_NODE else network.nodes[node].resource


@inlined
def is_oncoming(passage: Record, came: int, ahead: int) -> bool:
    """To a train that passes from the resource `came` to `ahead`; either may be NONE."""
    return (came != NONE and passage.onward == came) or (ahead != NONE and passage.came == ahead)


@inlined
def gap(passage: Record, enter: int, leave: int, oncoming: bool) -> int:
    """Spare steps between two uses of a resource; negative if they conflict. Trains cannot swap."""
    return max(passage.enter - leave, enter - passage.leave) - oncoming


@inlined
def exposes(passage: Record, enter: int, oncoming: bool) -> bool:
    """Whether a train that came at `enter` and stayed would be met head-on.

    Plain track where it would not is a *refuge*.
    """
    return oncoming and passage.leave >= enter
