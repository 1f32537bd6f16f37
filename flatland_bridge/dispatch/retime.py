"""Absorbs delays by moving plans later, while every resource keeps its order of trains.

The order came from a schedule without conflicts, so no train waits for another in a circle, and
waiting longer cannot change that: a retimed schedule has no deadlock.
"""

import numpy as np

from flatland_bridge.dispatch.plans import TrainPlans
from flatland_bridge.dispatch.schedule import NO_PLAN, Schedule
from flatland_bridge.dispatch.table import IntervalTable, slot_of
from flatland_bridge.engine.network import Network
from warehouse_env.support.jit import Array, inlined, kernel

_CLEAN = 1 << 30


def retimed(schedule: Schedule) -> dict[int, Array]:
    """The new path of each train that a delay touches, the soonest touched first.

    A train that is still off the map gets NO_PLAN, so that it passes the delay on to no one.
    """
    plans = schedule.plans
    delays = np.zeros((len(plans.end), int(plans.end.max()) + 1), np.int32)
    touched_at = np.full(len(plans.end), _CLEAN)
    _spread(schedule.network, schedule.table, plans, delays, touched_at)
    paths = {}
    for train in np.argsort(touched_at, kind="stable")[: np.sum(touched_at < _CLEAN)].tolist():
        paths[train] = NO_PLAN
        if plans.starts[train]["on_map"]:
            path, delay = schedule.path(train), delays[train, plans.first[train] : plans.end[train]]
            path["enter"] += delay
            path["ready"] += delay
            path["leave"] += np.append(delay[1:], delay[-1])
            paths[train] = path
    return paths


@kernel
def _spread(
    network: Network, table: IntervalTable, plans: TrainPlans, delays: Array, touched_at: Array
) -> None:
    """Fill in the least delay of entering each visit, and the step of each train's first."""
    unspread = np.full(len(delays), _CLEAN)  # each train's first visit with a new delay
    for train in range(len(delays)):
        if plans.behind[train]:
            first = plans.first[train]
            touched_at[train] = 0
            if plans.starts[train].on_map:
                visit = plans.visits[train, first]
                delays[train, first + 1], unspread[train] = visit.ready - visit.leave, first + 1

    while unspread.min() < _CLEAN:
        for train in range(len(delays)):
            since, unspread[train] = unspread[train], _CLEAN
            for index in range(since, plans.end[train]):
                before = plans.visits[train, index - 1]
                carried = delays[train, index - 1] - (before.leave - before.ready)
                delay = delays[train, index] = max(delays[train, index], carried)
                if delay == 0:
                    continue
                # The same delay holds the cell behind, and the target for its one step.
                for held in range(index - 1, index + (index + 1 == plans.end[train])):
                    _hold(network, table, plans, train, held, delay, delays, touched_at, unspread)


@inlined
def _hold(
    network: Network,
    table: IntervalTable,
    plans: TrainPlans,
    train: int,
    index: int,
    delay: int,
    delays: Array,
    touched_at: Array,
    unspread: Array,
) -> None:
    """A visit ends later by `delay`: make the next train on its resource wait for that."""
    visit = plans.visits[train, index]
    resource = network.nodes[visit.node].resource
    for slot in range(slot_of(table, resource, train, visit.enter) + 1, table.counts[resource]):
        stay = table.stays[resource, slot]
        wait = visit.leave + delay - stay.start
        if wait <= 0:
            return
        touched_at[stay.train] = min(touched_at[stay.train], stay.start)
        if plans.starts[stay.train].on_map:
            if wait > delays[stay.train, stay.visit]:
                delays[stay.train, stay.visit] = wait
                unspread[stay.train] = min(unspread[stay.train], stay.visit)
            return
