"""Timed paths, and keeping them in step with the reservation table and with the real trains."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.dispatch.table import NO_RESOURCE, IntervalTable, add, remove, slot_of
from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.view import RailAction, State, Timetable, earliest_entry, steps_to_cover
from warehouse_env.support.jit import Array, inlined, kernel, records, routine

# A path is an array of visits. It ends at the target, unless it is a *stub*: a lone visit that
# only holds the cell of a train that has no plan.
VISIT = records(
    node=np.int32,
    enter=np.int32,  # the step that brings the train here
    ready=np.int32,  # the first step that could take it on
    leave=np.int32,  # the step that does; if later than `ready`, the train halts here
)
# Where the future of a train begins.
START = records(
    node=np.int32,  # its origin, while it is off the map
    on_map=np.bool_,
    standing=np.bool_,  # waiting on costs no brake
    done=np.bool_,
    entered=np.int32,
    ready=np.int32,  # the first step that could take it out of its cell, or onto the map
    progress=np.int64,
    next_stop=np.int32,  # the stop after the last one that it served
)


class TrainPlans(NamedTuple):
    visits: Array  # (trains, longest path + 1) VISIT
    first: Array  # (trains,) a train's plan is visits[train, first:end]
    end: Array  # (trains,)
    starts: Array  # (trains,) START
    behind: Array  # (trains,) whether the train can no longer keep its plan


def new_plans(trains: int, longest: int) -> TrainPlans:
    return TrainPlans(
        np.zeros((trains, longest + 1), VISIT),
        np.zeros(trains, np.int64),
        np.zeros(trains, np.int64),
        np.zeros(trains, START),
        np.zeros(trains, bool),
    )


@routine
def reserve(network: Network, table: IntervalTable, plans: TrainPlans, train: int) -> None:
    for index in range(plans.first[train], plans.end[train]):
        visit = plans.visits[train, index]
        node = network.nodes[visit.node]
        stay = add(table, node.resource, visit.enter, visit.leave, train)
        stay.visit, stay.heading, stay.onward = index, node.heading, NO_RESOURCE
        if index + 1 < plans.end[train]:
            stay.onward = network.nodes[plans.visits[train, index + 1].node].resource


@routine
def release(
    network: Network, table: IntervalTable, plans: TrainPlans, train: int, end: int
) -> None:
    """Take the train's visits before `end` out of the table."""
    for index in range(plans.first[train], end):
        visit = plans.visits[train, index]
        resource = network.nodes[visit.node].resource
        remove(table, resource, slot_of(table, resource, train, visit.enter))


@kernel
def follow(
    network: Network,
    timetable: Timetable,
    table: IntervalTable,
    plans: TrainPlans,
    trains: Array,
    served: Array,
    step: int,
) -> None:
    """Update `starts` and `behind` from the real trains, and forget the visits that are over."""
    for number in range(len(trains)):
        train, service, start = trains[number], timetable.services[number], plans.starts[number]
        if start.done:
            continue
        start.done = train.state == State.DONE
        start.on_map = train.node != NO_NODE
        start.standing = train.state != State.MOVING
        start.entered, start.progress = train.entered, train.progress
        if start.on_map:
            start.node = train.node
            start.ready = step + train.broken_steps + steps_to_cover(service, 1, train.progress)
        else:
            start.node, start.ready = service.origin, earliest_entry(service, train, step)
        start.next_stop = service.first_stop
        for stop in range(service.first_stop, service.end_stop):
            if served[stop]:
                start.next_stop = stop + 1

        first, end = plans.first[number], plans.end[number]
        if start.done:
            first = end
        elif start.on_map:
            while first < end and plans.visits[number, first].node != train.node:
                first += 1
        release(network, table, plans, number, first)
        plans.first[number], plans.behind[number] = first, False
        if first < end:
            visit = plans.visits[number, first]
            plans.behind[number] = start.ready > (visit.leave if start.on_map else visit.enter)
            if start.on_map:
                visit.ready = start.ready


@kernel
def drive(network: Network, plans: TrainPlans, step: int, actions: Array) -> None:
    """Each train's next action. It brakes, and it restarts, at the last possible moment."""
    for train in range(len(actions)):
        start, first = plans.starts[train], plans.first[train]
        visit, left = plans.visits[train, first], plans.end[train] - first
        actions[train] = RailAction.NOTHING.value
        if not start.on_map:
            if left > 0 and visit.enter <= step + 1:
                actions[train] = _turn(network, plans, train)
        elif left < 2:
            actions[train] = RailAction.STOP.value
        elif visit.leave <= start.ready or (not start.standing and start.ready > step + 1):
            actions[train] = _turn(network, plans, train)
        elif not start.standing:
            actions[train] = RailAction.STOP.value


@inlined
def _turn(network: Network, plans: TrainPlans, train: int) -> int:
    """The move along the plan. A symmetric switch needs it on every step, even in mid-cell."""
    first = plans.first[train]
    moves = network.moves[plans.visits[train, first].node]
    for turn in range(3):
        last = first + 1 == plans.end[train]  # its origin is its target: any move will do
        if moves[turn] != NO_NODE and (last or moves[turn] == plans.visits[train, first + 1].node):
            return RailAction.LEFT.value + turn
    return RailAction.NOTHING.value
