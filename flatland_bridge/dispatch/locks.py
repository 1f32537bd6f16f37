"""Directional locks on long single-track corridors. A lane is one direction of one corridor."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.dispatch.plans import TrainPlans
from flatland_bridge.dispatch.table import (
    IntervalTable,
    add,
    gap_end,
    gap_start,
    new_table,
    remove,
    slot_after,
)
from flatland_bridge.engine.network import Network
from warehouse_env.support.jit import Array, inlined, kernel

NO_LANE = -1
_LOOK_UPS = 8


class Locks(NamedTuple):
    lane: Array  # (nodes,) or NO_LANE; lanes 2k and 2k + 1 run against each other
    length: Array  # (lanes,) cells
    table: IntervalTable  # one row a lane, holding the times at which trains are in it


def new_locks(network: Network, shortest: int | None, room: int) -> Locks:
    """Find the corridors of at least `shortest` cells; with None, there are no locks."""
    lane = np.full(len(network.nodes), NO_LANE, np.int32)
    lengths: list[int] = []
    for along, against in _corridors(network) if shortest else ():
        if len(along) >= (shortest or 0):
            lane[along], lane[against] = len(lengths), len(lengths) + 1
            lengths += [len(along)] * 2
    return Locks(lane, np.array(lengths, np.int32), new_table(len(lengths), room))


def _corridors(network: Network) -> list[tuple[list[int], list[int]]]:
    """The nodes, one way and the other, of each longest chain of cells of plain track."""
    nodes = network.nodes
    in_cell = network.node_at[nodes["row"], nodes["column"]]
    plain = ((in_cell >= 0).sum(axis=1) == 2) & (nodes["exits"] == 1)
    opposite = np.maximum(in_cell, 0).sum(axis=1) - np.arange(len(nodes))
    onward = network.moves.max(axis=1)
    inner = np.zeros(len(nodes), bool)
    inner[onward[plain]] = True
    corridors = []
    for node in np.flatnonzero(plain & ~inner).tolist():
        chain: list[int] = []
        while plain[node] and len(chain) < len(nodes):
            chain.append(node)
            node = onward[node]
        if chain[0] < opposite[chain[-1]]:  # each corridor is found from both its ends
            corridors.append((chain, opposite[chain].tolist()))
    return corridors


@inlined
def clear_of_locks(locks: Locks, lane: int, first: int, last: int, pace: float) -> tuple[int, int]:
    """The first span of entry times from `first` on that gets through before an opposing lock."""
    against, transit = lane ^ 1, int(np.ceil(locks.length[lane] * pace))
    for _ in range(_LOOK_UPS):
        slot = slot_after(locks.table, against, first)
        first = max(first, gap_start(locks.table, against, slot))
        closes = gap_end(locks.table, against, slot)
        if first + transit <= closes:
            return first, min(last, closes - transit)
        first = max(first, closes)
    return first, last


@kernel
def relock(locks: Locks, plans: TrainPlans, train: int) -> None:
    """Make a train's locks those of its present plan. A stub locks nothing."""
    table = locks.table
    for lane in range(len(locks.length)):
        for slot in range(table.counts[lane] - 1, -1, -1):
            if table.stays[lane, slot].train == train:
                remove(table, lane, slot)
    first, end = plans.first[train], plans.end[train]
    since = first
    for index in range(first, end - 1):
        visit = plans.visits[train, index]
        lane = locks.lane[visit.node]
        if index + 2 == end or locks.lane[plans.visits[train, index + 1].node] != lane:
            if lane != NO_LANE and table.counts[lane] < table.stays.shape[1]:
                add(table, lane, plans.visits[train, since].enter, visit.leave, train)
            since = index + 1
