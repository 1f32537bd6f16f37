"""Allocation from outside the kernel: by the user's cost, or by hand."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from warehouse_env.layout.grid import NOBODY
from warehouse_env.sensing.view import View, order_records
from warehouse_env.simulation.coordinator.assignment import UNMATCHED, Market, match
from warehouse_env.simulation.coordinator.book import Book, entry, extent_of
from warehouse_env.simulation.coordinator.jobs import give_order
from warehouse_env.simulation.coordinator.state import Fleet
from warehouse_env.simulation.radio import NO_ORDER
from warehouse_env.simulation.rules import NEVER
from warehouse_env.support.jit import Array, frozen, kernel

ORDERS_OFFERED = 64  # of each pickup, or one for each free robot: a step must not walk the backlog
_MOST_COST = 1e15  # beyond this, the solver's sums would lose single steps


@kernel
def give_orders(fleet: Fleet, book: Book, pairs: Array) -> None:
    for pair in range(len(pairs)):
        give_order(fleet, book, pairs[pair, 0], pairs[pair, 1])


@kernel
def _list_oldest(book: Book, most: int, numbers: Array) -> int:
    """List each pickup's oldest pending orders. Returns how many there are."""
    count = 0
    for queue in book.queues:
        number, end = queue.oldest, count + most
        while number != NO_ORDER and count < end:
            numbers[count] = number
            number, count = entry(book, number).newer, count + 1
    return count


def oldest_of_each_pickup(book: Book, most: int) -> Array:
    """Pending orders, oldest first, as the view gives them."""
    extent = extent_of(book)
    numbers = np.empty(min(extent.pending, most * len(book.queues)), np.int64)
    numbers = np.sort(numbers[: _list_oldest(book, most, numbers)])
    return frozen(order_records(book.orders, extent.first, numbers))


def match_by_cost(
    view: View, book: Book, cost_of: Callable[..., Any], starvation_steps: int
) -> Array:
    """(pairs, 2) robots and orders: the cheapest matching under the user's cost."""
    robots = view.free_robots
    if not len(robots) or not view.backlog:
        return np.empty((0, 2), np.int64)
    orders = oldest_of_each_pickup(book, max(ORDERS_OFFERED, len(robots)))
    cost = _checked_costs(cost_of(view, robots, orders), (len(robots), len(orders)), view.step)
    cost[view.distances(view.cells[robots, None], orders["pickup"]) < 0] = np.inf
    (possible,) = np.nonzero(np.isfinite(cost).any(axis=0))
    starving = np.count_nonzero(
        orders["created"][possible] < np.int64(view.step - starvation_steps)
    )
    market = Market(cost, possible.copy(), np.empty(len(robots), np.int64))
    match(market, int(starving))
    matched = market.order_of != UNMATCHED
    return np.column_stack([robots[matched], orders["number"][possible[market.order_of[matched]]]])


def _checked_costs(given: Any, shape: tuple[int, int], step: int) -> Array:
    cost = np.array(given, np.float64, order="C")
    if cost.shape != shape:
        cause = f"shape {cost.shape}"
    elif np.isnan(cost).any():
        cause = "NaN"
    elif (abs(allowed := cost[cost != np.inf]) > _MOST_COST).any():
        cause = f"a cost of {allowed[abs(allowed).argmax()]:g}"
    else:
        return cost
    raise ValueError(
        f"At step {step} the allocator must give a {shape[0]} x {shape[1]} array (robots x orders)"
        f" of costs within ±{_MOST_COST:g}, or infinity to forbid a pair; it gave {cause}."
    )


def checked_pairs(view: View, book: Book, pairs: Iterable[Any] | Mapping[Any, Any]) -> Array:
    """(pairs, 2) free robots and pending orders, each at most once."""
    free, given = set(view.free_robots.tolist()), set()
    checked = []
    for pair in pairs.items() if isinstance(pairs, Mapping) else pairs:
        try:
            robot, order = pair
            robot = view.agents.index(robot) if isinstance(robot, str) else operator.index(robot)
            order = operator.index(order)
        except TypeError, ValueError:
            raise ValueError(f"Expected a robot and an order number, not {pair!r}.") from None
        if robot not in free:
            raise ValueError(f"Robot {robot} is not free: see view.free_robots.")
        if order in given or not _is_pending(book, order):
            raise ValueError(f"Order {order} is not pending: see view.pending_orders.")
        free.remove(robot)
        given.add(order)
        checked.append((robot, order))
    return np.array(checked, np.int64).reshape(-1, 2)


def _is_pending(book: Book, number: int) -> bool:
    extent = extent_of(book)
    if not extent.oldest <= number < extent.total:
        return False
    order = entry(book, number)
    return bool(order.closed_step == NEVER and order.robot == NOBODY)
