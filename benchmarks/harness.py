"""What the warehouse benchmarks share. All times are CPU time of this process, on one core."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import baselines
import warehouse_env


def data(path: str) -> Path:
    if not (folder := os.environ.get("FLEETGYM_DATA")):
        sys.exit("Set FLEETGYM_DATA to the folder of outside benchmark files.")
    return Path(folder).resolve() / path


def play(policy_name: str, seed: int = 0, **settings: Any) -> dict[str, Any]:
    """One episode through `env.step`: its metrics, the policy's counters, and where time went."""
    env, policy = warehouse_env.parallel_env(**settings), baselines.make(policy_name)
    calls, plan = [], policy.planner.plan

    def timed_plan(*arguments: Any) -> Any:
        began = time.thread_time()
        paths = plan(*arguments)
        calls.append(time.thread_time() - began)
        return paths

    policy.planner.plan = timed_plan
    start = time.thread_time()
    observations, _ = env.reset(seed=seed)
    began = time.thread_time()
    policy.reset(env.view(), seed=seed)
    set_up, acts = time.thread_time() - began, []
    while env.agents:
        began = time.thread_time()
        actions = policy.act(observations, env.view())
        acts.append(time.thread_time() - began)
        observations, *_ = env.step(actions)
    times = {"set_up": set_up, "acts": np.array(acts), "calls": np.array(calls)}
    totals = {"seconds": time.thread_time() - start, "robots": len(env.possible_agents)}
    return env.metrics() | policy.counters() | times | totals | {"policy": policy}


def mean(runs: list[dict[str, Any]], key: str) -> float:
    return float(np.mean([run[key] for run in runs]))


def rival(*command: Any, folder: str | None = None) -> tuple[str, float]:
    """Run another program. Returns what it printed, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    words = list(map(str, command))
    output = subprocess.run(words, capture_output=True, text=True, check=True, cwd=folder).stdout
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
