"""Random streams without state: a draw depends only on its key and its index.

No action can shift such a stream, so under one seed every policy meets the same orders and faults.
"""

import numpy as np

from warehouse_env.support.jit import inlined, signed

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_ROBOT_BITS = 20


@inlined
def scramble(key: int, index: int) -> int:
    """53 random bits: SplitMix64's output at that index."""
    bits = np.uint64(signed(key)) + np.uint64(index) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_FACTOR
    return int(signed((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)))


@inlined
def uniform(key: int, turn: int, robot: int) -> float:
    """A number in [0, 1) for one robot's turn (a step, a goal, an order)."""
    return scramble(key, (int(turn) << _ROBOT_BITS) + int(robot)) * 2.0**-53


@inlined
def strikes(probability: float, key: int, step: int, robot: int) -> bool:
    return probability > 0 and uniform(key, step, robot) < probability
