"""Safe-interval search for one train's cheapest path through the reservation table.

A label says that the train can enter a node at any step from `first` to `last`, at one cost. The
span opens wherever the train is free to wait, and narrows as it runs non-stop between other trains.
So one label stands for many departure times, and a halt is priced only where none of them fits.
"""

from typing import NamedTuple

import numpy as np

from baselines.search import heap
from flatland_bridge.dispatch.locks import NO_LANE, Locks, clear_of_locks
from flatland_bridge.dispatch.plans import VISIT
from flatland_bridge.dispatch.prices import (
    NO_STOP,
    Prices,
    arrival_price,
    brake_price,
    call_price,
    risk,
    stop_at,
)
from flatland_bridge.dispatch.table import (
    FOREVER,
    IntervalTable,
    gap_end,
    gap_start,
    leaves_for,
    slot_after,
)
from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import Timetable, steps_to_cover
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

NO_PATH = 0
_NONE = -1
_PRIORITY_SCALE = 256  # the heap orders whole numbers
_DEAREST = 1e9

LABEL = records(
    node=np.int32,
    first=np.int32,
    last=np.int32,
    slot=np.int32,  # the gap of the node's resource that it lies in
    until=np.int32,  # the step by which the train must have left
    next_stop=np.int32,
    parent=np.int32,
    rival=np.int32,  # the label settled before it on the same node
    progress=np.int32,
    halted=np.bool_,  # the train waited on the parent's node
    cost=np.float64,
)
QUERY = records(
    train=np.int64,
    deadline=np.int64,  # the last step at which it may arrive
    bound=np.float64,  # only cheaper paths are of interest
    greed=np.float64,  # added to the estimate for each step still to run
    span=np.int64,  # times are priced in spans of at most this many steps
    overstay=np.bool_,  # a train may keep its own cell, whoever has claimed it
    any_departure=np.bool_,  # else only the first step of each gap at the origin is tried
    budget=np.int64,  # of labels
    labels=np.int64,  # made so far
)


class SippWorkspace(NamedTuple):
    query: Array  # (1,) QUERY
    labels: Array  # (most labels,) LABEL
    open: Array  # a heap of labels
    settled: Array  # (nodes,) the last label settled on each node
    path: Array  # (longest path,) VISIT: the result
    legs: Array  # (stops, 2) the fewest cells from each stop to the next, and to the target


class _Search(NamedTuple):
    network: Network
    timetable: Timetable
    table: IntervalTable
    locks: Locks
    prices: Prices
    work: SippWorkspace
    query: Record
    start: Record
    service: Record
    tariff: Record


def new_workspace(
    network: Network, timetable: Timetable, labels: int, longest: int
) -> SippWorkspace:
    distances, places = timetable.distances, timetable.stops["place"]
    legs = np.zeros((len(places), 2), np.int32)
    platforms = [np.flatnonzero(row == 0) for row in distances]
    for service in timetable.services:
        for stop in range(service.first_stop, service.end_stop):
            onward = places[stop + 1] if stop + 1 < service.end_stop else service.target
            from_platforms = distances[np.ix_((onward, service.target), platforms[places[stop]])]
            legs[stop] = from_platforms.min(axis=1, initial=UNREACHABLE)
    return SippWorkspace(
        np.zeros(1, QUERY),
        np.zeros(labels + 1, LABEL),
        heap.new_heap(labels),
        np.zeros(len(network.nodes), np.int32),
        np.zeros(longest, VISIT),
        legs,
    )


@kernel
def find_path(
    network: Network,
    timetable: Timetable,
    table: IntervalTable,
    locks: Locks,
    prices: Prices,
    starts: Array,
    work: SippWorkspace,
) -> int:
    """Answer `work.query` in `work.path`, and return the path's length or NO_PATH.

    The train must not be in the table. Of equal labels, the one made first is expanded first.
    """
    query = work.query[0]
    train = query.train
    service, tariff = timetable.services[train], prices.tariffs[train]
    search = _Search(
        network, timetable, table, locks, prices, work, query, starts[train], service, tariff
    )
    query.labels = 0
    heap.clear(work.open)
    work.settled[:] = _NONE
    if search.start.on_map:
        _begin_on_map(search)
    else:
        _begin_at_origin(search)

    while heap.size(work.open) and query.labels < query.budget:
        index = heap.pop(work.open)
        if timetable.distances[service.target, work.labels[index].node] == 0:
            return _trace(search, index)
        if _settle(search, index):
            # Plain track offers no choice, so it is run through without the heap.
            while index != _NONE:
                index = _expand(search, index)
    return NO_PATH


@routine
def _begin_on_map(search: _Search) -> None:
    start, table = search.start, search.table
    resource = search.network.nodes[start.node].resource
    slot = slot_after(table, resource, start.entered)
    until = FOREVER
    if not search.query.overstay:
        until = gap_end(table, resource, slot)
    # As if it had come just in time to run through the cell, and be out when it is ready.
    came = start.ready - steps_to_cover(search.service, 1, start.progress)
    index = _new_label(search, start.node, came, came, slot, _NONE, 0.0)
    label = search.work.labels[index]
    label.until, label.progress = until, start.progress
    _push(search, index)


@routine
def _begin_at_origin(search: _Search) -> None:
    start, table = search.start, search.table
    resource = search.network.nodes[start.node].resource
    for slot in range(slot_after(table, resource, start.ready), table.counts[resource] + 1):
        first = max(start.ready, gap_start(table, resource, slot))
        last = min(gap_end(table, resource, slot) - 1, search.query.deadline)
        if first <= last:
            last = last if search.query.any_departure else first
            _push(search, _new_label(search, start.node, first, last, slot, _NONE, 0.0))


@inlined
def _new_label(
    search: _Search, node: int, first: int, last: int, slot: int, parent: int, cost: float
) -> int:
    """Past the budget, all labels share one spare place and are never used."""
    index = min(search.query.labels, search.query.budget)
    search.query.labels = index + 1
    label = search.work.labels[index]
    label.node, label.first, label.last, label.slot = node, first, last, slot
    label.until = gap_end(search.table, search.network.nodes[node].resource, slot)
    label.parent, label.cost = parent, cost
    label.progress, label.next_stop, label.halted = 0, search.start.next_stop, False
    return index


@routine
def _push(search: _Search, index: int) -> None:
    label, query, tariff = search.work.labels[index], search.query, search.tariff
    cells = search.timetable.distances[search.service.target, label.node]
    steps = steps_to_cover(search.service, cells, label.progress) if cells else 0
    if index == query.budget or cells >= UNREACHABLE or label.first + steps > query.deadline:
        return
    rest = _price_via_stops(search, label, steps) if cells else np.inf
    direct = arrival_price(tariff, label.first + steps) + tariff.running * steps
    direct += tariff.skipped_stop * max(0, tariff.end_stop - label.next_stop)
    estimate = label.cost + min(rest, direct)
    if estimate < query.bound:
        priority = min(estimate + query.greed * steps, _DEAREST) * _PRIORITY_SCALE
        heap.push(search.work.open, int(priority), index)


@inlined
def _price_via_stops(search: _Search, label: Record, steps: int) -> float:
    """The cheapest way on that serves a run of consecutive stops, on empty track."""
    timetable, tariff, legs = search.timetable, search.tariff, search.work.legs
    best = np.inf
    if tariff.brake >= tariff.skipped_stop:
        return best
    for stop in range(label.next_stop, tariff.end_stop):
        cells = timetable.distances[timetable.stops[stop].place, label.node]
        time, cost = label.first + cells * tariff.pace, 0.0
        for served in range(stop, tariff.end_stop):
            call = timetable.stops[served]
            price = tariff.brake + tariff.late_at_stop * max(0.0, time - call.latest_arrival)
            cost += min(price - tariff.skipped_stop, 0.0)
            if price < tariff.skipped_stop:
                time = max(time + 1, call.earliest_departure - tariff.pace)
            arrival = max(time + legs[served, 1] * tariff.pace, label.first + steps)
            running = tariff.running * (arrival - label.first)
            best = min(best, cost + running + arrival_price(tariff, arrival))
            time += legs[served, 0] * tariff.pace
    return best + tariff.skipped_stop * (tariff.end_stop - label.next_stop)


@inlined
def _settle(search: _Search, index: int) -> bool:
    """Trim the times that cheaper labels already cover. Says whether any are left."""
    labels, query = search.work.labels, search.query
    label = labels[index]
    brake = brake_price(search.tariff, search.network.nodes[label.node])
    other = search.work.settled[label.node]
    while other != _NONE:
        rival = labels[other]
        other = rival.rival
        if rival.first > label.first or rival.slot != label.slot:
            continue
        if rival.progress != label.progress or rival.next_stop != label.next_stop:
            continue
        if rival.cost + brake <= label.cost and rival.last < label.first:
            return False
        if rival.cost <= label.cost + 1e-9 and rival.last >= label.first:
            label.first = rival.last + 1
            if label.first > label.last:
                return False
    if label.last - label.first >= query.span:
        # Risk differs along a long span, so the later part is left for a label of its own.
        cost = label.cost + (search.tariff.running * query.span if label.parent != _NONE else 0.0)
        first = label.first + query.span
        later = _new_label(search, label.node, first, label.last, label.slot, label.parent, cost)
        labels[later].progress, labels[later].next_stop = label.progress, label.next_stop
        labels[later].halted, label.last = label.halted, first - 1
        _push(search, later)
    label.rival, search.work.settled[label.node] = search.work.settled[label.node], index
    return True


@inlined
def _expand(search: _Search, index: int) -> int:
    """Make the labels that follow this one. One on plain track is returned, not pushed."""
    network, table, service = search.network, search.table, search.service
    label = search.work.labels[index]
    node = network.nodes[label.node]
    dwell = steps_to_cover(service, 1, label.progress)
    progress = label.progress + dwell * service.speed - service.cell_length
    soonest, latest = label.first + dwell, label.last + dwell
    cost = label.cost + search.tariff.running * dwell
    if len(search.prices.outlasts):
        cost += risk(
            table, search.prices, search.query.train, node, label.slot, label.first, soonest
        )
    standing = label.parent == _NONE and search.start.on_map and search.start.standing
    brake = 0.0 if standing else brake_price(search.tariff, node)
    stop = NO_STOP
    if brake < search.tariff.skipped_stop:
        stop = stop_at(search.timetable, search.tariff, label.next_stop, label.node)

    onward = _NONE
    for turn in range(3):
        ahead = network.moves[label.node, turn]
        if ahead == NO_NODE:
            continue
        resource = network.nodes[ahead].resource
        # Braking costs more on a symmetric switch, so the cell before it is a place to wait.
        wants_halt = standing or stop != NO_STOP
        wants_halt |= brake < brake_price(search.tariff, network.nodes[ahead])
        for slot in range(slot_after(table, resource, soonest), table.counts[resource] + 1):
            first, last = _entry_times(search, label, ahead, slot, soonest)
            if first > label.until:
                break
            if first <= min(last, latest):
                child = _new_label(search, ahead, first, min(last, latest), slot, index, cost)
                made = search.work.labels[child]
                made.progress, made.next_stop = progress, label.next_stop
                plain = node.exits == 1 and network.nodes[ahead].entries == 1 and onward == _NONE
                if plain and search.timetable.distances[service.target, ahead] > 0:
                    onward = child
                else:
                    _push(search, child)
            if (first > latest or wants_halt) and max(first, soonest + 1) <= last:
                first = max(first, soonest + 1)
                _halt(search, index, ahead, slot, first, last, soonest, progress, cost + brake)
    return onward if search.query.labels < search.query.budget else _NONE


@inlined
def _entry_times(
    search: _Search, label: Record, ahead: int, slot: int, soonest: int
) -> tuple[int, int]:
    """The first and last step at which the train may move from its label into a gap ahead."""
    table, nodes = search.table, search.network.nodes
    resource = nodes[ahead].resource
    first = max(soonest, gap_start(table, resource, slot))
    last = min(gap_end(table, resource, slot) - 1, label.until)
    if leaves_for(table, resource, slot, first, nodes[label.node].resource):
        first += 1  # the two trains would swap places
    lane = search.locks.lane[ahead]
    if lane != NO_LANE and lane != search.locks.lane[label.node]:
        return clear_of_locks(search.locks, lane, first, last, search.tariff.pace)
    return first, last


@routine
def _halt(
    search: _Search,
    parent: int,
    ahead: int,
    slot: int,
    first: int,
    last: int,
    soonest: int,
    progress: int,
    cost: float,
) -> None:
    """Wait on the parent's node, and move on between `first` and `last`."""
    label, tariff = search.work.labels[parent], search.tariff
    stop = stop_at(search.timetable, tariff, label.next_stop, label.node)
    came = search.start.entered if label.parent == _NONE and search.start.on_map else label.first
    # At a stop, leaving early and leaving on time have different prices.
    on_time = first
    if stop != NO_STOP:
        on_time = min(max(first, search.timetable.stops[stop].earliest_departure), last)
    for leave, until in ((first, on_time - 1), (on_time, last)):
        if leave > until:
            continue
        price = cost + tariff.running * (leave - soonest)
        if stop != NO_STOP:
            price += call_price(search.timetable, tariff, label.next_stop, stop, came, leave)
        index = _new_label(search, ahead, leave, until, slot, parent, price)
        child = search.work.labels[index]
        child.progress, child.halted = progress, True
        child.next_stop = label.next_stop if stop == NO_STOP else stop + 1
        _push(search, index)


@routine
def _trace(search: _Search, goal: int) -> int:
    labels, path = search.work.labels, search.work.path
    length, index = 0, goal
    while index != _NONE:
        length, index = length + 1, labels[index].parent
    if length > len(path):
        return NO_PATH

    label = labels[goal]
    visit = path[length - 1]
    visit.node, visit.enter = label.node, label.first
    visit.ready = visit.leave = label.first + 1
    for place in range(length - 2, -1, -1):
        halted, label = label.halted, labels[label.parent]
        visit, dwell = path[place], steps_to_cover(search.service, 1, label.progress)
        visit.node, visit.leave = label.node, path[place + 1].enter
        visit.enter = label.first if halted else visit.leave - dwell
        visit.ready = visit.enter + dwell
    if search.start.on_map:
        path[0].enter = search.start.entered
    return length
