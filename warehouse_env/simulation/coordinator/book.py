"""The order book. An order is pending, held by one robot, or delivered; it is never dropped.

Pending orders queue by age at their pickup, so that a step never has to walk the backlog.
"""

from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY
from warehouse_env.simulation.radio import NO_ORDER
from warehouse_env.simulation.rules import NEVER
from warehouse_env.support.jit import Array, Record, inlined, records, routine

ORDER = records(
    closed_step=np.int64,  # when its delivery was reported, or NEVER
    older=np.int64,  # its neighbours in the queue
    newer=np.int64,
    created=np.int32,
    pickup=np.int32,
    dropoff=np.int32,
    robot=np.int32,
)
QUEUE = records(oldest=np.int64, newest=np.int64, bound=np.int64)  # bound: robots on their way
EXTENT = records(
    first=np.int64,  # the number of the order in row 0
    oldest=np.int64,  # no older order is open
    count=np.int64,  # orders so far
    pending=np.int64,
    open=np.int64,
)


class Book(NamedTuple):
    orders: Array  # (capacity,) ORDER
    pickups: Array  # (pickups,) cells
    queue_of: Array  # (cells,) index into `pickups`
    queues: Array  # (pickups,) QUEUE
    extent: Array  # (1,) EXTENT


class Extent(NamedTuple):
    """A copy of a book's EXTENT, for Python."""

    first: int
    oldest: int
    total: int
    pending: int
    open: int


def extent_of(book: Book) -> Extent:
    return Extent(*book.extent.item())


def new_book(cells: int, pickups: Array, capacity: int) -> Book:
    queue_of = np.zeros(cells, np.int32)
    queue_of[pickups] = np.arange(len(pickups))
    queues = np.zeros(len(pickups), QUEUE)
    queues["oldest"] = queues["newest"] = NO_ORDER
    return Book(np.zeros(capacity, ORDER), pickups.copy(), queue_of, queues, np.zeros(1, EXTENT))


@inlined
def entry(book: Book, order: int) -> Record:
    return book.orders[order - book.extent[0].first]


@inlined
def is_open(book: Book, order: int) -> bool:
    return order >= book.extent[0].oldest and entry(book, order).closed_step == NEVER


@inlined
def add_order(book: Book, pickup: int, dropoff: int, step: int) -> None:
    extent = book.extent[0]
    order = entry(book, extent.count)
    order.created = step
    order.closed_step = NEVER
    order.pickup = pickup
    order.dropoff = dropoff
    enqueue(book, extent.count)
    extent.count += 1
    extent.open += 1


@routine
def enqueue(book: Book, number: int) -> None:
    """Make an order pending. One that comes back keeps its age, and so its place."""
    order = entry(book, number)
    queue = book.queues[book.queue_of[order.pickup]]
    older, newer = queue.newest, NO_ORDER
    if number < older:
        older, newer = NO_ORDER, queue.oldest
        while newer < number:
            older, newer = newer, entry(book, newer).newer
    order.robot = NOBODY
    _link(book, queue, older, number)
    _link(book, queue, number, newer)
    book.extent[0].pending += 1


@routine
def dequeue(book: Book, number: int) -> None:
    order = entry(book, number)
    _link(book, book.queues[book.queue_of[order.pickup]], order.older, order.newer)
    book.extent[0].pending -= 1


@inlined
def _link(book: Book, queue: Record, older: int, newer: int) -> None:
    if older == NO_ORDER:
        queue.oldest = newer
    else:
        entry(book, older).newer = newer
    if newer == NO_ORDER:
        queue.newest = older
    else:
        entry(book, newer).older = older


@inlined
def close_order(book: Book, number: int, step: int) -> None:
    """The order must be in no queue and no robot's hands."""
    extent = book.extent[0]
    entry(book, number).closed_step = step
    extent.open -= 1
    while extent.oldest < extent.count and not is_open(book, extent.oldest):
        extent.oldest += 1
