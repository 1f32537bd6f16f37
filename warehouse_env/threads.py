"""Sharing a kernel's work among threads. Kernels release the GIL."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def share_out(work: Callable[[int, int], Result], count: int, threads: int) -> list[Result]:
    """Call `work(first, end)` on equal parts of a range, one of them on this thread."""
    ends = [count * part // threads for part in range(1, threads + 1)]
    pool = _pool(threads - 1, os.getpid())
    others = [pool.submit(work, ends[part - 1], ends[part]) for part in range(1, threads)]
    try:
        own = work(0, ends[0])
    finally:  # never leave a thread writing behind the caller's back
        theirs = [other.result() for other in others]
    return [own, *theirs]


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "fleetgym")
