"""Malfunctions, drawn exactly as Flatland draws them.

Flatland has one Mersenne Twister (Matsumoto and Nishimura, 1998). On first use, each generator of
malfunctions takes a million rolls from it, and goes round those. Lengths come from the one twister
as they are needed. Here a generator keeps a copy of the twister instead, and rolls as it goes.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.scenario import Fault, RandomState
from warehouse_env.support.jit import Array, inlined, outlined, records, routine, signed

_WORDS, _SHIFT = 624, 397
_NEXT = _WORDS  # the entry of a twister that says which word is next
_ROLLS = 1_000_000
SOURCE = records(
    probability=np.float64,
    least=np.int64,
    most=np.int64,
    from_step=np.int64,
    used=np.int64,  # the number of its last roll
    only_at_stops=np.bool_,
    has_rolls=np.bool_,
    in_place=np.bool_,  # its twister is at the roll after `used`
)


class Dice(NamedTuple):
    sources: Array  # (faults,) SOURCE
    shared: Array  # (625,) uint32, a twister
    owed: Array  # (1,) words that the shared twister has yet to skip
    firsts: Array  # (faults, 625) the twister at each source's first roll
    twisters: Array  # (faults, 625)


def seeded_state(seed: int) -> RandomState:
    """As Flatland's `seeding.np_random` starts: from the SHA-512 of the seed's digits."""
    words = np.frombuffer(hashlib.sha512(str(seed % 2**64).encode()).digest()[:8], "<u4")
    return tuple(np.random.RandomState(np.trim_zeros(words, "b").tolist() or [0]).get_state())


def new_dice(faults: Sequence[Fault], state: RandomState) -> Dice:
    sources, firsts = np.zeros(len(faults), SOURCE), np.zeros((len(faults), _NEXT + 1), np.uint32)
    for number, fault in enumerate(faults):
        rolled = fault.rolled_from is not None
        odds = fault.probability, fault.least, fault.most, fault.from_step
        sources[number] = (*odds, fault.rolls_used, fault.only_at_stops, rolled, False)
        if fault.rolled_from is not None:
            firsts[number] = _twister(fault.rolled_from)
    return Dice(sources, _twister(state), np.zeros(1, np.int64), firsts, np.zeros_like(firsts))


def _twister(state: RandomState) -> Array:
    return np.append(np.asarray(state[1], np.uint32), np.uint32(state[2]))


@inlined
def roll(dice: Dice, number: int) -> int:
    """The length of the malfunction that a source gives one train now, or 0."""
    source = dice.sources[number]
    source.used += 1
    if not source.in_place or source.used >= _ROLLS:
        _find_place(dice, number)
    if source.probability == 0:
        return 0
    high = _word(dice.twisters[number]) >> 5
    low = _word(dice.twisters[number]) >> 6
    if (high * 2**26 + low) * 2.0**-53 >= source.probability:
        return 0
    return 1 + source.least + _draw_up_to(dice, source.most - source.least)


@outlined
def _find_place(dice: Dice, number: int) -> None:
    source = dice.sources[number]
    if not source.has_rolls:
        if source.probability > 0:
            _settle(dice)
            _copy(dice.shared, dice.firsts[number])
        dice.owed[0] += 2 * _ROLLS
    source.used %= _ROLLS
    source.has_rolls = source.in_place = True
    _copy(dice.firsts[number], dice.twisters[number])
    _skip(dice.twisters[number], 2 * source.used)


@outlined
def _draw_up_to(dice: Dice, most: int) -> int:
    """As NumPy's legacy `randint`: masked words, until one is small enough."""
    _settle(dice)
    mask, value = 0, most + 1 if most else 0
    while mask < most:
        mask = 2 * mask + 1
    while value > most:
        value = _word(dice.shared) & mask
    return value


@routine
def _settle(dice: Dice) -> None:
    """Skipping takes a millisecond, so it waits until a word is needed."""
    _skip(dice.shared, dice.owed[0])
    dice.owed[0] = 0


@routine
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@routine
def _skip(twister: Array, words: int) -> None:
    place = twister[_NEXT] + words
    while place > _WORDS:
        _twist(twister)
        place -= _WORDS
    twister[_NEXT] = place


@inlined
def _word(twister: Array) -> int:
    if twister[_NEXT] == _WORDS:
        _twist(twister)
        twister[_NEXT] = 0
    bits = signed(twister[twister[_NEXT]])
    twister[_NEXT] += 1
    bits ^= bits >> 11
    bits ^= (bits << 7) & 0x9D2C5680
    bits ^= (bits << 15) & 0xEFC60000
    return bits ^ (bits >> 18)


@outlined
def _twist(words: Array) -> None:
    # In three loops with no wrapping index, so that they are vectorised.
    for index in range(_WORDS - _SHIFT):
        words[index] = _mixed(words[index], words[index + 1], words[index + _SHIFT])
    for index in range(_WORDS - _SHIFT, _WORDS - 1):
        words[index] = _mixed(words[index], words[index + 1], words[index + _SHIFT - _WORDS])
    words[_WORDS - 1] = _mixed(words[_WORDS - 1], words[0], words[_SHIFT - 1])


@inlined
def _mixed(own: int, following: int, distant: int) -> int:
    joined = (signed(own) & 0x80000000) | (signed(following) & 0x7FFFFFFF)
    return signed(distant) ^ (joined >> 1) ^ (0x9908B0DF * (joined & 1))
