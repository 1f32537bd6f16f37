"""Sharing a kernel's work among threads. Kernels release the GIL.

Waking a sleeping thread takes as long as stepping a warehouse or two, and a thread pool does it
twice a step. So each side first spins for a moment. The queues alone carry work and results.
"""

import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numba
import numpy as np

from warehouse_env.support.jit import Array, kernel
from warehouse_env.support.jit.intrinsics import spin_until

_PATIENCE = 500_000  # looks at a counter before sleeping: about a fifth of a millisecond
_HEAD_START = 12_000  # looks that let the caller give up the GIL, since asking for it means sleep


def share_out[Result](work: Callable[[int, int], Result], count: int, threads: int) -> list[Result]:
    """Call `work(first, end)` on equal parts of a range, one of them on this thread."""
    first, *rest = _parts(count, threads)
    helpers = _helpers(threads - 1, os.getpid())
    waits = [helper.start(work, part) for helper, part in zip(helpers, rest, strict=True)]
    try:
        own = work(first.start, first.stop)
    finally:  # never leave a thread writing behind the caller's back
        theirs = [wait() for wait in waits]
    for result in theirs:
        if isinstance(result, Exception):
            raise result
    return [own, *theirs]


def part_of(index: int, count: int, threads: int) -> range:
    """The indices that `share_out` gives to one thread with this one."""
    return next(part for part in _parts(count, threads) if index in part)


@functools.cache
def _parts(count: int, threads: int) -> list[range]:
    return [range(count * n // threads, count * (n + 1) // threads) for n in range(threads)]


class _Helper:
    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        self._given, self._done = np.zeros(1, np.int64), np.zeros(1, np.int64)
        # Compiled here, or a fork or an exit could catch the thread inside the compiler.
        _linger(self._given, self._done.copy(), 0)
        threading.Thread(target=self._serve, name="fleetgym", daemon=True).start()

    def start(self, work: Callable[[int, int], Any], part: range) -> Callable[[], Any]:
        """Returns a function that waits for the result, or the exception."""
        answer: SimpleQueue[Any] = SimpleQueue()
        self._jobs.put((work, part, answer))
        self._given[0] = number = self._given[0] + 1

        def wait() -> Any:
            _await(self._done, number, self._patience)
            return answer.get()

        return wait

    def _serve(self) -> None:
        while True:
            self._answer(*self._jobs.get())
            _linger(self._given, self._done, self._patience)

    @staticmethod
    def _answer(work: Callable[[int, int], Any], part: range, answer: SimpleQueue[Any]) -> None:
        try:
            answer.put(work(part.start, part.stop))
        except Exception as error:
            answer.put(error)


@functools.cache
def _helpers(count: int, process: int) -> list[_Helper]:
    """A set for each process, since threads do not survive a fork."""
    # With more threads than cores, one that spins would hold up one that has work.
    has_own_core = count < numba.config.NUMBA_DEFAULT_NUM_THREADS
    return [_Helper(_PATIENCE * has_own_core) for _ in range(count)]


@kernel
def _await(done: Array, number: int, patience: int) -> None:
    spin_until(done, number, patience)


@kernel
def _linger(given: Array, done: Array, patience: int) -> None:
    """Say that a job is done, now that the GIL is free, and watch for the next."""
    done[0] += 1
    spin_until(given, done[0] + 1, patience)
    spin_until(done, done[0] + 1, min(patience, _HEAD_START))
