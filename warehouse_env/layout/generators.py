"""Floors of any size."""

import numpy as np

from warehouse_env.layout.grid import Kind, Layout, check_size


def warehouse(
    block_rows: int = 4, block_columns: int = 5, block_width: int = 6, stations: int | None = None
) -> Layout:
    """Shelf blocks and one-cell aisles: pickups left, dropoffs right, parking above and below.

    There are `stations` of each kind, by default one for each row of blocks.
    """
    stations = block_rows if stations is None else stations
    _at_least(1, block_rows=block_rows, block_columns=block_columns, block_width=block_width)
    _at_least(1, stations=stations)
    kinds = _open_floor(3 * block_rows + 3, block_columns * (block_width + 1) + 3)
    height, width = kinds.shape
    if stations > height - 4:
        raise ValueError(f"stations: at most {height - 4} fit beside {block_rows} rows of blocks")
    for row in range(2, height - 2, 3):
        for column in range(2, width - 2, block_width + 1):
            kinds[row : row + 2, column : column + block_width] = Kind.SHELF
    station_rows = np.linspace(2, height - 3, stations).round().astype(int)
    kinds[station_rows, 0], kinds[station_rows, -1] = Kind.PICKUP, Kind.DROPOFF
    kinds[[0, -1]] = Kind.PARKING
    return Layout(kinds, name="warehouse")


def kiva(block_rows: int = 8, block_columns: int = 3, block_width: int = 10) -> Layout:
    """Rows of pods with goals above and below them, and starts in the yards at either side."""
    _at_least(1, block_rows=block_rows, block_columns=block_columns, block_width=block_width)
    yard = 7
    kinds = _open_floor(4 * block_rows + 1, block_columns * (block_width + 1) - 1 + 2 * yard)
    starts, goals = np.zeros((2, *kinds.shape), bool)
    for row in range(2, len(kinds), 4):
        starts[row - 1 : row + 2, [1, 2, 4, 5, -6, -5, -3, -2]] = True
        for column in range(yard, kinds.shape[1] - yard, block_width + 1):
            kinds[row, column : column + block_width] = Kind.SHELF
            goals[[row - 1, row + 1], column : column + block_width] = True
    return Layout(kinds, np.flatnonzero(starts), np.flatnonzero(goals), "kiva")


def sortation(height: int = 33, width: int = 57) -> Layout:
    """A lattice of chutes. Goals lie beside the chutes, and at induction points round the edge."""
    margin = 4
    _at_least(2 * margin + 1, height=height, width=width)
    kinds = _open_floor(height, width)
    chutes = np.zeros(kinds.shape, bool)
    chutes[margin:-margin:2, margin:-margin:2] = True
    kinds[chutes] = Kind.SHELF
    goals = np.any([np.roll(chutes, shift, axis) for shift in (-1, 1) for axis in (0, 1)], axis=0)
    goals[[0, -1], margin:-margin:2] = goals[margin:-margin:2, [0, -1]] = True
    return Layout(kinds, goal_marks=np.flatnonzero(goals), name="sortation")


def blocks(
    block_rows: int = 7,
    block_columns: int = 9,
    block_height: int = 2,
    block_width: int = 4,
    aisle: int = 1,
    margin: int = 3,
) -> Layout:
    """Shelf blocks in an open margin. Goals lie above and below the blocks, and round the edge."""
    _at_least(1, block_rows=block_rows, block_columns=block_columns, aisle=aisle, margin=margin)
    _at_least(1, block_height=block_height, block_width=block_width)
    down, across = block_height + aisle, block_width + aisle
    height, width = block_rows * down - aisle, block_columns * across - aisle
    kinds = _open_floor(height + 2 * margin, width + 2 * margin)
    rows, columns = np.arange(height) % down < block_height, np.arange(width) % across < block_width
    shelves = np.pad(np.outer(rows, columns), margin)
    kinds[shelves] = Kind.SHELF
    goals = (np.roll(shelves, 1, axis=0) | np.roll(shelves, -1, axis=0)) & ~shelves
    goals[[0, -1], margin:-margin:3] = goals[margin:-margin:3, [0, -1]] = True
    return Layout(kinds, goal_marks=np.flatnonzero(goals), name="blocks")


def random_obstacles(
    height: int = 32, width: int = 32, density: float = 0.2, seed: int = 0
) -> Layout:
    """Shelves on a share of the cells, drawn at random."""
    _at_least(1, height=height, width=width)
    _at_least(0, seed=seed)
    if not 0 <= density < 1:
        raise ValueError(f"density: must be at least 0 and below 1, not {density}")
    kinds = _open_floor(height, width)
    shelves = np.random.default_rng(seed).permutation(kinds.size)[: int(density * kinds.size)]
    kinds.flat[shelves] = Kind.SHELF
    return Layout(kinds, name="random")


def comb(aisles: int = 8, length: int = 5, width: int = 2) -> Layout:
    """Dead-end aisles of this `length`, off a corridor of this `width`."""
    _at_least(1, aisles=aisles, length=length, width=width)
    kinds = _open_floor(length + width, 2 * aisles - 1)
    kinds[:length, 1::2] = Kind.SHELF
    return Layout(kinds, name="comb")


def rooms(
    rows: int = 8, columns: int = 8, size: int = 3, loops: float = 0.3, seed: int = 0
) -> Layout:
    """Square rooms, with just enough doors to join them all, and a share `loops` of the rest."""
    _at_least(1, rows=rows, columns=columns, size=size)
    _at_least(0, seed=seed)
    if not 0 <= loops <= 1:
        raise ValueError(f"loops: must be from 0 to 1, not {loops}")
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    pitch, rng = size + 1, np.random.default_rng(seed)
    kinds = _open_floor(rows * pitch - 1, columns * pitch - 1)
    kinds[size::pitch] = kinds[:, size::pitch] = Kind.SHELF
    numbers = np.arange(rows * columns).reshape(rows, columns)
    before = np.concatenate([numbers[:-1].ravel(), numbers[:, :-1].ravel()])
    after = np.concatenate([numbers[1:].ravel(), numbers[:, 1:].ravel()])
    walls = coo_array((1 + rng.random(len(before)), (before, after)), shape=(numbers.size,) * 2)
    tree = csgraph.minimum_spanning_tree(walls).tocoo()
    needed = np.isin(before * numbers.size + after, tree.row.astype(int) * numbers.size + tree.col)
    doors = needed | (rng.random(len(before)) < loops)
    along, across = rng.integers(size, size=len(before)), after - before == columns
    door_rows = before // columns * pitch + np.where(across, size, along)
    door_columns = before % columns * pitch + np.where(across, along, size)
    kinds[door_rows[doors], door_columns[doors]] = Kind.AISLE
    return Layout(kinds, name="rooms")


def maze(rows: int = 16, columns: int = 16, loops: float = 0.1, seed: int = 0) -> Layout:
    """Corridors one cell wide. With no `loops` it is a tree: one way joins any two cells."""
    return Layout(rooms(rows, columns, 1, loops, seed).kinds, name="maze")


def _open_floor(height: int, width: int) -> np.ndarray:
    check_size(height, width)
    return np.full((height, width), Kind.AISLE, np.uint8)


def _at_least(least: int, **sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int | np.integer) or size < least:
            raise ValueError(f"{name}: must be a whole number of at least {least}, not {size!r}")
