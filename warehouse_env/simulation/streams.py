"""Each source of chance has a stream of its own. Append new ones, so that seeds keep their runs."""

from typing import NamedTuple

import numpy as np


class Streams(NamedTuple):
    """One key for each source of chance."""

    starts: int
    goals: int
    orders: int
    missed_steps: int
    lost_commands: int
    lost_reports: int
    faults: int
    curriculum: int
    links: int
    link_changes: int
    lost_broadcasts: int


def new_streams(seed: int, episode: int) -> Streams:
    words = np.random.SeedSequence(seed, spawn_key=(episode,)).generate_state(
        len(Streams._fields), np.uint64
    )
    return Streams(*words.view(np.int64).tolist())


def generator(key: int) -> np.random.Generator:
    """A NumPy generator for the draws that Python makes at a reset."""
    return np.random.default_rng(key % 2**64)
