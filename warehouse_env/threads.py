"""Sharing a kernel's work among threads. Kernels release the GIL."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def share_out(work: Callable[[int, int], Result], count: int, threads: int) -> list[Result]:
    """Call `work(first, end)` on equal parts of a range, one of them on this thread."""
    first, *rest = _parts(count, threads)
    pool = _pool(threads - 1, os.getpid())
    others = [pool.submit(work, part.start, part.stop) for part in rest]
    try:
        own = work(first.start, first.stop)
    finally:  # never leave a thread writing behind the caller's back
        theirs = [other.result() for other in others]
    return [own, *theirs]


def part_of(index: int, count: int, threads: int) -> range:
    """The indices that `share_out` gives to one thread with this one."""
    return next(part for part in _parts(count, threads) if index in part)


@functools.cache
def _parts(count: int, threads: int) -> list[range]:
    return [range(count * n // threads, count * (n + 1) // threads) for n in range(threads)]


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "fleetgym")
