"""Who is on which cell when: the reservation table.

Each cell keeps a list of stays. An owner's weight says what its stays mean to a search: HARD ones
are reserved, those of weight 1 count as conflicts, and those of weight 0 are ignored.
"""

from typing import NamedTuple

import numpy as np

from warehouse_env.compiled import Array, inlined, records, routine, signed
from warehouse_env.layout.grid import NOBODY, NOWHERE

HARD = 1 << 20
FOREVER = 1 << 30
_END = -1

STAY = records(
    cell=np.int32,
    arrives=np.int32,
    until=np.int32,  # its last step here
    source=np.int32,  # the cell that it came from
    owner=np.int32,
    next_here=np.int32,
    next_owned=np.int32,
)
POOL = records(used=np.int64, spare=np.int64, last_change=np.int64)


class Table(NamedTuple):
    stays: Array  # STAY
    first_here: Array  # (cells,)
    busy: Array  # (cells,) bit t % 64 is set if anyone may be here at step t
    first_owned: Array  # (owners,)
    weights: Array  # (owners,)
    pool: Array  # (1,) POOL


def new_table(cells: int, owners: int, capacity: int) -> Table:
    pool = np.zeros(1, POOL)
    pool["spare"] = _END
    return Table(
        stays=np.empty(capacity, STAY),
        first_here=np.full(cells, _END, np.int32),
        busy=np.zeros(cells, np.int64),
        first_owned=np.full(owners, _END, np.int32),
        weights=np.zeros(owners, np.int32),
        pool=pool,
    )


@routine
def clear(table: Table) -> None:
    pool = table.pool[0]
    for stay in table.stays[: pool.used]:
        table.first_here[stay.cell] = _END
        table.busy[stay.cell] = 0
    table.first_owned.fill(_END)
    pool.used = pool.last_change = 0
    pool.spare = _END


@routine
def reserve(table: Table, owner: int, path: Array) -> None:
    """Add a timed path. Its owner stays on the last cell for ever."""
    arrives, source = 0, NOWHERE
    for step in range(len(path)):
        last = step == len(path) - 1
        if last or path[step + 1] != path[step]:
            add_stay(table, owner, path[step], arrives, FOREVER if last else step, source)
            arrives, source = step + 1, path[step]


@inlined
def forbid(table: Table, owner: int, source: int, cell: int, step: int) -> None:
    """Bar a cell at a step; or, given a source, only the move from there."""
    if source == NOWHERE:
        add_stay(table, owner, cell, step, step, NOWHERE)
    else:  # as if someone made the opposite move, and took up no room
        add_stay(table, owner, source, step, step - 1, cell)


@inlined
def add_stay(table: Table, owner: int, cell: int, arrives: int, until: int, source: int) -> None:
    pool = table.pool[0]
    index = pool.spare
    if index == _END:
        index = pool.used
        pool.used += 1
    else:
        pool.spare = table.stays[index].next_owned
    stay = table.stays[index]
    stay.cell = cell
    stay.arrives = arrives
    stay.until = until
    stay.source = source
    stay.owner = owner
    stay.next_here = table.first_here[cell]
    stay.next_owned = table.first_owned[owner]
    table.first_here[cell] = table.first_owned[owner] = index
    table.busy[cell] |= _bits(arrives, until)
    pool.last_change = max(pool.last_change, arrives if until == FOREVER else until + 1)


@routine
def withdraw(table: Table, owner: int) -> None:
    """Remove all of an owner's stays."""
    while table.first_owned[owner] != _END:
        index = table.first_owned[owner]
        stay = table.stays[index]
        table.first_owned[owner] = stay.next_owned
        stay.next_owned = table.pool[0].spare
        table.pool[0].spare = index
        _unlink(table, stay.cell, index)


@inlined
def _unlink(table: Table, cell: int, gone: int) -> None:
    if table.first_here[cell] == gone:
        table.first_here[cell] = table.stays[gone].next_here
    table.busy[cell] = 0
    index = table.first_here[cell]
    while index != _END:
        stay = table.stays[index]
        table.busy[cell] |= _bits(stay.arrives, stay.until)
        if stay.next_here == gone:
            stay.next_here = table.stays[gone].next_here
        index = stay.next_here


@inlined
def _bits(arrives: int, until: int) -> int:
    first, last = arrives & 63, max(until, arrives) & 63
    if until - arrives >= 63:
        return -1
    from_first, to_last = signed(-1) << first, ~(signed(-2) << last)
    return int(from_first & to_last if first <= last else from_first | to_last)


@inlined
def clash(table: Table, source: int, cell: int, step: int) -> tuple[int, int, bool]:
    """The weight of those that a move ending at this step meets; one of them; and if by a swap."""
    weight, other, swap = 0, NOBODY, False
    if (table.busy[cell] >> (step & 63)) & 1:
        index = table.first_here[cell]
        while index != _END:
            stay = table.stays[index]
            if stay.arrives <= step <= stay.until and table.weights[stay.owner]:
                weight, other = weight + table.weights[stay.owner], stay.owner
            index = stay.next_here
    if source != cell and (table.busy[source] >> (step & 63)) & 1:
        index = table.first_here[source]
        while index != _END:
            stay = table.stays[index]
            if stay.arrives == step and stay.source == cell and table.weights[stay.owner]:
                weight, other, swap = weight + table.weights[stay.owner], stay.owner, True
            index = stay.next_here
    return weight, other, swap


@inlined
def later_visits(table: Table, cell: int, step: int) -> int:
    """The weight of those that are on a cell after this step."""
    weight = 0
    index = table.first_here[cell]
    while index != _END:
        stay = table.stays[index]
        if stay.until > step and stay.until >= stay.arrives:
            weight += table.weights[stay.owner]
        index = stay.next_here
    return weight


@inlined
def free_from(table: Table, cell: int) -> int:
    """The first step from which no reservation ever holds the cell."""
    step = 0
    index = table.first_here[cell]
    while index != _END:
        stay = table.stays[index]
        if table.weights[stay.owner] == HARD and stay.until >= stay.arrives:
            step = max(step, stay.until + 1)
        index = stay.next_here
    return step
