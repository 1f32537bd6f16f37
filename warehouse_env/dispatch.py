"""Allocation from outside the kernel: by the user's cost, or by hand."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from warehouse_env.compiled import Array, kernel
from warehouse_env.coordinator.assignment import UNMATCHED, Market, match
from warehouse_env.coordinator.book import Book
from warehouse_env.coordinator.jobs import give_order
from warehouse_env.coordinator.state import Fleet
from warehouse_env.view import View


@kernel
def give_orders(fleet: Fleet, book: Book, pairs: Array) -> None:
    for pair in range(len(pairs)):
        give_order(fleet, book, pairs[pair, 0], pairs[pair, 1])


def match_by_cost(view: View, cost_of: Callable[..., Any], starvation_steps: int) -> Array:
    """(pairs, 2) robots and orders: the cheapest matching under the user's cost."""
    robots = view.free_robots
    if not len(robots) or not len(orders := view.pending_orders):
        return np.empty((0, 2), np.int64)
    cost = np.array(cost_of(view, robots, orders), np.float64, order="C")
    if cost.shape != (len(robots), len(orders)) or not (cost > -np.inf).all():
        raise ValueError(
            f"At step {view.step} the allocator must give a {len(robots)} x {len(orders)} array"
            f" of costs (robots x orders) with no NaN; it gave shape {cost.shape}."
        )
    cost[view.distances(view.cells[robots, None], orders["pickup"]) < 0] = np.inf
    (possible,) = np.nonzero(np.isfinite(cost).any(axis=0))
    starving = np.count_nonzero(
        orders["created"][possible] < np.int64(view.step - starvation_steps)
    )
    market = Market(cost, possible.copy(), np.empty(len(robots), np.int64))
    match(market, int(starving))
    matched = market.order_of != UNMATCHED
    return np.column_stack([robots[matched], orders["number"][possible[market.order_of[matched]]]])


def checked_pairs(view: View, pairs: Iterable[Any] | Mapping[Any, Any]) -> Array:
    """(pairs, 2) free robots and pending orders, each at most once."""
    free, pending = set(view.free_robots.tolist()), set(view.pending_orders["number"].tolist())
    checked = []
    for pair in pairs.items() if isinstance(pairs, Mapping) else pairs:
        try:
            robot, order = pair
            robot = view.agents.index(robot) if isinstance(robot, str) else operator.index(robot)
            order = operator.index(order)
        except (TypeError, ValueError):
            raise ValueError(f"Expected a robot and an order number, not {pair!r}.") from None
        if robot not in free:
            raise ValueError(f"Robot {robot} is not free: see view.free_robots.")
        if order not in pending:
            raise ValueError(f"Order {order} is not pending: see view.pending_orders.")
        free.remove(robot)
        pending.remove(order)
        checked.append((robot, order))
    return np.array(checked, np.int64).reshape(-1, 2)
