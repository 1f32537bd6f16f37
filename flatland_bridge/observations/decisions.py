"""Which trains have a decision to make. Action 0 is a sound choice for each of the others."""

from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.view import State, Timetable, steps_held, steps_to_cover
from warehouse_env.support.jit import Array, Record, inlined, routine

PATIENCE = 4  # steps between the decisions of a train that is not moving


@routine
def find_decisions(
    network: Network,
    timetable: Timetable,
    trains: Array,
    served: Array,
    step: int,
    taken: Array,
    required: Array,
) -> bool:
    """Fill `required`, and return whether any is. `taken` starts and ends all false."""
    _mark(network, trains, taken, True)
    anyone = False
    for number, train in enumerate(trains):
        service = timetable.services[number]
        if train.state == State.DONE or steps_held(service, train, step):
            required[number] = False
        elif train.state != State.MOVING:
            # Out of phase with each other, two that wait for the same track seldom take it at once.
            required[number] = (step + number) % PATIENCE == 0
        elif steps_to_cover(service, 1, train.progress) > 1:
            required[number] = network.nodes[train.node].must_turn
        else:
            at_stop = _is_at_stop(timetable, service, served, train.node)
            required[number] = at_stop or _needs_care(network, taken, train.node)
        anyone |= required[number]
    _mark(network, trains, taken, False)
    return anyone


@inlined
def _mark(network: Network, trains: Array, taken: Array, value: bool) -> None:
    for train in trains:
        if train.node != NO_NODE:
            taken[network.nodes[train.node].resource] = value


@inlined
def _needs_care(network: Network, taken: Array, node: int) -> bool:
    """On a switch, or before a junction or another train."""
    if network.nodes[node].exits != 1 or network.nodes[node].must_turn:
        return True
    ahead = network.nodes[network.moves[node, 1]]
    return ahead.junction or taken[ahead.resource]


@inlined
def _is_at_stop(timetable: Timetable, service: Record, served: Array, node: int) -> bool:
    for stop in range(service.first_stop, service.end_stop):
        if not served[stop] and timetable.distances[timetable.stops[stop].place, node] == 0:
            return True
    return False
