"""A scenario: track, timetable and the odds of malfunctions, whether generated or from a file."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network, distances_to
from flatland_bridge.engine.view import (
    SERVICE,
    STOP,
    TRAIN,
    Hazard,
    Penalties,
    RailView,
    Timetable,
)
from warehouse_env.support.jit import Array, frozen

type RandomState = tuple[Any, ...]  # as `numpy.random.RandomState.get_state` gives it
MAX_STEPS = 1_000_000
_FINEST_SPEED = 10**9
_LONGEST_MALFUNCTION = 10**7  # sums of times must fit 32 bits


class Call(NamedTuple):
    """An intermediate stop."""

    platforms: frozenset[int]  # nodes
    latest_arrival: int
    earliest_departure: int


class Line(NamedTuple):
    """One train's journey."""

    origin: int  # a node
    target: frozenset[int]
    earliest_departure: int
    latest_arrival: int
    speed: Fraction
    calls: tuple[Call, ...]


class Fault(NamedTuple):
    """One of Flatland's generators of malfunctions."""

    rate: float  # of a Poisson process, a step
    least: int  # a malfunction lasts one step more than a number drawn from `least` to `most`
    most: int
    only_at_stops: bool = False
    from_step: int = 0
    rolls_used: int = 0
    rolled_from: RandomState | None = None  # if its dice were rolled before the episode

    @property
    def probability(self) -> float:
        return float(1 - np.exp(-self.rate)) if self.rate > 0 else 0.0


class RailScenario(NamedTuple):
    grid: Array  # (rows, columns) uint16, in Flatland's encoding
    level_free: frozenset[tuple[int, int]]
    network: Network
    timetable: Timetable
    max_steps: int
    faults: tuple[Fault, ...]
    random_state: RandomState | None  # from which its own malfunctions are drawn


def timetable_of(network: Network, lines: Sequence[Line]) -> Timetable:
    places: dict[frozenset[int], int] = {}
    services = []
    stops: list[tuple[int, int, int]] = []
    for number, (origin, target, departure, due, speed, calls) in enumerate(lines):
        if origin == NO_NODE:
            raise ValueError(f"Train {number} starts off the rails.")
        if not 0 < speed <= 1 or speed.denominator > _FINEST_SPEED:
            raise ValueError(f"Train {number} has the unusable speed {float(speed)}.")
        first_stop = len(stops)
        stops += [(places.setdefault(call[0], len(places)), *call[1:]) for call in calls]
        place, ratio = places.setdefault(target, len(places)), speed.as_integer_ratio()
        services.append((origin, place, departure, due, *ratio, first_stop, len(stops)))
    return Timetable(
        frozen(np.array(services, SERVICE)),
        frozen(np.array(stops, STOP)),
        distances_to(network, list(places)),
    )


def node_of(network: Network, cell: Sequence[int], heading: int | None) -> int:
    rows, columns, _ = network.node_at.shape
    if heading is None or not (0 <= cell[0] < rows and 0 <= cell[1] < columns and 0 <= heading < 4):
        return NO_NODE
    return int(network.node_at[cell[0], cell[1], int(heading)])


def hazards_of(faults: Sequence[Fault]) -> tuple[Hazard, ...]:
    """What a dispatcher may know of them."""
    likely = [fault for fault in faults if fault.rate > 0]
    for fault in likely:
        if not 0 <= fault.least <= fault.most < _LONGEST_MALFUNCTION:
            raise ValueError(f"Malfunctions cannot last from {fault.least} to {fault.most} steps.")
    return tuple(
        Hazard(-math.expm1(-each.rate), each.least + 1, each.most + 1, each.only_at_stops)
        for each in likely
    )


def opening_view(
    network: Network,
    timetable: Timetable,
    max_steps: int,
    penalties: Penalties,
    faults: Sequence[Fault],
) -> RailView:
    trains = np.zeros(len(timetable.services), TRAIN)
    trains["node"] = NO_NODE
    return RailView(
        step=0,
        max_steps=int(max_steps),
        agents=tuple(f"train_{number}" for number in range(len(trains))),
        network=network,
        timetable=timetable,
        penalties=penalties,
        hazards=hazards_of(faults),
        trains=frozen(trains),
        served=frozen(np.zeros(len(timetable.stops), bool)),
    )
