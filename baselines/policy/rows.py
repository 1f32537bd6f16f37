"""Observations of many robots, be they an array or a dict of arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def row_of(observations: Any, slot: Any) -> Any:
    if isinstance(observations, Mapping):
        return {name: part[slot] for name, part in observations.items()}
    return observations[slot]


def stacked(rows: Any, axis: int = 0) -> Any:
    if isinstance(rows[0], Mapping):
        return {name: np.stack([row[name] for row in rows], axis) for name in rows[0]}
    return np.stack(rows, axis)
