"""Flatland's step: malfunctions, each train's wish, conflicts, moves and prices."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.dice import Dice, roll
from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.scoring import (
    Books,
    charge_halt,
    close_account,
    note_place,
    platforms_of,
    settle,
)
from flatland_bridge.engine.view import RailAction, State, Timetable, is_move, rolls, turn_of
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

NO_TRAIN = -1
WISH = records(
    node=np.int32,  # that it would enter, or NO_NODE
    valid=np.bool_,  # its action leads somewhere
    refused=np.bool_,
)
RESOURCE = records(holder=np.int32, claimant=np.int32)
CLOCK = records(step=np.int64, arrived=np.int64, trajectory=np.int64)


class Railway(NamedTuple):
    network: Network
    timetable: Timetable
    max_steps: int
    trains: Array  # (trains,) TRAIN
    wishes: Array  # (trains,) WISH
    resources: Array  # (resources,) RESOURCE
    jams: Array  # (nodes,) steps that trains have stood there, though able to move
    clock: Array  # (1,) CLOCK


@kernel
def take_step(held: list[tuple[Railway, Dice, Books]], actions: Array, rewards: Array) -> bool:
    """Fills `rewards`. Returns whether the episode is over."""
    railway, dice, books = held[0]
    clock, trains = railway.clock[0], railway.trains
    clock.step += 1
    _strike(railway, dice, books)
    for number in range(len(trains)):
        _wish(railway, number, actions[number])
    _refuse(railway)
    for number, train in enumerate(trains):
        if train.state != State.DONE:
            _advance(railway, books, number, actions[number])
            clock.trajectory = scramble(clock.trajectory, 8 * train.node + train.state + 8)
        train.broken_steps -= train.broken_steps > 0
    over = clock.arrived == len(trains) or clock.step >= railway.max_steps
    for number, train in enumerate(trains):
        if over and train.state != State.DONE:
            close_account(books, railway.timetable, number, train, clock.step)
        rewards[number] = settle(books.accounts[number])
    return over


@routine
def _strike(railway: Railway, dice: Dice, books: Books) -> None:
    """Dice are rolled even for a train that is broken already, or has arrived."""
    for index, source in enumerate(dice.sources):
        if railway.clock[0].step < source.from_step:
            continue
        for number, train in enumerate(railway.trains):
            if not source.only_at_stops or _stands_at_stop(railway, books, number):
                steps = roll(dice, index)
                train.broken_steps = train.broken_steps or steps


@inlined
def _stands_at_stop(railway: Railway, books: Books, number: int) -> bool:
    train = railway.trains[number]
    if train.state != State.STOPPED:
        return False
    for index in platforms_of(books, number):
        if books.platforms[index].node == train.node:
            return True
    return train.node == railway.timetable.services[number].origin


@inlined
def _wish(railway: Railway, number: int, action: int) -> None:
    train, wish = railway.trains[number], railway.wishes[number]
    service = railway.timetable.services[number]
    wish.node, wish.refused = NO_NODE, False
    if train.state == State.DONE:
        return
    node = service.origin if train.node == NO_NODE else train.node
    ahead = railway.network.steered[node, turn_of(action)]
    wish.valid = ahead != NO_NODE
    if not wish.valid:
        return
    if train.state == State.READY:
        # One that has only just broken down stays off the map, but still bars its origin to others.
        wish.node = node if is_move(action) else NO_NODE
    elif train.state == State.BROKEN_OFF_MAP:
        due = railway.clock[0].step >= service.earliest_departure
        enters = due and not train.broken_steps and action != RailAction.NOTHING.value
        wish.node = node if enters else NO_NODE
    elif rolls(train, action) and train.progress + service.speed >= service.cell_length:
        wish.node = ahead


@routine
def _refuse(railway: Railway) -> None:
    """A free cell goes to the lowest number. Trains may follow closely, but not swap."""
    for number, wish in enumerate(railway.wishes):
        if wish.node != NO_NODE:
            wanted = _resource(railway, wish.node)
            wish.refused = wanted.claimant != NO_TRAIN
            wanted.claimant = wanted.claimant if wish.refused else number
    for number, wish in enumerate(railway.wishes):
        holder = NO_TRAIN if wish.node == NO_NODE else _resource(railway, wish.node).holder
        if holder == NO_TRAIN:
            continue
        theirs = railway.wishes[holder]
        stays = theirs.node == NO_NODE or theirs.refused
        if stays or _resource(railway, theirs.node).holder == number:
            _refuse_queue(railway, number)
    for wish, train in zip(railway.wishes, railway.trains):  # noqa: B905
        if wish.node != NO_NODE:
            _resource(railway, wish.node).claimant = NO_TRAIN
            if train.node != NO_NODE and not wish.refused:
                _resource(railway, train.node).holder = NO_TRAIN


@inlined
def _refuse_queue(railway: Railway, number: int) -> None:
    """A train, the one that wanted its cell, and so on back."""
    while number != NO_TRAIN and not railway.wishes[number].refused:
        railway.wishes[number].refused = True
        node = railway.trains[number].node
        number = NO_TRAIN if node == NO_NODE else _resource(railway, node).claimant


@inlined
def _resource(railway: Railway, node: int) -> Record:
    return railway.resources[railway.network.nodes[node].resource]


@inlined
def _advance(railway: Railway, books: Books, number: int, action: int) -> None:
    train, wish, step = railway.trains[number], railway.wishes[number], railway.clock[0].step
    service, before, left = railway.timetable.services[number], train.state, train.node
    if left == NO_NODE:
        _enter(service, train, wish, action, step)
    elif rolls(train, action) and wish.valid and not wish.refused:
        train.state = State.MOVING.value
        train.node = left if wish.node == NO_NODE else wish.node
        train.progress = (train.progress + service.speed) % service.cell_length
    else:
        train.state = State.BROKEN.value if train.broken_steps else State.STOPPED.value
        railway.jams[left] += train.state == State.STOPPED
    if before == State.MOVING and train.state == State.STOPPED:
        charge_halt(books, service, number, wish.valid and action == RailAction.STOP.value)
    if train.state == State.MOVING and railway.timetable.distances[service.target, train.node] == 0:
        if train.node == left:  # it was put down on its target, and has only now moved
            _resource(railway, left).holder = NO_TRAIN
        train.state, train.node, train.progress = State.DONE.value, NO_NODE, 0
        railway.clock[0].arrived += 1
    if train.node != left:
        train.entered = step
        if train.node != NO_NODE:
            _resource(railway, train.node).holder = number
    if train.node != left or train.state == State.STOPPED:
        note_place(books, railway.timetable, number, left, train, step)
    if train.state == State.DONE:
        close_account(books, railway.timetable, number, train, step)


@inlined
def _enter(service: Record, train: Record, wish: Record, action: int, step: int) -> None:
    """A train covers no distance in the step that puts it on the map."""
    if train.broken_steps:
        train.state = State.BROKEN_OFF_MAP.value
    elif wish.node != NO_NODE and not wish.refused:
        train.state = State.MOVING.value if is_move(action) else State.STOPPED.value
        train.node = wish.node
    else:
        due = step >= service.earliest_departure
        train.state = State.READY.value if due else State.WAITING.value
