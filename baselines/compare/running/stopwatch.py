"""Times a policy's decisions with compiling left out, and ends a process that hangs."""

import contextlib
import faulthandler
import math
import os
import time
from array import array
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import psutil
from numba.core import event

_SLACK = 0.1  # of the limit; setting the alarm starts a thread, which is too slow for every step
_LOADING_SECONDS = 60  # importing a deep-learning library must not count as a hang


class Stopwatch(event.Listener):
    """Listens to numba's compiler lock, which is held to compile and to load from the cache.

    CPU is this thread's within the policy's calls, and all that of other threads and of child
    processes meanwhile: a policy could have those work between its calls.
    """

    def __init__(self, limit: float | None = None, log: IO[str] | None = None) -> None:
        self._limit, self._log = limit, log
        self._set_at = -math.inf
        self._depth = 0
        self._paused = self._pause_began = (0.0, 0.0)
        self.decisions = array("d")
        self.setup_seconds = self._cpu_in_calls = 0.0
        self._cpu_elsewhere_before = _cpu_elsewhere()

    def __enter__(self) -> Stopwatch:
        event.register("numba:compiler_lock", self)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compiler_lock", self)
        self.rest()

    def load(self, import_code: Callable[[], None], build: Callable[[], Any]) -> Any:
        self._set_alarm(_LOADING_SECONDS)
        import_code()
        self._cpu_elsewhere_before = _cpu_elsewhere()
        built = self._time(build, ())
        self.setup_seconds += self.decisions.pop()
        self.rest()
        return built

    def set_up(self, reset: Callable[..., None], *arguments: Any) -> None:
        self._renew_alarm()
        self._time(reset, arguments)
        self.setup_seconds += self.decisions.pop()

    def decide(self, act: Callable[..., Any], *arguments: Any) -> Any:
        self._renew_alarm()
        return self._time(act, arguments)

    def rest(self) -> None:
        if self._log:
            faulthandler.cancel_dump_traceback_later()
            self._set_at = -math.inf

    def timings(self) -> dict[str, float]:
        milliseconds = 1000 * np.asarray(self.decisions or [0.0])
        median, high, longest = np.percentile(milliseconds, (50, 95, 100)).tolist()
        cpu = self._cpu_in_calls + max(_cpu_elsewhere() - self._cpu_elsewhere_before, 0)
        return {
            "decision_ms_median": median,
            "decision_ms_p95": high,
            "decision_ms_max": longest,
            "setup_seconds": self.setup_seconds,
            "cpu_seconds": cpu,
            "cpu_ms_per_step": 1000 * cpu / len(milliseconds),
        }

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._pause_began = self._clocks()
            self.rest()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            wall, cpu = self._pause_began
            self._paused = time.perf_counter() - wall, time.thread_time() - cpu
            self._set_alarm()

    def _clocks(self) -> tuple[float, float]:
        """Wall and CPU seconds, which stand still while numba works."""
        return time.perf_counter() - self._paused[0], time.thread_time() - self._paused[1]

    def _renew_alarm(self) -> None:
        if self._limit and time.perf_counter() - self._set_at > _SLACK * self._limit:
            self._set_alarm()

    def _time(self, call: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        began = self._clocks()
        result = call(*arguments)
        ended = self._clocks()
        self.decisions.append(ended[0] - began[0])
        self._cpu_in_calls += ended[1] - began[1]
        return result

    def _set_alarm(self, at_least: float = 0) -> None:
        # faulthandler's thread needs no GIL, so it also ends a loop in compiled code.
        if self._limit and self._log:
            seconds = max((1 + _SLACK) * self._limit, at_least)
            faulthandler.dump_traceback_later(seconds, file=self._log, exit=True)
            self._set_at = time.perf_counter()


def _cpu_elsewhere() -> float:
    """Seconds so far of this process's other threads, and of its descendants, ended or not."""
    own = os.times()
    seconds = time.process_time() - time.thread_time() + own.children_user + own.children_system
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):  # it has just ended
            seconds += sum(child.cpu_times()[:4])
    return seconds
