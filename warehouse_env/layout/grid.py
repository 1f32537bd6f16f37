"""A floor plan that never changes. A cell is numbered `row * width + column`."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import scipy.ndimage

from warehouse_env.support.jit import Array, frozen

MAX_CELLS = 2048 * 2048
MAX_ROBOTS = 100_000
NOWHERE = -1  # no cell
NOBODY = -1  # no robot


class Action(IntEnum):
    WAIT = 0
    UP = 1
    DOWN = 2
    LEFT = 3
    RIGHT = 4


OFFSETS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # (row, column) of each action
OPPOSITE = (0, 2, 1, 4, 3)
LETTERS = np.array(list("#.PDR"))  # of each Kind


class Kind(IntEnum):
    """Stations and parking are bays: entered from an aisle, never from another bay."""

    SHELF = 0
    AISLE = 1
    PICKUP = 2
    DROPOFF = 3
    PARKING = 4


def check_size(height: int, width: int) -> None:
    if not 0 < height * width <= MAX_CELLS:
        raise ValueError(f"A map has 1 to {MAX_CELLS:,} cells, not {height} x {width}.")


@dataclass(frozen=True, eq=False)
class Layout:
    """The cells of a floor, and the marks that say where robots start and goals lie."""

    kinds: Array = field(repr=False)  # (height, width) of Kind
    start_marks: Array = field(default_factory=lambda: np.empty(0), repr=False)  # cells
    goal_marks: Array = field(default_factory=lambda: np.empty(0), repr=False)  # cells
    name: str = "map"
    lines: tuple[int, ...] = field(default=(), repr=False)  # each row's line in its file

    def __post_init__(self) -> None:
        kinds = np.asarray(self.kinds)
        if kinds.ndim != 2 or not np.isin(kinds, list(Kind)).all():
            raise ValueError("A layout's kinds are a two-dimensional array of Kind values.")
        check_size(*kinds.shape)
        object.__setattr__(self, "kinds", frozen(kinds.astype(np.uint8)))
        for name in ("start_marks", "goal_marks"):
            marks = np.unique(np.asarray(getattr(self, name), np.int32))
            if not np.isin(marks, np.flatnonzero(kinds)).all():
                raise ValueError(f"A layout's {name} must be free cells.")
            object.__setattr__(self, name, frozen(marks))

    def __reduce__(self) -> Any:
        return Layout, tuple(getattr(self, part.name) for part in fields(self))

    @property
    def height(self) -> int:
        return self.kinds.shape[0]

    @property
    def width(self) -> int:
        return self.kinds.shape[1]

    @property
    def size(self) -> int:
        return self.kinds.size

    @cached_property
    def pickups(self) -> Array:
        return self.cells_of(Kind.PICKUP)

    @cached_property
    def dropoffs(self) -> Array:
        return self.cells_of(Kind.DROPOFF)

    @cached_property
    def parking(self) -> Array:
        return self.cells_of(Kind.PARKING)

    @cached_property
    def plan(self) -> tuple[int, bytes]:
        """The width and the kinds, in a form that is quick to compare."""
        return self.width, self.kinds.tobytes()

    @cached_property
    def is_bay(self) -> Array:
        """(cells,) bool."""
        return frozen(self.kinds.ravel() > Kind.AISLE)

    @cached_property
    def shares(self) -> Array:
        """(cells, 2) float32: the row over the height, and the column over the width."""
        return frozen((self.positions(np.arange(self.size)) / self.kinds.shape).astype(np.float32))

    @cached_property
    def neighbours(self) -> Array:
        """(cells, 5): where each action leads with nothing closed, or -1."""
        kinds = np.pad(self.kinds, 1)
        cells = np.arange(self.size, dtype=np.int32).reshape(self.kinds.shape)
        table = np.full((*self.kinds.shape, 5), NOWHERE, np.int32)
        for action, (down, right) in enumerate(OFFSETS):
            there = kinds[1 + down : 1 + down + self.height, 1 + right : 1 + right + self.width]
            legal = (self.kinds != Kind.SHELF) & (there != Kind.SHELF)
            if action != Action.WAIT:
                legal &= (self.kinds == Kind.AISLE) | (there == Kind.AISLE)
            table[legal, action] = cells[legal] + down * self.width + right
        return frozen(table.reshape(-1, 5))

    @cached_property
    def largest_part(self) -> Array:
        """The aisle cells of the largest connected part."""
        parts = self.parts()
        largest = np.bincount(parts, minlength=2)[1:].argmax() + 1
        return frozen(np.flatnonzero(parts == largest).astype(np.int32))

    def cells_of(self, kind: Kind) -> Array:
        """In row order."""
        return frozen(np.flatnonzero(self.kinds == kind).astype(np.int32))

    def parts(self, shut: Array | None = None) -> Array:
        """(cells,): a number from 1 for each connected run of open aisles; 0 elsewhere."""
        aisles = self.kinds == Kind.AISLE
        if shut is not None:
            aisles &= ~shut.reshape(aisles.shape)
        return scipy.ndimage.label(aisles)[0].ravel()

    def cell(self, row: int, column: int) -> int:
        """The number of a free cell."""
        if not (0 <= row < self.height and 0 <= column < self.width):
            raise ValueError(f"[{row}, {column}] is outside the {self.height} x {self.width} map")
        if self.kinds[row, column] == Kind.SHELF:
            raise ValueError(f"[{row}, {column}] is a shelf")
        return row * self.width + column

    def positions(self, cells: Any) -> Array:
        """Row and column of each cell, on a new last axis; -1 stays -1."""
        cells = np.asarray(cells, np.int64)
        return np.where(cells[..., None] < 0, NOWHERE, np.stack(np.divmod(cells, self.width), -1))

    def describe(self, cell: int) -> str:
        row, column = divmod(int(cell), self.width)
        line = f" ({self.name}, line {self.lines[row]})" if self.lines else ""
        return f"{Kind(self.kinds[row, column]).name.lower()} cell [{row}, {column}]{line}"

    def text(self) -> str:
        """The map in our own text format."""
        letters = LETTERS[self.kinds.ravel()]
        starts, goals = (m[~self.is_bay[m]] for m in (self.start_marks, self.goal_marks))
        letters[starts], letters[goals], letters[np.intersect1d(starts, goals)] = "^", "$", "*"
        return "".join("".join(row) + "\n" for row in letters.reshape(self.kinds.shape))
