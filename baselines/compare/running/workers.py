"""Runs in processes of their own, so that a crash or a hang costs one run."""

import contextlib
import faulthandler
import functools
import itertools
import os
import queue
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any, NamedTuple

from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from baselines.compare.experiment.domains import domains
from baselines.compare.experiment.fingerprints import code_digest, versions
from baselines.compare.experiment.plan import Run
from baselines.compare.running.episode import PolicyError, play, prepare
from baselines.compare.running.stopwatch import Stopwatch
from baselines.planners.flow.guidance_graph import forget_lanes
from baselines.policy.own_code import describe_error
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import parse_call

# One thread each: the runs fill the cores, and every policy is timed alike.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_REQUESTS_SEEN = itertools.count()  # after a worker's first, the environment has been compiled


class RunRequest(NamedTuple):
    run: Run
    time_limit: float
    code: str  # the digest of the fleetgym that planned it
    folder: str  # its working folder
    path: tuple[str, ...]  # and its `sys.path`


@dataclass
class RunResult:
    measured: dict[str, Any] = field(default_factory=dict)
    congestion: Array | None = None
    error: str | None = None
    details: str = ""  # a traceback


class Worker:
    """One process, replaced when it dies.

    It is started by loky, which unlike the standard library does not run the user's script again.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._start()

    def run(self, request: RunRequest) -> RunResult:
        with self._lock:
            if not self._closed and not self._process.is_alive():
                self._start()
        with tempfile.TemporaryDirectory(prefix="fleetgym-") as folder:
            log = Path(folder, "log")
            log.touch()
            try:
                self._pipe.send((request, log))
                return self._pipe.recv()
            except EOFError, OSError:
                self._process.join()
                details = log.read_text(encoding="utf-8", errors="replace")
                cause = _cause_of_death(request, details, self._process.exitcode)
                return RunResult(error=cause, details=details)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process.is_alive():
                kill_process_tree(self._process)

    def _start(self) -> None:
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), env=_ONE_THREAD)
        with theirs:
            self._process.start()


class LocalPool:
    """`run` may be called from `size` threads at once."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers = [Worker() for _ in range(size)]
        self._free: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._free.put(worker)

    def run(self, request: RunRequest) -> RunResult:
        worker = self._free.get()
        try:
            return worker.run(request)
        finally:
            self._free.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def _cause_of_death(request: RunRequest, log: str, exit_code: int) -> str:
    if log.startswith("Timeout"):
        return f"no decision within the time limit of {request.time_limit:g} s"
    ending = f"EXIT({exit_code})" if exit_code >= 0 else signal.strsignal(-exit_code)
    return f"its process died: {ending}"


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with contextlib.suppress(EOFError, OSError):  # the parent has gone
        while True:
            pipe.send(_execute(*pipe.recv()))


def _execute(request: RunRequest, log: Path) -> RunResult:
    if code_digest() != request.code:
        return RunResult(error="the worker has other fleetgym code than the command that sent it")
    with contextlib.suppress(OSError):  # another machine may lack the folder, and not need it
        os.chdir(request.folder)
    sys.path += [entry for entry in request.path if entry not in sys.path]
    try:
        with _crash_log(log) as file:
            return _measure(request, Stopwatch(request.time_limit, file))
    except BaseException as error:  # even KeyboardInterrupt: here only a policy can raise it
        cause = str(error) if isinstance(error, PolicyError) else describe_error(error)
        return RunResult(error=cause, details=traceback.format_exc())


@contextlib.contextmanager
def _crash_log(path: Path) -> Iterator[IO[str]]:
    with path.open("w", encoding="utf-8") as file:
        faulthandler.enable(file)
        try:
            yield file
        finally:
            faulthandler.disable()


def _measure(request: RunRequest, watch: Stopwatch) -> RunResult:
    run, domain = request.run, domains()[request.run.case.domain]
    if domain.warm_up and run.shipped and next(_REQUESTS_SEEN) == 0:
        domain.warm_up(parse_call(str(run.policy.source))[0])
    _begin_series(run.case.digest, run.policy.digest)
    player = prepare(run, watch)
    measured = play(run, player, watch)
    return RunResult(measured | versions(), domain.congestion and domain.congestion(player.env))


@functools.lru_cache(maxsize=1)
def _begin_series(case: str, policy: str) -> None:
    """The seeds of one policy share its set-up, but no policy gets another's for nothing."""
    forget_lanes()
