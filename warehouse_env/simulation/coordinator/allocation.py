"""Giving pending orders to free robots: nearest, Hungarian and cost-aware."""

import numpy as np

from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.simulation.coordinator.assignment import UNMATCHED, Market, match
from warehouse_env.simulation.coordinator.book import Book, entry
from warehouse_env.simulation.coordinator.jobs import give_order, is_free
from warehouse_env.simulation.coordinator.state import Fleet
from warehouse_env.simulation.coordinator.summed_area import robots_between, sum_robots
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.simulation.rules import Allocator, Rules
from warehouse_env.support.jit import Array, allocating, records, routine, signed

# Of a pickup's queue: its next order, and how many more free robots can get there.
_HEAD = records(order=np.int64, takers=np.int64)


@allocating
def allocate(fleet: Fleet, book: Book, distances: Distances, rules: Rules, step: int) -> None:
    robots = np.empty(len(fleet.robots), np.int64)
    robots = robots[: _list_free(fleet, robots)]
    cost = np.empty((len(robots), len(book.pickups)), np.float64)
    heads = np.empty(len(book.pickups), _HEAD)
    _price_walks(fleet, book, distances, robots, cost, heads)
    if rules.allocator == Allocator.COST_AWARE:
        sums = np.empty((len(distances.row_of) // rules.width + 1, rules.width + 1), np.int64)
        _price_crowds(fleet, book, rules, robots, cost, sums)
    orders = np.empty(min(cost.size, book.extent[0].pending), np.int64)
    kind_of = np.empty(len(orders), np.int64)
    count = _list_candidates(book, heads, orders, kind_of)
    market = Market(cost, kind_of[:count], np.empty(len(robots), np.int64))
    if rules.allocator == Allocator.NEAREST:
        _match_nearest(market)
    else:
        match(market, _count_starving(book, orders[:count], step - rules.starvation_steps))
    for place in range(len(robots)):
        if market.order_of[place] != UNMATCHED:
            give_order(fleet, book, robots[place], orders[market.order_of[place]])


@routine
def _list_free(fleet: Fleet, robots: Array) -> int:
    count = 0
    for robot in range(len(fleet.robots)):
        robots[count] = robot
        count += is_free(fleet.robots[robot])
    return count


@routine
def _price_walks(
    fleet: Fleet, book: Book, distances: Distances, robots: Array, cost: Array, heads: Array
) -> None:
    """Fill each pickup's column of `cost`, and its entry in `heads`."""
    for queue in range(len(book.pickups)):
        oldest = book.queues[queue].oldest
        row = -1 if oldest == NO_ORDER else signed(table_row(distances, book.pickups[queue]))
        takers = 0
        for place in range(len(robots)):
            walk = distances.unreachable
            if row >= 0:
                walk = steps_from(distances, row, fleet.robots[robots[place]].cell)
            cost[place, queue] = np.inf if walk == distances.unreachable else walk
            takers += walk != distances.unreachable
        heads[queue].order = oldest
        heads[queue].takers = takers


@routine
def _price_crowds(
    fleet: Fleet, book: Book, rules: Rules, robots: Array, cost: Array, sums: Array
) -> None:
    """Add the robots between each robot and pickup, and the service of those bound for it."""
    sum_robots(sums, fleet.robots)
    for queue in book.queues:
        queue.bound = 0
    for known in fleet.robots:
        if known.job == Job.PICKUP and known.order != NO_ORDER:
            book.queues[book.queue_of[known.goal]].bound += 1
    for place in range(len(robots)):
        for queue in range(len(book.pickups)):
            inside, _ = robots_between(sums, fleet.robots[robots[place]].cell, book.pickups[queue])
            queueing = rules.service_steps * book.queues[queue].bound
            cost[place, queue] += rules.congestion_weight * (inside - 1 + queueing)


@routine
def _list_candidates(book: Book, heads: Array, orders: Array, kind_of: Array) -> int:
    """Merge the queues, oldest first. A queue offers only as many orders as it has takers."""
    for count in range(len(orders)):
        best = -1
        for queue in range(len(heads)):
            offers = heads[queue].order != NO_ORDER and heads[queue].takers > 0
            if offers and (best < 0 or heads[queue].order < heads[best].order):
                best = queue
        if best < 0:
            return count
        orders[count] = heads[best].order
        kind_of[count] = best
        heads[best].order = entry(book, orders[count]).newer
        heads[best].takers -= 1
    return len(orders)


@routine
def _count_starving(book: Book, orders: Array, created_before: int) -> int:
    count = 0
    while count < len(orders) and entry(book, orders[count]).created < created_before:
        count += 1
    return count


@routine
def _match_nearest(market: Market) -> None:
    """Each order, oldest first, takes the nearest robot that is left."""
    left = len(market.order_of)
    market.order_of.fill(UNMATCHED)
    for order in range(len(market.kind_of)):
        nearest, least = UNMATCHED, np.inf
        for robot in range(len(market.order_of)):
            walk = market.cost[robot, market.kind_of[order]]
            if walk < least and market.order_of[robot] == UNMATCHED:
                nearest, least = robot, walk
        if nearest != UNMATCHED:
            market.order_of[nearest] = order
            left -= 1
            if not left:
                return
