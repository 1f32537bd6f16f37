"""Robots in rectangles, counted with a summed-area table."""

from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, inlined


@inlined
def sum_robots(sums: Array, robots: Array) -> None:
    """Fill `sums`, (height + 1, width + 1), with the robots above and left of each corner."""
    width = sums.shape[1] - 1
    sums.fill(0)
    for known in robots:
        if known.cell != NOWHERE:
            sums[known.cell // width + 1, known.cell % width + 1] += 1
    for row in range(1, sums.shape[0]):
        for column in range(1, sums.shape[1]):
            corner = sums[row - 1, column - 1]
            sums[row, column] += sums[row - 1, column] + sums[row, column - 1] - corner


@inlined
def robots_between(sums: Array, cell: int, other: int) -> tuple[int, int]:
    """The robots in the rectangle that two cells span, and its area."""
    row, column = divmod(cell, sums.shape[1] - 1)
    other_row, other_column = divmod(other, sums.shape[1] - 1)
    top, bottom = min(row, other_row), max(row, other_row) + 1
    left, right = min(column, other_column), max(column, other_column) + 1
    inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return inside, (bottom - top) * (right - left)
