"""The reservation table: for each resource, the stays of trains in order of their start.

Stays may overlap, as when a broken train overstays a claim. Gap `slot` of a resource is the free
time just before stay `slot`, and the last gap never ends. A gap may be empty.
"""

from typing import NamedTuple

import numpy as np

from warehouse_env.support.jit import Array, Record, inlined, records

FOREVER = 1 << 29
NO_RESOURCE = -1

STAY = records(
    start=np.int32,  # the train is there after steps start to end - 1
    end=np.int32,
    busy_until=np.int32,  # the latest end of this stay and all before it
    train=np.int32,
    visit=np.int32,  # its place in the train's path
    onward=np.int32,  # the resource that the train moves to, or NO_RESOURCE
    heading=np.int32,
)


class IntervalTable(NamedTuple):
    stays: Array  # (resources, room) STAY
    counts: Array  # (resources,)


def new_table(resources: int, room: int) -> IntervalTable:
    return IntervalTable(np.zeros((resources, room), STAY), np.zeros(resources, np.int32))


@inlined
def slot_after(table: IntervalTable, resource: int, time: int) -> int:
    """The first stay that starts after `time`; also the first gap that reaches past `time`."""
    low, high = 0, table.counts[resource]
    while low < high:
        middle = (low + high) >> 1
        if table.stays[resource, middle].start <= time:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def gap_start(table: IntervalTable, resource: int, slot: int) -> int:
    return table.stays[resource, slot - 1].busy_until if slot > 0 else 0


@inlined
def gap_end(table: IntervalTable, resource: int, slot: int) -> int:
    return table.stays[resource, slot].start if slot < table.counts[resource] else FOREVER


@inlined
def leaves_for(table: IntervalTable, resource: int, slot: int, time: int, onward: int) -> bool:
    """Whether a train before gap `slot` moves on to the resource `onward` at just this time."""
    while slot > 0 and gap_start(table, resource, slot) >= time:
        slot -= 1
        if table.stays[resource, slot].end == time and table.stays[resource, slot].onward == onward:
            return True
    return False


@inlined
def slot_of(table: IntervalTable, resource: int, train: int, start: int) -> int:
    """Where a stay is that the table is known to hold."""
    slot = slot_after(table, resource, start) - 1
    while table.stays[resource, slot].train != train:
        slot -= 1
    return slot


@inlined
def add(table: IntervalTable, resource: int, start: int, end: int, train: int) -> Record:
    """Insert a stay, for the caller to fill in further. The caller makes sure there is room."""
    slot = slot_after(table, resource, start)
    for later in range(table.counts[resource], slot, -1):
        table.stays[resource, later] = table.stays[resource, later - 1]
    table.counts[resource] += 1
    stay = table.stays[resource, slot]
    stay.start, stay.end, stay.train = start, end, train
    _mend_busy_until(table, resource, slot)
    return stay


@inlined
def remove(table: IntervalTable, resource: int, slot: int) -> None:
    table.counts[resource] -= 1
    for later in range(slot, table.counts[resource]):
        table.stays[resource, later] = table.stays[resource, later + 1]
    _mend_busy_until(table, resource, slot)


@inlined
def _mend_busy_until(table: IntervalTable, resource: int, changed: int) -> None:
    for slot in range(changed, table.counts[resource]):
        stay = table.stays[resource, slot]
        busy_until = max(stay.end, gap_start(table, resource, slot))
        if slot > changed and stay.busy_until == busy_until:
            return
        stay.busy_until = busy_until
