"""Generalised advantage estimation (Schulman et al., 2016)."""

import numpy as np

from warehouse_env.support.jit import Array, kernel


@kernel
def advantages_of(
    rewards: Array, values: Array, last: Array, discount: float, trace: float
) -> Array:
    """Rows are steps of one trajectory after another. `last` marks where each ends."""
    advantages = np.zeros_like(values)
    for row in range(len(values) - 1, -1, -1):
        future = 0.0 if last[row] else values[row + 1] + trace * advantages[row + 1]
        advantages[row] = rewards[row] + discount * future - values[row]
    return advantages
