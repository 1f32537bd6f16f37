"""The railways of training, of validation and of the published test. None is in two."""

import itertools

import numpy as np

from flatland_bridge.settings import RailSettings, Recipe

_SHAPES = ((30, 2), (40, 4), (50, 3), (60, 6), (70, 4), (70, 8), (90, 5), (90, 12))  # size, cities
_TRACKS = ((1, 1), (2, 2), (1, 2), (2, 1), (2, 3))  # between cities, and pairs within one
_TRAINS = 8, 31
_BREAKDOWN_RATES = (0, 1 / 1000, 1 / 1000, 1 / 400)


def draw_recipe(rng: np.random.Generator) -> Recipe:
    """For training, which uses fleetgym's generator, and no railway twice."""
    size, cities = _SHAPES[rng.integers(len(_SHAPES) - 1)]
    tracks, pairs = _TRACKS[rng.integers(len(_TRACKS))]
    return Recipe(
        size=min(size, 60),
        cities=cities,
        tracks=tracks,
        platforms=pairs,
        trains=int(rng.integers(*_TRAINS)),
        stops=int(rng.integers(3)),
        breakdown_rate=rng.choice(_BREAKDOWN_RATES),
    )


def _maps(first_seed: int, count: int) -> tuple[RailSettings, ...]:
    """From Flatland's generator, with each shape and kind of track, and 0, 1 or 2 stops in turn."""
    kinds = zip(range(count), itertools.cycle(_SHAPES), itertools.cycle(_TRACKS))
    return tuple(
        RailSettings(
            scenario=Recipe(
                size=size, cities=cities, tracks=tracks, platforms=pairs, trains=25, stops=index % 3
            ),
            map_seed=first_seed + index,
            generator="flatland",
        )
        for index, (size, cities), (tracks, pairs) in kinds
    )


VALIDATION = _maps(2000, 16)
TEST = _maps(3000, 24)
