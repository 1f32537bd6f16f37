"""Runs in processes of their own, so that a crash or a hang costs one run."""

import contextlib
import faulthandler
import functools
import itertools
import os
import queue
import re
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import loky

from baselines.compare.domains import domains
from baselines.compare.episode import PolicyError, play
from baselines.compare.fingerprints import Inputs, code_digest, versions
from baselines.compare.own_code import describe_error
from baselines.compare.plan import Run
from baselines.compare.stopwatch import Stopwatch
from warehouse_env.compiled import Array
from warehouse_env.validation import parse_call

# One thread each: the runs fill the cores, and every policy is timed alike.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky takes 300 MB of growth for a leak, warns and restarts. Compiling or PyTorch needs more.
_MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_IDLE_SECONDS = 60  # after which a worker leaves, as it must if its parent was killed
_JOBS_SEEN = itertools.count()  # after a worker's first, the environment has been compiled


class Job(NamedTuple):
    run: Run
    time_limit: float
    code: str  # the digest of the fleetgym that planned it
    folder: str  # its working folder
    path: tuple[str, ...]  # and its `sys.path`


@dataclass
class Outcome:
    measured: dict[str, Any] = field(default_factory=dict)
    congestion: Array | None = None
    inputs: dict[str, str] = field(default_factory=dict)  # the user's files, and their digests
    error: str | None = None
    details: str = ""  # a traceback


class Worker:
    """One process, replaced when it dies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._start()

    def run(self, job: Job) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="fleetgym-") as folder:
            log = Path(folder, "log")
            log.touch()
            try:
                return self._submit(job, log).result()
            except loky.BrokenProcessPool as error:
                details = log.read_text(encoding="utf-8", errors="replace")
                return Outcome(error=_cause_of_death(job, details, error), details=details)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._executor.shutdown(kill_workers=True)

    def _submit(self, job: Job, log: Path) -> Future[Outcome]:
        with self._lock:
            try:
                return self._executor.submit(_execute, job, log)
            except loky.BrokenProcessPool:  # it died in the last run, or while idle
                if self._closed:
                    raise
                self._executor.shutdown(kill_workers=True)
                self._start()
                return self._executor.submit(_execute, job, log)

    def _start(self) -> None:
        self._executor = loky.ProcessPoolExecutor(
            1,
            timeout=_IDLE_SECONDS,
            initializer=signal.signal,  # Ctrl-C is the parent's to handle
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env=_ONE_THREAD | _MAY_GROW,
        )


class LocalPool:
    """`run` may be called from `size` threads at once."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers = [Worker() for _ in range(size)]
        self._free: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._free.put(worker)

    def run(self, job: Job) -> Outcome:
        worker = self._free.get()
        try:
            return worker.run(job)
        finally:
            self._free.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def _cause_of_death(job: Job, log: str, error: Exception) -> str:
    if log.startswith("Timeout"):
        return f"no decision within the time limit of {job.time_limit:g} s"
    code = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    return f"its process died: {code[1]}" if code else "its process died"


@functools.cache
def _inputs() -> Inputs:
    domains()
    code_digest()
    return Inputs()


def _execute(job: Job, log: Path) -> Outcome:
    if code_digest() != job.code:
        return Outcome(error="the worker has other fleetgym code than the command that sent it")
    with contextlib.suppress(OSError):  # another machine may lack the folder, and not need it
        os.chdir(job.folder)
    sys.path += [entry for entry in job.path if entry not in sys.path]
    try:
        with _crash_log(log) as file:
            return _measure(job, Stopwatch(job.time_limit, file))
    except BaseException as error:  # even KeyboardInterrupt: here only a policy can raise it
        cause = str(error) if isinstance(error, PolicyError) else describe_error(error)
        return Outcome(error=cause, details=traceback.format_exc())


@contextlib.contextmanager
def _crash_log(path: Path) -> Iterator[IO[str]]:
    with path.open("w", encoding="utf-8") as file:
        faulthandler.enable(file)
        try:
            yield file
        finally:
            faulthandler.disable()


def _measure(job: Job, watch: Stopwatch) -> Outcome:
    case, inputs = job.run.case, _inputs()
    own = inputs.watching = case.own_code or not job.run.entrant.registered

    def on_step(step: int) -> None:
        if own and not step:
            inputs.digests()  # now, in case they are edited during the run

    domain = domains()[case.domain]
    if domain.warm_up and not own and next(_JOBS_SEEN) == 0:
        domain.warm_up(parse_call(str(job.run.entrant.source))[0])
    env = case.make()
    measured = play(job.run, env, watch, on_step)
    congestion = domain.congestion
    return Outcome(
        measured | versions(), congestion and congestion(env), inputs.digests() if own else {}
    )
