"""Laying track. A *piece* joins two sides of a cell, and a cell holds a bit for each piece."""

import itertools
from collections.abc import Sequence

import numpy as np

from baselines.search import heap
from flatland_bridge.engine.generator.cities import LENGTH, City, Link
from flatland_bridge.engine.network import HEADINGS
from warehouse_env.support.jit import Array, kernel, routine

NORTH, EAST, SOUTH, WEST = range(4)
_PAIRS = list(itertools.combinations(range(4), 2))
_PIECE = np.zeros((4, 4), np.uint8)  # by its two sides
for _bit, _sides in enumerate(_PAIRS):
    _PIECE[_sides] = _PIECE[_sides[::-1]] = 1 << _bit
_TOUCHING = np.bitwise_or.reduce(_PIECE, axis=1)  # the pieces that end at each side
CROSSING = _PIECE[NORTH, SOUTH] | _PIECE[EAST, WEST]
_MOVE, _CURVE, _CROSS, _APRON = 2, 3, 4, 3  # what a route pays for each
_CLOSED = -1


def lay_track(
    size: int, cities: Sequence[City], links: Sequence[Link]
) -> tuple[Array, Array] | None:
    """(size, size) pieces, and the cells within cities; None if the ring does not fit."""
    pieces, tolls = np.zeros((size, size), np.uint8), np.zeros((size, size), np.int64)
    for city in cities:
        _box(tolls, city, 2)[:] = _APRON  # other routes keep clear of its ends, if they can
    for city in cities:
        _box(tolls, city, 0)[:] = _CLOSED
        _box(pieces, city, 0)[:] = _city_pieces(city)
    ports = {
        (index, side): _ports(city, side) for index, city in enumerate(cities) for side in (0, 1)
    }
    costs, parents = np.empty((2, size * size * 4), np.int64)
    frontier = heap.new_heap(3 * len(costs))
    for link in links:
        starts, ends = ports[link.first, link.first_side], ports[link.second, link.second_side]
        if not _route(pieces, tolls, starts, ends, costs, parents, frontier) and link.needed:
            return None
    _prune(pieces)
    return pieces, tolls == _CLOSED


def to_grid(pieces: Array) -> Array:
    """In Flatland's encoding: a bit for each heading in and heading out."""
    codes = np.zeros(1 << len(_PAIRS), np.uint16)
    for bit, pair in enumerate(_PAIRS):
        for side_in, side_out in (pair, pair[::-1]):
            codes[np.arange(len(codes)) >> bit & 1 > 0] |= 1 << 15 - 4 * (side_in ^ 2) - side_out
    return codes[pieces]


def _box(cells: Array, city: City, margin: int) -> Array:
    """A city's cells, as (tracks, length)."""
    top, left = city.cell(0, -margin)
    bottom, right = city.cell(city.tracks, LENGTH + margin)
    box = cells[max(top, 0) : bottom, max(left, 0) : right]
    return box.T if city.upright else box


def _city_pieces(city: City) -> Array:
    """At each end, two ladders of slips let a train change from any track to any other."""
    back, on, up, down = (NORTH, SOUTH, WEST, EAST) if city.upright else (WEST, EAST, NORTH, SOUTH)
    pieces = np.full((city.tracks, LENGTH), _PIECE[back, on])
    for columns, leaves, joins in (([1, -2], back, on), ([2, -3], on, back)):
        pieces[:-1, columns] |= _PIECE[leaves, down]
        pieces[1:-1, columns] |= _PIECE[up, down]
        pieces[1:, columns] |= _PIECE[up, joins]
    return pieces


def _ports(city: City, side: int) -> Array:
    """The row and column outside each track of one end, and the heading away from the city."""
    heading = (NORTH, SOUTH)[side] if city.upright else (WEST, EAST)[side]
    return np.array([(*city.cell(n, (-1, LENGTH)[side]), heading) for n in range(city.tracks)])


@kernel
def _route(
    pieces: Array,
    tolls: Array,
    starts: Array,
    ends: Array,
    costs: Array,
    parents: Array,
    frontier: Array,
) -> bool:
    """Lay the cheapest track from a start to an end, by A*. It crosses others at right angles.

    A state is a cell, with the heading by which the track enters it.
    """
    size = len(pieces)
    costs[:] = 1 << 30
    heap.clear(frontier)
    for row, column, heading in starts:
        if 0 <= row < size and 0 <= column < size and tolls[row, column] != _CLOSED:
            state = 4 * (row * size + column) + heading
            costs[state], parents[state] = 0, state
            heap.push(frontier, 0, state)
    while heap.size(frontier):
        state = heap.pop(frontier)
        row, column, heading = state // 4 // size, state // 4 % size, state % 4
        for onward in (heading, (heading + 1) % 4, (heading + 3) % 4):
            crossed = _PIECE[(heading + 1) % 4, (heading + 3) % 4]
            if pieces[row, column] and (onward != heading or pieces[row, column] != crossed):
                continue
            for end in ends:
                if end[0] == row and end[1] == column and end[2] == onward ^ 2:
                    _lay(pieces, parents, state, onward)
                    return True
            down, right = row + HEADINGS[onward, 0], column + HEADINGS[onward, 1]
            if not (0 <= down < size and 0 <= right < size) or tolls[down, right] == _CLOSED:
                continue
            cost = costs[state] + _MOVE + _CURVE * (onward != heading) + tolls[down, right]
            cost += _CROSS * (pieces[down, right] > 0)
            following = 4 * (down * size + right) + onward
            if cost < costs[following] and heap.size(frontier) < len(frontier) - 2:
                costs[following], parents[following] = cost, state
                away = abs(down - ends[0, 0]) + abs(right - ends[0, 1])
                heap.push(frontier, cost + _MOVE * away, following)
    return False


@routine
def _lay(pieces: Array, parents: Array, state: int, onward: int) -> None:
    size = len(pieces)
    while True:
        pieces[state // 4 // size, state // 4 % size] |= _PIECE[state % 4 ^ 2, onward]
        if parents[state] == state:
            return
        state, onward = parents[state], state % 4


@kernel
def _prune(pieces: Array) -> None:
    """Take up all track that leads nowhere."""
    size, changed = len(pieces), True
    while changed:
        changed = False
        for row in range(size):
            for column in range(size):
                for side in range(4 if pieces[row, column] else 0):
                    down, right = row + HEADINGS[side, 0], column + HEADINGS[side, 1]
                    inside = 0 <= down < size and 0 <= right < size
                    loose = not (inside and pieces[down, right] & _TOUCHING[side ^ 2])
                    if loose and pieces[row, column] & _TOUCHING[side]:
                        pieces[row, column] &= ~_TOUCHING[side]
                        changed = True
