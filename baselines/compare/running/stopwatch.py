"""Times a policy's decisions with compiling left out, and ends a process that hangs."""

import faulthandler
import math
import time
from array import array
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numba.core import event

_SLACK = 0.1  # of the limit; setting the alarm starts a thread, which is too slow for every step
_LOADING_SECONDS = 60  # importing a deep-learning library must not count as a hang


class Stopwatch(event.Listener):
    """Listens to numba's compiler lock, which is held to compile and to load from the cache."""

    def __init__(self, limit: float | None = None, log: IO[str] | None = None) -> None:
        self._limit, self._log = limit, log
        self._set_at = -math.inf
        self._depth = 0
        self._paused = self._pause_began = (0.0, 0.0)
        self.decisions = array("d")
        self.setup_seconds = self.cpu_seconds = 0.0

    def __enter__(self) -> Stopwatch:
        event.register("numba:compiler_lock", self)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compiler_lock", self)
        self.rest()

    def load(self, build: Callable[[], Any]) -> Any:
        self._set_alarm(_LOADING_SECONDS)
        built = build()
        self.rest()
        return built

    def set_up(self, reset: Callable[..., None], *arguments: Any) -> None:
        self._time(reset, arguments)
        self.setup_seconds = self.decisions.pop()

    def decide(self, act: Callable[..., Any], *arguments: Any) -> Any:
        return self._time(act, arguments)

    def rest(self) -> None:
        if self._log:
            faulthandler.cancel_dump_traceback_later()
            self._set_at = -math.inf

    def timings(self) -> dict[str, float]:
        milliseconds = 1000 * np.asarray(self.decisions or [0.0])
        median, high, longest = np.percentile(milliseconds, (50, 95, 100)).tolist()
        return {
            "decision_ms_median": median,
            "decision_ms_p95": high,
            "decision_ms_max": longest,
            "setup_seconds": self.setup_seconds,
            "cpu_ms_per_step": 1000 * self.cpu_seconds / len(milliseconds),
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
            self._paused = time.perf_counter() - wall, time.process_time() - cpu
            self._set_alarm()

    def _clocks(self) -> tuple[float, float]:
        """Wall and CPU seconds, which stand still while numba works."""
        return time.perf_counter() - self._paused[0], time.process_time() - self._paused[1]

    def _time(self, call: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._limit and time.perf_counter() - self._set_at > _SLACK * self._limit:
            self._set_alarm()
        began = self._clocks()
        result = call(*arguments)
        ended = self._clocks()
        self.decisions.append(ended[0] - began[0])
        self.cpu_seconds += ended[1] - began[1]
        return result

    def _set_alarm(self, at_least: float = 0) -> None:
        # faulthandler's thread needs no GIL, so it also ends a loop in compiled code.
        if self._limit and self._log:
            seconds = max((1 + _SLACK) * self._limit, at_least)
            faulthandler.dump_traceback_later(seconds, file=self._log, exit=True)
            self._set_at = time.perf_counter()
