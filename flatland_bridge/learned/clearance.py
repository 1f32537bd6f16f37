"""A proof that the trains on the map are not bound for deadlock: one way to clear them all.

As in the banker's algorithm (Dijkstra, 1965), trains drive to their targets one at a time while the
others stand. If none can, some first draw aside into a *refuge*: plain track that no oncoming train
needs. The result lists, for each resource, the order in which trains pass it.
"""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import Timetable
from flatland_bridge.observations.forecast import NONE, onward
from warehouse_env.support.jit import Array, inlined, outlined, records, routine

_SIDESTEPS = 2  # for each train
_MOST_PASSES = 1 << 22
PASS = records(
    node=np.int32,
    train=np.int32,
    later=np.int32,  # the next pass of the same resource, or NONE
    onward=np.int32,  # the train's next pass, or NONE
)
_TRAIN = records(node=np.int32, last=np.int32, sidesteps=np.int32)
_RESOURCE = records(holder=np.int32, last=np.int32, headings=np.int32)
_NODE = records(search=np.int64, parent=np.int32)


class Clearances(NamedTuple):
    """Two: the one in force, and one being tried."""

    passes: Array  # (2, capacity) PASS
    due: Array  # (2, resources) the next pass of each
    next_of: Array  # (2, trains) the next pass of each


class Trial(NamedTuple):
    """Scratch."""

    trains: Array  # _TRAIN
    resources: Array  # _RESOURCE
    nodes: Array  # _NODE
    waiting: Array  # the trains not yet cleared
    stack: Array
    counts: Array  # searches so far, and the passes of this trial


def new_clearances(network: Network, trains: int) -> tuple[Clearances, Trial]:
    nodes, resources = len(network.nodes), network.resources
    passes = np.empty((2, min((1 + _SIDESTEPS) * nodes * trains, _MOST_PASSES)), PASS)
    due, next_of = (np.full((2, count), NONE, np.int32) for count in (resources, trains))
    parts = np.zeros(trains, _TRAIN), np.zeros(resources, _RESOURCE), np.zeros(nodes, _NODE)
    lists = np.empty(trains, np.int32), np.empty(nodes + 1, np.int32), np.zeros(2, np.int64)
    return Clearances(passes, due, next_of), Trial(*parts, *lists)


@outlined
def clear_all(
    network: Network, timetable: Timetable, places: Array, into: Clearances, slot: int, trial: Trial
) -> int:
    """Fill one slot, for trains on these nodes. Returns how many could not be cleared."""
    into.due[slot, :] = into.next_of[slot, :] = NONE
    for resource in trial.resources:
        resource.holder = resource.last = NONE
    count = trial.counts[1] = 0
    for number, train in enumerate(trial.trains):
        train.node, train.last, train.sidesteps = places[number], NONE, 0
        if train.node != NO_NODE:
            trial.resources[network.nodes[train.node].resource].holder = number
            trial.waiting[count], count = number, count + 1
    to_refuges = False
    while count:
        left = moved = 0
        for number in trial.waiting[:count]:
            end = _find_way(network, timetable, trial, number, to_refuges)
            drove = end != NO_NODE and _book(network, into, slot, trial, number, end)
            if drove and not to_refuges:
                trial.resources[network.nodes[end].resource].holder = NONE
            else:
                trial.waiting[left], left = number, left + 1
            moved += drove
        if to_refuges and not moved:
            break
        count, to_refuges = left, not moved
        if to_refuges:
            _mark_headings(network, timetable, trial, count)
    return count


@routine
def _mark_headings(network: Network, timetable: Timetable, trial: Trial, count: int) -> None:
    """Those in which the waiting trains' shortest routes use each resource."""
    for resource in trial.resources:
        resource.headings = 0
    for number in trial.waiting[:count]:
        service, node = timetable.services[number], trial.trains[number].node
        while node != NO_NODE and timetable.distances[service.target, node] < UNREACHABLE:
            here = network.nodes[node]
            trial.resources[here.resource].headings |= 1 << here.heading
            node = onward(network, timetable, service, node)


@inlined
def _is_refuge(network: Network, trial: Trial, node: int) -> bool:
    here = network.nodes[node]
    return not here.junction and not trial.resources[here.resource].headings & ~(1 << here.heading)


@routine
def _find_way(
    network: Network, timetable: Timetable, trial: Trial, number: int, to_refuge: bool
) -> int:
    """Depth first, round the others. Returns the end of a way that `parent`s trace, or NO_NODE."""
    train, distances = trial.trains[number], timetable.distances[timetable.services[number].target]
    if to_refuge and train.sidesteps == _SIDESTEPS:
        return NO_NODE
    trial.counts[0] += 1
    search, size = trial.counts[0], 1
    trial.stack[0], trial.nodes[train.node].search = train.node, search
    while size:
        size -= 1
        node, first_new = trial.stack[size], size
        if distances[node] == 0:
            return NO_NODE if to_refuge else node
        for ahead in network.moves[node]:
            if ahead == NO_NODE or trial.nodes[ahead].search == search:
                continue
            holder = trial.resources[network.nodes[ahead].resource].holder
            if distances[ahead] < UNREACHABLE and (holder == NONE or holder == number):
                trial.nodes[ahead].search, trial.nodes[ahead].parent = search, node
                trial.stack[size], size = ahead, size + 1
        if (
            size > first_new + 1
            and distances[trial.stack[size - 2]] < distances[trial.stack[size - 1]]
        ):
            trial.stack[size - 2], trial.stack[size - 1] = (
                trial.stack[size - 1],
                trial.stack[size - 2],
            )
        # It draws up to the far end of a refuge, which leaves room behind it.
        if to_refuge and _is_refuge(network, trial, node):
            goes_on = size > first_new and _is_refuge(network, trial, trial.stack[size - 1])
            if not goes_on:
                train.sidesteps += node != train.node
                return NO_NODE if node == train.node else node
    return NO_NODE


@routine
def _book(
    network: Network, into: Clearances, slot: int, trial: Trial, number: int, end: int
) -> bool:
    """Move a train along the way just found. False if there is no room to note that."""
    train, passes, length, node = trial.trains[number], into.passes[slot], 0, end
    while node != train.node:
        trial.stack[length], length, node = node, length + 1, trial.nodes[node].parent
    if trial.counts[1] + length > len(passes):
        return False
    for index in range(trial.counts[1], trial.counts[1] + length):
        length -= 1
        new, which = passes[index], network.nodes[trial.stack[length]].resource
        new.node, new.train, new.later, new.onward = trial.stack[length], number, NONE, NONE
        resource = trial.resources[which]
        if resource.last == NONE:
            into.due[slot, which] = index
        else:
            passes[resource.last].later = index
        if train.last == NONE:
            into.next_of[slot, number] = index
        else:
            passes[train.last].onward = index
        resource.last = train.last = index
        trial.counts[1] += 1
    trial.resources[network.nodes[train.node].resource].holder = NONE
    trial.resources[network.nodes[end].resource].holder, train.node = number, end
    return True
