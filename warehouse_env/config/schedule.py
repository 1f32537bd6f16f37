"""Events, checked against the map and sorted into arrays that the kernel reads in order."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from warehouse_env.config.settings import Event, Settings
from warehouse_env.layout.grid import NOWHERE, Kind, Layout
from warehouse_env.support.jit import Array, records

REOPEN = -1
MAX_CHANGES = 4_000_000
# The cells of one closure close together.
CHANGE = records(step=np.int32, cell=np.int32, closure=np.int32)
KILL = records(step=np.int32, robot=np.int32)
SCRIPTED_ORDER = records(step=np.int32, pickup=np.int32, dropoff=np.int32)


class EventSchedule(NamedTuple):
    changes: Array  # CHANGE; `closure` is a number from 0, or REOPEN
    kills: Array  # KILL
    orders: Array  # SCRIPTED_ORDER


def build_schedule(settings: Settings, layout: Layout, places: Array) -> EventSchedule:
    """`places` are the cells that no closure may cut off."""
    closures = _Closures(layout, places) if settings.events else None
    kills, orders = [], []
    step_of = attrgetter("step")
    for step, events in groupby(sorted(settings.events, key=step_of), step_of):
        assert closures is not None
        try:
            together = list(events)
            closures.apply(step, together)
            kills += [(step, _victim(e, settings)) for e in together if e.kill_robot is not None]
            orders += [(step, *_stations(e, settings, layout)) for e in together if e.order]
        except ValueError as error:
            raise ValueError(f"The event at step {step}: {error}.") from None
    changes = closures.changes if closures else []
    return EventSchedule(
        np.array(changes, CHANGE), np.array(kills, KILL), np.array(orders, SCRIPTED_ORDER)
    )


def main_part(layout: Layout, places: Array, shut: Array | None = None) -> Array:
    """(cells,) bool: the connected run of open aisles that serves most of the places."""
    parts = layout.parts(shut)
    beside = layout.neighbours[places]
    votes = np.bincount(parts[beside[beside != NOWHERE]], minlength=2)
    return parts == votes[1:].argmax() + 1


def stranded(layout: Layout, places: Array, floor: Array) -> Array:
    """The places that are neither on this floor nor a bay beside it."""
    beside = layout.neighbours[places]
    served = (floor[beside] & (beside != NOWHERE)).any(axis=1)
    return places[~np.where(layout.is_bay[places], served, floor[places])]


class _Closures:
    """Plays the closures through, counting those that overlap."""

    def __init__(self, layout: Layout, places: Array) -> None:
        self.layout = layout
        self.floor = main_part(layout, places)
        self.places = np.setdiff1d(places, stranded(layout, places, self.floor))
        self.requests = np.zeros(layout.size, np.int32)
        self.shut = np.zeros(layout.size, bool)
        self.changes: list[tuple[int, int, int]] = []
        self.count = 0

    def apply(self, step: int, events: list[Event]) -> None:
        blocks = [self._aisles(event.block_cells) for event in events if event.block_cells]
        unblocks = [self._aisles(event.unblock_cells) for event in events if event.unblock_cells]
        if not blocks and not unblocks:
            return
        for cells in blocks:
            self.requests[cells] += 1
        for cells in unblocks:
            if len(still_open := cells[self.requests[cells] == 0]):
                raise ValueError(f"the {self.layout.describe(still_open[0])} is not blocked")
            self.requests[cells] -= 1
        shut = self._with_pockets(self.requests > 0)
        if len(self.changes) + np.count_nonzero(shut != self.shut) > MAX_CHANGES:
            raise ValueError(f"cells close or open more than {MAX_CHANGES:,} times in all")
        self.changes += [(step, int(cell), REOPEN) for cell in np.flatnonzero(self.shut & ~shut)]
        fresh = shut & ~self.shut
        for cells in [*blocks, np.flatnonzero(fresh)]:
            self.changes += [(step, int(cell), self.count) for cell in cells[fresh[cells]]]
            self.count += int(fresh[cells].any())
            fresh[cells] = False
        self.shut = shut

    def _aisles(self, positions: tuple[tuple[int, int], ...]) -> Array:
        cells = np.unique([self.layout.cell(*position) for position in positions])
        if len(bays := cells[self.layout.is_bay[cells]]):
            raise ValueError(f"only aisles close, not the {self.layout.describe(bays[0])}")
        return cells

    def _with_pockets(self, blocked: Array) -> Array:
        """Aisles that the closure encloses shut with it, so that no robot is left inside."""
        places = self.places[~blocked[self.places]]
        floor = main_part(
            self.layout, places if len(places) else np.flatnonzero(self.floor), blocked
        )
        if len(lost := stranded(self.layout, places, floor)):
            cell = self.layout.describe(lost[0])
            raise ValueError(f"the closure cuts the floor, and leaves the {cell} unreachable")
        return blocked | (self.floor & ~floor)


def _victim(event: Event, settings: Settings) -> int:
    assert event.kill_robot is not None
    if event.kill_robot >= settings.robots:
        raise ValueError(
            f"kill_robot is {event.kill_robot}, but the last robot is {settings.robots - 1}"
        )
    return event.kill_robot


def _stations(event: Event, settings: Settings, layout: Layout) -> tuple[int, int]:
    assert event.order is not None
    if settings.task != "orders":
        raise ValueError(f"an order has no place in the {settings.task} task")
    pickup, dropoff = (layout.cell(*position) for position in event.order)
    if layout.kinds.flat[pickup] != Kind.PICKUP or layout.kinds.flat[dropoff] != Kind.DROPOFF:
        raise ValueError("an order goes from a pickup cell to a dropoff cell")
    return pickup, dropoff
