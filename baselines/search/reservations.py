"""Who is on which cell when: the reservation table.

Each cell keeps a list of reservations. An owner's weight says what they mean to a search: HARD ones
are forbidden, those of weight 1 count as conflicts, and those of weight 0 are ignored.
"""

from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, inlined, records, routine, signed

HARD = 1 << 20
FOREVER = 1 << 30
_END = -1

RESERVATION = records(
    cell=np.int32,
    arrives=np.int32,
    until=np.int32,  # its last step here
    source=np.int32,  # the cell that it came from
    owner=np.int32,
    next_here=np.int32,
    next_owned=np.int32,
)
POOL = records(used=np.int64, spare=np.int64, last_change=np.int64)


class ReservationTable(NamedTuple):
    reservations: Array  # RESERVATION
    first_here: Array  # (cells,)
    busy: Array  # (cells,) bit t % 64 is set if anyone may be here at step t
    first_owned: Array  # (owners,)
    weights: Array  # (owners,)
    pool: Array  # (1,) POOL


def new_table(cells: int, owners: int, capacity: int) -> ReservationTable:
    pool = np.zeros(1, POOL)
    pool["spare"] = _END
    return ReservationTable(
        reservations=np.empty(capacity, RESERVATION),
        first_here=np.full(cells, _END, np.int32),
        busy=np.zeros(cells, np.int64),
        first_owned=np.full(owners, _END, np.int32),
        weights=np.zeros(owners, np.int32),
        pool=pool,
    )


@routine
def clear(table: ReservationTable) -> None:
    pool = table.pool[0]
    for reservation in table.reservations[: pool.used]:
        table.first_here[reservation.cell] = _END
        table.busy[reservation.cell] = 0
    table.first_owned.fill(_END)
    pool.used = pool.last_change = 0
    pool.spare = _END


@routine
def reserve(table: ReservationTable, owner: int, path: Array) -> None:
    """Add a timed path. Its owner stays on the last cell for ever."""
    arrives, source = 0, NOWHERE
    for step in range(len(path)):
        last = step == len(path) - 1
        if last or path[step + 1] != path[step]:
            add_reservation(table, owner, path[step], arrives, FOREVER if last else step, source)
            arrives, source = step + 1, path[step]


@inlined
def forbid(table: ReservationTable, owner: int, source: int, cell: int, step: int) -> None:
    """Bar a cell at a step; or, given a source, only the move from there."""
    if source == NOWHERE:
        add_reservation(table, owner, cell, step, step, NOWHERE)
    else:  # as if someone made the opposite move, and took up no room
        add_reservation(table, owner, source, step, step - 1, cell)


@inlined
def add_reservation(
    table: ReservationTable, owner: int, cell: int, arrives: int, until: int, source: int
) -> None:
    pool = table.pool[0]
    index = pool.spare
    if index == _END:
        index = pool.used
        pool.used += 1
    else:
        pool.spare = table.reservations[index].next_owned
    reservation = table.reservations[index]
    reservation.cell = cell
    reservation.arrives = arrives
    reservation.until = until
    reservation.source = source
    reservation.owner = owner
    reservation.next_here = table.first_here[cell]
    reservation.next_owned = table.first_owned[owner]
    table.first_here[cell] = table.first_owned[owner] = index
    table.busy[cell] |= _bits(arrives, until)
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
        _unlink(table, reservation.cell, index)


@inlined
def _unlink(table: ReservationTable, cell: int, gone: int) -> None:
    if table.first_here[cell] == gone:
        table.first_here[cell] = table.reservations[gone].next_here
    table.busy[cell] = 0
    index = table.first_here[cell]
    while index != _END:
        reservation = table.reservations[index]
        table.busy[cell] |= _bits(reservation.arrives, reservation.until)
        if reservation.next_here == gone:
            reservation.next_here = table.reservations[gone].next_here
        index = reservation.next_here


@inlined
def _bits(arrives: int, until: int) -> int:
    first, last = arrives & 63, max(until, arrives) & 63
    if until - arrives >= 63:
        return -1
    from_first, to_last = signed(-1) << first, ~(signed(-2) << last)
    return int(from_first & to_last if first <= last else from_first | to_last)


@inlined
def clash(table: ReservationTable, source: int, cell: int, step: int) -> tuple[int, int, bool]:
    """The weight of those that a move ending at this step meets; one of them; and if by a swap."""
    weight, other, swap = 0, NOBODY, False
    if (table.busy[cell] >> (step & 63)) & 1:
        index = table.first_here[cell]
        while index != _END:
            reservation = table.reservations[index]
            if (
                reservation.arrives <= step <= reservation.until
                and table.weights[reservation.owner]
            ):
                weight, other = weight + table.weights[reservation.owner], reservation.owner
            index = reservation.next_here
    if source != cell and (table.busy[source] >> (step & 63)) & 1:
        index = table.first_here[source]
        while index != _END:
            reservation = table.reservations[index]
            if (
                reservation.arrives == step
                and reservation.source == cell
                and table.weights[reservation.owner]
            ):
                weight, other, swap = (
                    weight + table.weights[reservation.owner],
                    reservation.owner,
                    True,
                )
            index = reservation.next_here
    return weight, other, swap


@inlined
def later_visits(table: ReservationTable, cell: int, step: int) -> int:
    """The weight of those that are on a cell after this step."""
    weight = 0
    index = table.first_here[cell]
    while index != _END:
        reservation = table.reservations[index]
        if reservation.until > step and reservation.until >= reservation.arrives:
            weight += table.weights[reservation.owner]
        index = reservation.next_here
    return weight


@inlined
def free_from(table: ReservationTable, cell: int) -> int:
    """The first step from which no reservation ever holds the cell."""
    step = 0
    index = table.first_here[cell]
    while index != _END:
        reservation = table.reservations[index]
        if table.weights[reservation.owner] == HARD and reservation.until >= reservation.arrives:
            step = max(step, reservation.until + 1)
        index = reservation.next_here
    return step
