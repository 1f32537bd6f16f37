"""What a path costs: the reward's own penalties, and the expected harm from breakdowns."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.dispatch.plans import TrainPlans
from flatland_bridge.dispatch.table import IntervalTable, slot_after
from flatland_bridge.engine.network import Network
from flatland_bridge.engine.view import RailView, Timetable
from warehouse_env.support.jit import Array, Record, inlined, records, routine

NO_STOP = -1

TARIFF = records(
    pace=np.float64,  # steps a cell
    brake=np.float64,
    forced_stop=np.float64,
    harm=np.float64,  # of being held up by another train's breakdown
    running=np.float64,  # a step on the map
    haste=np.float64,  # a step of arriving later, however early
    due=np.int32,  # after this step, each further one costs 1
    margin=np.int32,  # in this many steps before `due`, each costs `margin_price`
    margin_price=np.float64,
    last_chance=np.int32,  # after this step, each further one costs `last_chance_price` more
    last_chance_price=np.float64,
    closing=np.int32,  # an arrival after this step costs `cancellation` more
    cancellation=np.float64,
    end_stop=np.int32,  # stops from here on are left out of account
    skipped_stop=np.float64,
    late_at_stop=np.float64,
    early_from_stop=np.float64,
)


class Prices(NamedTuple):
    tariffs: Array  # (trains,) TARIFF
    # By gap in steps: the chance a step that a train breaks down for longer than the gap.
    # Empty if breakdowns are left out of account.
    outlasts: Array
    opposing_weight: float


def reward_tariffs(view: RailView) -> Array:
    """The prices that the reward itself sets. Each dispatcher adjusts them."""
    services, penalties = view.timetable.services, view.penalties
    speed = services["speed"] / services["cell_length"]
    tariffs = np.zeros(len(services), TARIFF)
    tariffs["pace"] = 1 / speed
    tariffs["brake"] = penalties.own_brake * speed
    tariffs["forced_stop"] = penalties.forced_stop * speed
    tariffs["due"] = services["latest_arrival"]
    tariffs["end_stop"] = services["end_stop"]
    for name in ("skipped_stop", "late_at_stop", "early_from_stop"):
        tariffs[name] = getattr(penalties, name)
    return tariffs


@inlined
def arrival_price(tariff: Record, step: float) -> float:
    return (
        tariff.haste * step
        + max(0.0, step - tariff.due)
        + tariff.margin_price * min(max(0.0, step - tariff.due + tariff.margin), tariff.margin)
        + tariff.last_chance_price * max(0.0, step - tariff.last_chance)
        + tariff.cancellation * (step > tariff.closing)
    )


@inlined
def brake_price(tariff: Record, node: Record) -> float:
    return max(tariff.forced_stop, tariff.brake) if node.must_turn else tariff.brake


@inlined
def stop_at(timetable: Timetable, tariff: Record, next_stop: int, node: int) -> int:
    """The stop that a halt on this node would serve, wanted or not; else NO_STOP."""
    for stop in range(next_stop, tariff.end_stop):
        if timetable.distances[timetable.stops[stop].place, node] == 0:
            return stop
    return NO_STOP


@inlined
def call_price(
    timetable: Timetable, tariff: Record, next_stop: int, stop: int, enter: int, leave: int
) -> float:
    """The price of serving a stop at these times, and of the stops passed over to reach it."""
    return (
        tariff.skipped_stop * (stop - next_stop)
        + tariff.late_at_stop * max(0, enter - timetable.stops[stop].latest_arrival)
        + tariff.early_from_stop * max(0, timetable.stops[stop].earliest_departure - leave)
    )


@inlined
def risk(
    table: IntervalTable,
    prices: Prices,
    train: int,
    node: Record,
    slot: int,
    enter: int,
    leave: int,
) -> float:
    """The expected harm if, on this resource, one train breaks down ahead of another.

    It sums over each pair of the visit and a nearby stay, so a change to one path changes the
    total for the fleet by exactly the change in that path's price.
    """
    mine, outlasts, resource = prices.tariffs[train], prices.outlasts, node.resource
    total = 0.0
    for earlier in range(slot - 1, -1, -1):
        stay = table.stays[resource, earlier]
        gap = max(0, enter - stay.end)
        if gap >= len(outlasts):
            break
        weight = prices.opposing_weight if stay.heading != node.heading else 1.0
        total += weight * outlasts[gap] * _harm(prices.tariffs[stay.train], mine, gap)
    for later in range(slot, table.counts[resource]):
        stay = table.stays[resource, later]
        gap = max(0, stay.start - leave)
        if gap >= len(outlasts):
            break
        weight = prices.opposing_weight if stay.heading != node.heading else 1.0
        total += weight * outlasts[gap] * _harm(mine, prices.tariffs[stay.train], gap)
    return total


@inlined
def _harm(leader: Record, follower: Record, gap: int) -> float:
    # With no gap at all the follower cannot react, and pays for a forced stop.
    return leader.pace * (follower.harm + (follower.forced_stop if gap == 0 else follower.brake))


@routine
def plan_price(
    network: Network,
    timetable: Timetable,
    table: IntervalTable,
    plans: TrainPlans,
    prices: Prices,
    train: int,
) -> float:
    """The price of a train's plan, which must not be in the table. Stubs have only their risk."""
    tariff, start = prices.tariffs[train], plans.starts[train]
    first, end, next_stop = plans.first[train], plans.end[train], start.next_stop
    total = 0.0
    for index in range(first, end):
        visit = plans.visits[train, index]
        node = network.nodes[visit.node]
        here_now = start.on_map and index == first
        if index + 1 < end:
            total += tariff.running * (visit.leave - (visit.ready if here_now else visit.enter))
            if visit.leave > visit.ready:
                total += 0.0 if here_now and start.standing else brake_price(tariff, node)
                stop = stop_at(timetable, tariff, next_stop, visit.node)
                if stop != NO_STOP:
                    total += call_price(
                        timetable, tariff, next_stop, stop, visit.enter, visit.leave
                    )
                    next_stop = stop + 1
        elif not here_now:
            total += arrival_price(tariff, visit.enter)
            total += tariff.skipped_stop * max(0, tariff.end_stop - next_stop)
        if len(prices.outlasts):
            slot = slot_after(table, node.resource, visit.enter)
            total += risk(table, prices, train, node, slot, visit.enter, visit.leave)
    return total
