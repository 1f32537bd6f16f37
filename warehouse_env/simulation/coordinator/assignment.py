"""The cheapest matching of robots to orders: shortest augmenting paths with potentials."""

from typing import NamedTuple

import numpy as np

from warehouse_env.support.jit import Array, inlined, kernel, records, routine

UNMATCHED = -1
# `owner` is the row that holds the column, and `via` the column before it on the path.
COLUMN = records(price=np.float64, slack=np.float64, owner=np.int64, via=np.int64, seen=np.bool_)


class Market(NamedTuple):
    """Orders from one pickup cost the same, so they can share a column of `cost`."""

    cost: Array  # (robots, kinds); infinite where a pair is impossible
    kind_of: Array  # (orders,) each order's column of `cost`, oldest order first
    order_of: Array  # (robots,) the result: an index into `kind_of`, or UNMATCHED


@kernel
def match(market: Market, starving: int) -> None:
    """Fill `order_of`. The oldest `starving` orders, one a robot at most, are matched first."""
    robot_count, order_count = len(market.order_of), len(market.kind_of)
    robots, orders = np.empty(robot_count, np.int64), np.empty(order_count, np.int64)
    columns = np.empty(max(robot_count, order_count) + 1, COLUMN)
    row_prices = np.empty(min(robot_count, order_count), np.float64)
    for robot in range(robot_count):
        market.order_of[robot] = UNMATCHED
    first = min(starving, robot_count)
    for start, end in ((0, first), (first, order_count)):
        left = 0
        for robot in range(robot_count):
            if market.order_of[robot] == UNMATCHED:
                robots[left] = robot
                left += 1
        for order in range(start, end):
            orders[order] = order
        _solve(market, robots[:left], orders[start:end], columns, row_prices)


@routine
def _solve(market: Market, robots: Array, orders: Array, columns: Array, row_prices: Array) -> None:
    """The smaller side supplies the rows, for O(rows^2 * columns)."""
    flipped = len(robots) > len(orders)
    row_count, column_count = min(len(robots), len(orders)), max(len(robots), len(orders))
    impossible = _prohibitive_cost(market, row_count)
    for column in columns[: column_count + 1]:
        column.price = 0.0
        column.owner = UNMATCHED
    for row in range(row_count):
        row_prices[row] = 0.0
        _augment(market, robots, orders, columns[: column_count + 1], row_prices, row, impossible)
    for place in range(column_count):
        row = columns[place].owner
        if row != UNMATCHED:
            robot, order = (robots[place], orders[row]) if flipped else (robots[row], orders[place])
            if market.cost[robot, market.kind_of[order]] < np.inf:
                market.order_of[robot] = order


@inlined
def _prohibitive_cost(market: Market, pairs: int) -> float:
    """Stands in for infinity: more than all possible pairs cost, yet not so large as to round."""
    largest = 0.0
    for cost in market.cost.flat:
        if cost < np.inf:
            largest = max(largest, abs(cost))
    return 2 * (pairs + 1) * largest + 1


@inlined
def _augment(
    market: Market,
    robots: Array,
    orders: Array,
    columns: Array,
    row_prices: Array,
    row: int,
    impossible: float,
) -> None:
    """Add a row along the cheapest chain of displaced rows. Ties go to the lowest column."""
    flipped = len(robots) > len(orders)
    root = len(columns) - 1  # a spare column that holds the new row
    for column in columns:
        column.slack = np.inf
        column.seen = False
    columns[root].owner = row
    columns[root].slack = 0.0
    current = root
    while columns[current].owner != UNMATCHED:
        columns[current].seen = True
        owner, reached = columns[current].owner, columns[current].slack
        nearest, least = root, np.inf
        for place in range(root):
            column = columns[place]
            if column.seen:
                continue
            robot, order = (place, owner) if flipped else (owner, place)
            cost = min(market.cost[robots[robot], market.kind_of[orders[order]]], impossible)
            slack = reached + cost - row_prices[owner] - column.price
            if slack < column.slack:
                column.slack = slack
                column.via = current
            # Among equals a free column ends the search at once.
            frees = column.owner == UNMATCHED and columns[nearest].owner != UNMATCHED
            if column.slack < least or (column.slack == least and frees):
                nearest, least = place, column.slack
        current = nearest
    for column in columns:
        if column.seen:
            gain = columns[current].slack - column.slack
            row_prices[column.owner] += gain
            column.price -= gain
    while current != root:
        columns[current].owner = columns[columns[current].via].owner
        current = columns[current].via
