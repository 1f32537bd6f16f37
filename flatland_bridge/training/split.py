"""The generated maps of training, of validation and of the published test. None is in two."""

import itertools

from flatland_bridge.settings import RailSettings, Recipe

_SHAPES = ((30, 2), (40, 4), (50, 3), (60, 6), (70, 4), (70, 8), (90, 5), (90, 12))  # size, cities
_TRACKS = ((1, 1), (2, 2), (1, 2), (2, 1), (2, 3))  # between cities, and pairs within one


def _maps(first_seed: int, count: int) -> tuple[RailSettings, ...]:
    """Forty maps hold each shape with each kind of track, and have 0, 1 or 2 stops in turn."""
    kinds = zip(range(count), itertools.cycle(_SHAPES), itertools.cycle(_TRACKS))
    return tuple(
        RailSettings(
            scenario=Recipe(
                size=size, cities=cities, tracks=tracks, platforms=pairs, trains=25, stops=index % 3
            ),
            map_seed=first_seed + index,
        )
        for index, (size, cities), (tracks, pairs) in kinds
    )


TRAINING = _maps(1000, 40)
VALIDATION = _maps(2000, 16)
TEST = _maps(3000, 24)
