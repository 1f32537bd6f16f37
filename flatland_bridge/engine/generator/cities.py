"""Where the cities lie, and which are linked.

Trains cannot reverse, so the cities form a ring, on which every train can reach every city.
A few more links join neighbours across it.
"""

import math
from typing import NamedTuple

import numpy as np

from warehouse_env.support.jit import Array

PLATFORM_CELLS = 3
LENGTH = PLATFORM_CELLS + 6  # at each end, two cells of switches and one of plain track
_SLOT = LENGTH + 3  # the least side of the square that holds one city
_CROSS_LINKS = 0.6  # the chance that a city is linked to a near one across the ring


class City(NamedTuple):
    """Parallel tracks. Its end 0 is to the west, or to the north if it is `upright`."""

    top: int
    left: int
    upright: bool
    tracks: int

    def cell(self, track: int, along: int) -> tuple[int, int]:
        down, right = (along, track) if self.upright else (track, along)
        return self.top + down, self.left + right

    def end(self, side: int) -> tuple[int, int]:
        return self.cell(self.tracks // 2, side * (LENGTH - 1))


class Link(NamedTuple):
    first: int  # a city
    first_side: int
    second: int
    second_side: int
    needed: bool  # for the ring


def place_cities(size: int, count: int, most_tracks: int, rng: np.random.Generator) -> list[City]:
    """In the order of the ring, each in a square of its own and facing along the ring."""
    across = max(min(math.isqrt(count) + 1, size // _SLOT), 2)
    side = size // across
    squares = rng.permutation(across**2)[:count]
    corners = side * np.column_stack(np.divmod(squares, across))
    corners += rng.integers(1, max(side - LENGTH - 1, 2), corners.shape, endpoint=True)
    corners = corners[_tour(corners)]
    through = np.roll(corners, -1, axis=0) - np.roll(corners, 1, axis=0)
    upright = abs(through[:, 0]) + rng.random(len(corners)) > abs(through[:, 1]) + 0.5
    tracks = np.minimum(2 * rng.integers(1, (most_tracks + 1) // 2 + 1, len(corners)), most_tracks)
    spare = (LENGTH - tracks) // 2
    tops, lefts = corners[:, 0] + spare * ~upright, corners[:, 1] + spare * upright
    return list(map(City, *(each.tolist() for each in (tops, lefts, upright, tracks)), strict=True))


def _tour(points: Array) -> Array:
    """A short round trip, by 2-opt."""
    offsets = points - points.mean(axis=0)
    order = np.argsort(np.arctan2(*offsets.T), kind="stable")
    while True:
        here = points[order]
        apart = abs(here[:, None] - here).sum(axis=2)
        onward = np.roll(apart, -1, axis=1).diagonal()
        gains = np.triu(onward[:, None] + onward - apart - np.roll(apart, (-1, -1), (0, 1)), 2)
        first, last = np.unravel_index(gains.argmax(), gains.shape)
        if gains[first, last] <= 0:
            return order
        order[first + 1 : last + 1] = order[first + 1 : last + 1][::-1]


def plan_links(cities: list[City], most_tracks: int, rng: np.random.Generator) -> list[Link]:
    """One for each track, those that the ring needs first."""
    count = len(cities)
    ends = np.array([[city.end(0), city.end(1)] for city in cities])
    centres = ends.mean(axis=1)
    to_next, to_last = (
        abs(ends - np.roll(centres, shift, axis=0)[:, None]).sum(axis=2) for shift in (-1, 1)
    )
    exits = (to_next + to_last[:, ::-1]).argmin(axis=1).tolist()
    ring = [
        Link(city, exits[city], (city + 1) % count, 1 - exits[(city + 1) % count], True)
        for city in range(count)
    ]
    further = [link._replace(needed=False) for link in ring for _ in range(most_tracks - 1)]
    across = []
    for city in np.flatnonzero(rng.random(count) < _CROSS_LINKS).tolist() if count > 3 else ():
        apart = abs(ends[city, :, None, None] - ends).sum(axis=3)  # own side, city, its side
        apart[:, np.arange(city - 1, city + 2) % count] = 1 << 30
        side, other, other_side = map(int, np.unravel_index(apart.argmin(), apart.shape))
        across.append(Link(city, side, other, other_side, False))
    return ring + further + across
