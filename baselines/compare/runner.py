"""`evaluate`: plan the runs, reuse the stored ones, and send the rest to workers."""

import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

import loky
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from baselines.compare.experiment.definition import Experiment, read_experiment
from baselines.compare.experiment.fingerprints import code_digest
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.experiment.suites import load_suite
from baselines.compare.results import Results
from baselines.compare.running.cluster import RayPool
from baselines.compare.running.store import Store, run_key
from baselines.compare.running.workers import LocalPool, RunRequest, RunResult
from warehouse_env.support.files.reading import user_path


def evaluate(
    policies: Any = None,
    scenarios: Any = None,
    seeds: Any = None,
    *,
    sweep: Mapping[str, Any] | None = None,
    suite: str | None = None,
    experiment: str | os.PathLike[str] | None = None,
    baseline: str | None = None,
    metric: str | None = None,
    time_limit: float | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Run every policy on every scenario, at every point of the sweep, under every seed.

    A policy is a name with options, `module:name`, `file.py:name`, a saved Stable-Baselines3 model,
    or a class, instance or function; a dict gives them labels. `seeds` is a count or a list. These
    and the settings replace those of a `suite` or an `experiment` file.

    `metric` is what is ranked and charted. With `out`, each run is stored as it finishes, and the
    CSV file, the tables, the figures and the report are written there. Later calls reuse the stored
    runs of built-in policies; those of your own code only with `resume`.

    Bad input raises `ValueError` before anything runs. A policy that fails raises nothing: see
    `Results.failures`.
    """
    if suite and experiment:
        raise ValueError("Give a suite or an experiment file, not both.")
    if workers is not None and workers < 1:
        raise ValueError(f"workers: must be at least 1, not {workers}")
    base = read_experiment(user_path(experiment)) if experiment else Experiment()
    base = load_suite(suite) if suite else base
    chosen = base.changed(
        policies=policies,
        scenarios=scenarios,
        seeds=seeds,
        sweep=sweep,
        settings=settings,
        baseline=baseline,
        metric=metric,
        time_limit=time_limit,
    )
    if suite and any(getattr(chosen, part) != getattr(base, part) for part in _DEFINING):
        chosen = chosen.changed(name=f"{base.name}, modified")
    runs = plan_runs(chosen)
    if any(run.case.settings.get("render_mode") == "human" for run in runs):
        raise ValueError("render_mode: a comparison opens no windows; use `fleetgym run`.")
    folder = None if out is None else user_path(out)
    results = Results(chosen, runs)
    store = Store(folder) if folder else None
    if store and not resume:  # nobody can know all that the user's code reads
        store.retire(run_key(run) for run in runs if not run.shipped)
    _gather(results, store, workers, ray, progress)
    if folder:
        results.save(folder)
    return results


_DEFINING = ("scenarios", "seeds", "settings", "sweep")


def _gather(
    results: Results, store: Store | None, workers: int | None, ray: str | None, progress: bool
) -> None:
    waiting: dict[str, list[int]] = defaultdict(list)  # two labels for one policy share a run
    for index, run in enumerate(results.runs):
        key = run_key(run)
        if stored := store and store.load(key):
            results.add(index, key, stored)
            results.reused += 1
        else:
            waiting[key].append(index)
    if not waiting:
        return
    context = results.experiment.time_limit, code_digest(), str(Path.cwd()), tuple(sys.path)
    requests = {
        key: RunRequest(results.runs[first], *context) for key, (first, *_) in waiting.items()
    }
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    bar = Progress(
        *columns, console=console, transient=True, disable=not (progress and console.is_terminal)
    )
    pool = (
        RayPool(ray, workers) if ray else LocalPool(min(workers or loky.cpu_count(), len(requests)))
    )
    threads = ThreadPoolExecutor(pool.size)
    try:
        with closing(pool), bar:
            task = bar.add_task("Running", total=len(results.runs), completed=results.reused)
            for key, result in _as_finished(
                _unlike_first(requests),
                pool.size,
                lambda request: threads.submit(pool.run, request),
            ):
                if store:
                    store.save(key, requests[key].run, result)
                for index in waiting[key]:
                    results.add(index, key, result)
                    bar.advance(task)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _unlike_first(requests: dict[str, RunRequest]) -> dict[str, RunRequest]:
    """One run of each policy leads, so that workers compile different code and share it.

    Neighbours in a list of policies tend to use the same kernels, so they come from either end.
    """
    firsts: dict[tuple[str, str], str] = {}
    for key, request in requests.items():
        firsts.setdefault((request.run.case.domain, request.run.policy.digest), key)
    ends = zip(firsts.values(), reversed(firsts.values()), strict=True)
    return {key: requests[key] for pair in ends for key in pair} | requests


def _as_finished(
    requests: Mapping[str, RunRequest],
    at_once: int,
    submit: Callable[[RunRequest], Future[RunResult]],
) -> Iterator[tuple[str, RunResult]]:
    """Few are in flight, which keeps memory flat. A spare keeps workers busy during a save."""
    unsent = iter(requests.items())
    flying: dict[Future[RunResult], str] = {}
    while True:
        room = 2 * at_once - len(flying)
        flying |= {submit(request): key for key, request in itertools.islice(unsent, room)}
        if not flying:
            return
        for future in wait(flying, return_when=FIRST_COMPLETED).done:
            yield flying.pop(future), future.result()
