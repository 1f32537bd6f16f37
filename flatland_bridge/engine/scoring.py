"""The ECML 2026 reward: what each train pays, and the score."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE
from flatland_bridge.engine.view import (
    Penalties,
    RailView,
    State,
    Timetable,
    deadlocked,
    steps_to_cover,
)
from warehouse_env.support.jit import Array, Record, inlined, records, routine

KINDS = (
    "halts",
    "late",
    "stops_skipped",
    "stops_late",
    "stops_early",
    "not_reached",
    "cancelled",
)
_LEAST_FOR_NOT_REACHING = 100.0
_NEVER = -1
ACCOUNT = records(
    **dict.fromkeys(KINDS, np.float64),
    paid=np.float64,  # all of them, before this step
    charged_halts=np.int64,
    first_platform=np.int32,
    end_platform=np.int32,
)
# One node of one stop of one train.
PLATFORM = records(
    stop=np.int32,
    node=np.int32,
    arrival=np.int32,  # the step of its last visit, or _NEVER
    stood=np.bool_,
    late=np.float64,  # the prices of its cheapest visit that is over
    early=np.float64,
)


class Books(NamedTuple):
    accounts: Array  # (trains,) ACCOUNT
    platforms: Array  # PLATFORM, by train, stop and node
    served: Array  # (stops,) bool
    prices: Penalties
    any_platform_serves: bool  # as from 4.3.0


def new_books(timetable: Timetable, prices: Penalties, rules: str) -> Books:
    stops, nodes = np.nonzero(timetable.distances[timetable.stops["place"]] == 0)
    platforms = np.zeros(len(stops), PLATFORM)
    platforms["stop"], platforms["node"] = stops, nodes
    platforms["arrival"], platforms["late"] = _NEVER, np.inf
    accounts = np.zeros(len(timetable.services), ACCOUNT)
    accounts["first_platform"] = stops.searchsorted(timetable.services["first_stop"])
    accounts["end_platform"] = stops.searchsorted(timetable.services["end_stop"])
    served = np.zeros(len(timetable.stops), np.bool_)
    return Books(accounts, platforms, served, prices, rules != "4.2.6")


@inlined
def platforms_of(books: Books, number: int) -> range:
    return range(books.accounts[number].first_platform, books.accounts[number].end_platform)


@inlined
def charge_halt(books: Books, service: Record, number: int, by_choice: bool) -> None:
    price = books.prices.own_brake if by_choice else books.prices.forced_stop
    books.accounts[number].halts += service.speed / service.cell_length * price
    books.accounts[number].charged_halts += price != 0


@inlined
def note_place(
    books: Books, timetable: Timetable, number: int, left: int, train: Record, step: int
) -> None:
    """After a train's move from the node `left`, which may be where it still is."""
    for index in platforms_of(books, number):
        platform = books.platforms[index]
        if platform.node == train.node:
            platform.arrival = platform.arrival if left == train.node else step
            platform.stood |= train.state == State.STOPPED
            books.served[platform.stop] |= platform.stood
        elif platform.node == left:
            early = max(timetable.stops[platform.stop].earliest_departure - step, 0)
            _end_visit(books, timetable, platform, books.prices.early_from_stop * early)


@inlined
def _end_visit(books: Books, timetable: Timetable, platform: Record, early: float) -> None:
    due = timetable.stops[platform.stop].latest_arrival
    late = books.prices.late_at_stop * max(platform.arrival - due, 0)
    if late + early < platform.late + platform.early:
        platform.late, platform.early = late, early


@routine
def close_account(
    books: Books, timetable: Timetable, number: int, train: Record, step: int
) -> None:
    """When a train arrives, or else when the episode ends."""
    account, service = books.accounts[number], timetable.services[number]
    if train.state == State.DONE:
        account.late = max(step - service.latest_arrival, 0)
    else:
        node = service.origin if train.node == NO_NODE else train.node
        cells = timetable.distances[service.target, node]
        running = steps_to_cover(service, cells + 1, 0) if cells < UNREACHABLE else 0
        if train.node == NO_NODE:
            account.cancelled = books.prices.cancellation * running
        else:
            lateness = step + running - service.latest_arrival
            account.not_reached = max(lateness, _LEAST_FOR_NOT_REACHING)
    for index in platforms_of(books, number):
        if books.platforms[index].node == train.node:
            _end_visit(books, timetable, books.platforms[index], 0.0)
    for stop in range(service.first_stop, service.end_stop):
        _charge_stop(books, number, stop)


@inlined
def _charge_stop(books: Books, number: int, stop: int) -> None:
    """The cheapest visit counts. Of several platforms passed, 4.2.6 asks only whether the train
    stood at one, which Python's order of a set picks. Here it is the first in reading order.
    """
    account, late, early, passed, served = books.accounts[number], np.inf, 0.0, False, False
    for index in platforms_of(books, number):
        platform = books.platforms[index]
        if platform.stop != stop or platform.arrival == _NEVER:
            continue
        served |= platform.stood and (books.any_platform_serves or not passed)
        passed = True
        counts = platform.stood or not books.any_platform_serves
        if counts and platform.late + platform.early < late + early:
            late, early = platform.late, platform.early
    if served:
        account.stops_late += late
        account.stops_early += early
    else:
        account.stops_skipped += books.prices.skipped_stop


@inlined
def settle(account: Record) -> float:
    """This step's reward."""
    at_stops = account.stops_skipped + account.stops_late + account.stops_early
    owed = account.halts + account.late + at_stops + account.not_reached + account.cancelled
    reward, account.paid = account.paid - owed, owed
    return reward


def metrics_of(
    view: RailView, paid: Array, by_kind: Mapping[str, float], charged_halts: int, rules: str
) -> dict[str, Any]:
    trains = len(view.agents)
    delivered = int(np.count_nonzero(view.trains["state"] == State.DONE))
    return {
        "score": float(1 - np.minimum(paid, view.max_steps).sum() / (view.max_steps * trains)),
        "delivered_share": delivered / trains,
        "delivered": delivered,
        "trains": trains,
        "steps": view.step,
        "charged_halts": charged_halts,
        "stops_served": int(view.served.sum()),
        "deadlocked": len(deadlocked(view)),
        **{f"penalty_{kind}": float(by_kind[kind]) for kind in KINDS},
        "flatland_version": rules,
    }
