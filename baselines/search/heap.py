"""A binary min-heap in one int64 array. Element 0 holds the size.

An entry packs a priority (0 to 2**39) above an item (0 to 2**24), so equal priorities come out
lowest item first. Callers make sure that the array has room.
"""

import numpy as np

from warehouse_env.support.jit import Array, inlined, signed

ITEM_BITS = 24
MAX_ITEMS = 1 << ITEM_BITS


def new_heap(capacity: int) -> Array:
    heap = np.empty(capacity + 2, np.int64)
    heap[0] = 0
    return heap


@inlined
def clear(heap: Array) -> None:
    heap[0] = 0


@inlined
def size(heap: Array) -> int:
    return heap[0]


@inlined
def lowest_priority(heap: Array) -> int:
    return heap[1] >> ITEM_BITS


@inlined
def first(heap: Array) -> int:
    """The item that `pop` would return."""
    return heap[1] & (MAX_ITEMS - 1)


@inlined
def push(heap: Array, priority: int, item: int) -> None:
    entry = (signed(priority) << ITEM_BITS) | item
    heap[0] += 1
    place = heap[0]
    while place > 1 and heap[place >> 1] > entry:
        heap[place] = heap[place >> 1]
        place >>= 1
    heap[place] = entry


@inlined
def pop(heap: Array) -> int:
    """Remove and return the item of lowest priority. The heap must not be empty."""
    item = first(heap)
    last = heap[heap[0]]
    heap[0] -= 1
    count = heap[0]
    place, child = 1, 2
    while child <= count:
        # One past the end still holds `last`, which is harmless to compare with.
        child += heap[child + 1] < heap[child]
        if last <= heap[child]:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child
    heap[place] = last
    return item
