"""The same requests on a Ray cluster. Each task drives a `Worker`, so failures end alike."""

import logging
import os
import socket
import uuid
from urllib.parse import urlsplit

from baselines.compare.running.workers import RunRequest, RunResult, Worker

_CONNECT_SECONDS = 10


class RayPool:
    def __init__(self, address: str, size: int | None) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise ValueError('Ray is not installed: pip install ".[cluster]"') from None
        self._ray, self._ours = ray, not ray.is_initialized()
        if self._ours:
            try:
                _knock(address)
                ray.init(address=address, logging_level=logging.ERROR)
            except (OSError, ValueError) as error:
                raise ValueError(f"No Ray cluster answers at {address}: {error}") from None
        self.size = size or max(int(ray.cluster_resources().get("CPU", 1)), 1)
        self._task = ray.remote(_run_on_node)
        self._name = uuid.uuid4().hex

    def run(self, request: RunRequest) -> RunResult:
        try:
            return self._ray.get(self._task.remote(self._name, request))
        except self._ray.exceptions.RayError as error:
            return RunResult(error=f"Ray lost the run: {type(error).__name__}", details=str(error))

    def close(self) -> None:
        if self._ours:
            self._ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself retries a dead address for many minutes."""
    place = urlsplit(address if "//" in address else f"//{address}")
    if place.port:
        socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()


_workers: dict[str, Worker] = {}


def _run_on_node(pool: str, request: RunRequest) -> RunResult:
    if pool not in _workers:
        while _workers:  # an earlier comparison's, which may have imported older code
            _workers.popitem()[1].close()
        _workers[pool] = Worker()
    return _workers[pool].run(request)
