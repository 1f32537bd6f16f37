"""Who is on which cell when: the reservation table.

An owner's weight says what its reservations mean to a search: HARD ones are forbidden, those of
weight 1 count as conflicts, and those of weight 0 are ignored.

Each cell has a list of reservations for each block of 32 steps, so a long plan makes no list long.
A stay is cut into one piece for each block, and a stay for ever ends in a list of its own.
"""

from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, records, routine, signed, unsigned

HARD = 1 << 20
FOREVER = 1 << 30
_END = 0  # so that lists which are never used take no real memory
_BLOCK_STEPS, _BLOCKS = 32, 32  # later steps wrap round
_RESTING = 0  # the list of stays for ever; the blocks follow it

RESERVATION = records(
    cell=np.int32,
    arrives=np.int32,
    until=np.int32,  # its last step here
    source=np.int32,  # the cell that it came from; NOWHERE for a later piece of a stay
    owner=np.int32,
    next_here=np.int32,
    next_owned=np.int32,
)
HEAD = records(first=np.int32, busy=np.uint32)  # a bit for each step at which anyone may be here
POOL = records(used=np.int64, spare=np.int64, last_change=np.int64)


class ReservationTable(NamedTuple):
    reservations: Array  # RESERVATION
    heads: Array  # (1 + _BLOCKS, cells) HEAD
    first_owned: Array  # (owners,)
    weights: Array  # (owners,)
    pool: Array  # (1,) POOL


def new_table(cells: int, owners: int, capacity: int) -> ReservationTable:
    return ReservationTable(
        reservations=np.empty(capacity + 1, RESERVATION),
        heads=np.zeros((1 + _BLOCKS, cells), HEAD),
        first_owned=np.zeros(owners, np.int32),
        weights=np.zeros(owners, np.int32),
        pool=np.zeros(1, POOL),
    )


@routine
def clear(table: ReservationTable) -> None:
    pool = table.pool[0]
    for reservation in table.reservations[1 : pool.used + 1]:
        head = _head_of(table, reservation)
        head.first = head.busy = _END
    table.first_owned.fill(_END)
    pool.used = pool.last_change = 0
    pool.spare = _END


@inlined
def _head(table: ReservationTable, cell: int, step: int) -> Record:
    return table.heads[unsigned(1 + ((step >> 5) & (_BLOCKS - 1))), unsigned(cell)]


@inlined
def _head_of(table: ReservationTable, reservation: Record) -> Record:
    if reservation.until == FOREVER:
        return table.heads[_RESTING, reservation.cell]
    return _head(table, reservation.cell, reservation.arrives)


@routine
def reserve(table: ReservationTable, owner: int, path: Array) -> None:
    """Add a timed path, in at most one reservation more than its steps. It stays for ever."""
    arrives, source = 0, NOWHERE
    for step in range(len(path)):
        leaves = step + 1 < len(path) and path[step + 1] != path[step]
        if leaves or step + 1 == len(path) or (step + 1) % _BLOCK_STEPS == 0:
            _add(table, owner, path[step], arrives, step, source)
            arrives, source = step + 1, path[step] if leaves else NOWHERE
    _add(table, owner, path[len(path) - 1], arrives, FOREVER, NOWHERE)


@inlined
def forbid(table: ReservationTable, owner: int, source: int, cell: int, step: int) -> None:
    """Bar a cell at a step; or, given a source, only the move from there."""
    if source == NOWHERE:
        _add(table, owner, cell, step, step, NOWHERE)
    else:  # as if someone made the opposite move, and took up no room
        _add(table, owner, source, step, step - 1, cell)


@routine
def _add(
    table: ReservationTable, owner: int, cell: int, arrives: int, until: int, source: int
) -> None:
    pool = table.pool[0]
    index = pool.spare
    if index == _END:
        index = pool.used = pool.used + 1
    else:
        pool.spare = table.reservations[index].next_owned
    reservation = table.reservations[index]
    reservation.cell = cell
    reservation.arrives = arrives
    reservation.until = until
    reservation.source = source
    reservation.owner = owner
    head = _head_of(table, reservation)
    reservation.next_here, reservation.next_owned = head.first, table.first_owned[owner]
    head.first = table.first_owned[owner] = index
    head.busy |= _bits(reservation)
    pool.last_change = max(pool.last_change, arrives if until == FOREVER else until + 1)


@routine
def withdraw(table: ReservationTable, owner: int) -> None:
    """Remove all of an owner's reservations."""
    while table.first_owned[owner] != _END:
        index = table.first_owned[owner]
        reservation = table.reservations[index]
        table.first_owned[owner] = reservation.next_owned
        reservation.next_owned = table.pool[0].spare
        table.pool[0].spare = index
        _unlink(table, _head_of(table, reservation), index)


@inlined
def _unlink(table: ReservationTable, head: Record, gone: int) -> None:
    if head.first == gone:
        head.first = table.reservations[gone].next_here
    head.busy = 0
    index = head.first
    while index != _END:
        reservation = table.reservations[index]
        head.busy |= _bits(reservation)
        if reservation.next_here == gone:
            reservation.next_here = table.reservations[gone].next_here
        index = reservation.next_here


@inlined
def _bits(reservation: Record) -> int:
    first, last = reservation.arrives & 31, max(reservation.until, reservation.arrives) & 31
    return (signed(-1) << first) & ~(signed(-2) << last)


@inlined
def _first_at(table: ReservationTable, cell: int, step: int) -> int:
    """The head of the list for this step; or _END, if none in it can be about the step."""
    head = _head(table, cell, step)
    return head.first * ((signed(head.busy) >> (step & 31)) & 1)


@inlined
def clash(table: ReservationTable, source: int, cell: int, step: int) -> tuple[int, int, bool]:
    """The weight of those that a move ending at this step meets; one of them; and if by a swap."""
    weight, other, swap = 0, NOBODY, False
    for index in (
        _first_at(table, cell, step),
        signed(table.heads[_RESTING, unsigned(cell)].first),
    ):
        while index != _END and weight < HARD:
            held = table.reservations[index]
            if held.arrives <= step <= held.until and table.weights[held.owner]:
                weight, other = weight + table.weights[held.owner], held.owner
            index = held.next_here
    index = _first_at(table, source, step) if source != cell else _END
    while index != _END and weight < HARD:
        held = table.reservations[index]
        if held.arrives == step and held.source == cell and table.weights[held.owner]:
            weight, other, swap = weight + table.weights[held.owner], held.owner, True
        index = held.next_here
    return weight, other, swap


@routine
def later_visits(table: ReservationTable, cell: int, step: int) -> int:
    """The weight of the stays on a cell that last beyond this step."""
    weight = 0
    for block in range(_lists_in_use(table)):
        index = table.heads[block, cell].first
        while index != _END:
            held = table.reservations[index]
            begins = held.source != NOWHERE or held.arrives <= step + 1
            if begins and held.until > step and held.until >= held.arrives:
                weight += table.weights[held.owner]
            index = held.next_here
    return weight


@routine
def last_visit(table: ReservationTable, cell: int) -> tuple[int, int]:
    """The last step at which a HARD reservation holds a cell, and its owner; or -1 and NOBODY."""
    step, owner = -1, NOBODY
    for block in range(_lists_in_use(table)):
        index = table.heads[block, cell].first
        while index != _END:
            held = table.reservations[index]
            if table.weights[held.owner] == HARD and held.until >= max(held.arrives, step):
                step, owner = held.until, held.owner
            index = held.next_here
    return step, owner


@inlined
def _lists_in_use(table: ReservationTable) -> int:
    return 1 + min(table.pool[0].last_change // _BLOCK_STEPS + 1, _BLOCKS)
