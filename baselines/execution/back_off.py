"""A search that failed would soon fail again, at the full budget. This only saves time."""

from baselines.execution.options import DEFAULT_PERIOD

_WINDOW_PATIENCE = 7  # failures in a row, after which a windowed search is tried less often
_WINDOW_DOUBLINGS = 5


class BackOff:
    def __init__(self, step: int, windowed: bool) -> None:
        self.retry_step, self._windowed = step, windowed
        self._failures = 0

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, step: int) -> None:
        doublings = min(self._failures, 20)
        if self._windowed:  # a window moves on, and often past the trouble
            doublings = min(self._failures - _WINDOW_PATIENCE, _WINDOW_DOUBLINGS)
        if doublings >= 0:
            self.retry_step = step + (DEFAULT_PERIOD << doublings)
        self._failures += 1
