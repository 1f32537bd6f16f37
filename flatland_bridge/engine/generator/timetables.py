"""Each train's line and times, with about the slack that Flatland's own timetables have."""

import math
from collections.abc import Sequence

import numpy as np

from flatland_bridge.engine.generator.cities import LENGTH, City
from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network, distances_to
from flatland_bridge.engine.scenario import Call, Line
from flatland_bridge.settings import SPEEDS, Recipe
from warehouse_env.support.jit import Array, kernel

_OWN_SLACK, _COMMON_SLACK = 0.3, 0.2  # of its own running time, and of the fleet's mean
_EPISODE = 1.5  # times the longest running time
_LAST_DUE = 0.95  # of the episode
_DWELL = 2  # steps at a stop


def draw_lines(
    network: Network, cities: Sequence[City], recipe: Recipe, rng: np.random.Generator
) -> tuple[list[Line], int] | None:
    """The lines and the step limit; None if some train could not get through."""
    cells = [_platform_cells(network, city) for city in cities]
    stations = [frozenset().union(*platforms) for platforms in cells]
    # Each call is at another city than the last.
    hops = rng.integers(1, len(cities), (recipe.trains, recipe.stops + 2))
    hops[:, 0] = rng.integers(len(cities), size=recipe.trains)
    visited, picks = (
        hops.cumsum(axis=1) % len(cities),
        rng.integers(1 << 30, size=(2, recipe.trains)),
    )
    origins = [
        _picked(sorted(stations[city]), n) for city, n in zip(visited[:, 0], picks[0], strict=True)
    ]
    targets = [
        _picked([cell for cell in cells[city] if origin not in cell], n)
        for city, n, origin in zip(visited[:, -1], picks[1], origins, strict=True)
    ]

    # At half of the stops any platform will do, and at the others only one. None is the train's
    # target, where it would leave the map.
    choices = rng.integers(-(1 << 30), 1 << 30, (recipe.trains, recipe.stops)).tolist()
    stops = [
        [
            stations[city] - target
            if n < 0
            else _picked([c for c in cells[city] if c != target], n)
            for city, n in zip(*pair, strict=True)
        ]
        for target, *pair in zip(targets, visited[:, 1:-1], choices, strict=True)
    ]

    places: dict[frozenset[int], int] = {}
    legs = np.array(
        [
            [places.setdefault(place, len(places)) for place in (*own, target)]
            for own, target in zip(stops, targets, strict=True)
        ]
    )
    lengths = np.zeros(legs.shape, np.int64)
    _measure(network.moves, distances_to(network, list(places)), np.array(origins), legs, lengths)
    if lengths.max() >= UNREACHABLE:
        return None

    speeds = [SPEEDS[index] for index in rng.integers(len(SPEEDS), size=recipe.trains)]
    so_far = np.ceil(lengths.cumsum(axis=1) / np.array(speeds, float)[:, None]).astype(np.int64)
    so_far += _DWELL * np.arange(recipe.stops + 1) + 2  # a train takes two steps to enter
    running = so_far[:, -1]
    max_steps = math.ceil(_EPISODE * running.max() + _COMMON_SLACK * running.mean())
    slack = np.ceil(_OWN_SLACK * running + _COMMON_SLACK * running.mean()).astype(np.int64)
    departures = rng.integers(np.maximum(int(_LAST_DUE * max_steps) - running - slack, 1))
    soonest = departures[:, None] + so_far
    lines = []
    for train, (times, spare) in enumerate(zip(soonest.tolist(), slack.tolist(), strict=True)):
        called = zip(stops[train], times, strict=False)
        calls = tuple(Call(place, time + spare, time + 1) for place, time in called)
        ends = origins[train], targets[train], int(departures[train]), times[-1] + spare
        lines.append(Line(*ends, speeds[train], calls))
    return lines, max_steps


def _platform_cells(network: Network, city: City) -> list[frozenset[int]]:
    """The nodes of the middle cell of each track."""
    middles = (network.node_at[city.cell(track, LENGTH // 2)] for track in range(city.tracks))
    return [frozenset(nodes.tolist()) - {NO_NODE} for nodes in middles]


def _picked[Choice](choices: Sequence[Choice], number: int) -> Choice:
    return choices[number % len(choices)]


@kernel
def _measure(moves: Array, distances: Array, origins: Array, legs: Array, lengths: Array) -> None:
    """The cells of each leg, which starts where the shortest way of the last one ends."""
    for train, node in enumerate(origins):
        for leg, place in enumerate(legs[train]):
            lengths[train, leg] = distances[place, node]
            while 0 < distances[place, node] < UNREACHABLE:
                for ahead in moves[node]:
                    if ahead != NO_NODE and distances[place, ahead] < distances[place, node]:
                        node = ahead
                        break
