"""One run: the public loop, timed."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from baselines.compare.experiment.domains import domains
from baselines.compare.experiment.plan import Run
from baselines.compare.running.stopwatch import Stopwatch
from baselines.policy.own_code import describe_error
from warehouse_env.config.values import plain


class PolicyError(RuntimeError):
    """A policy raised, or gave actions that the environment refused."""


def play(
    run: Run, env: Any, watch: Stopwatch, on_step: Callable[[int], None] = lambda step: None
) -> dict[str, Any]:
    """Metrics, timings and the policy's counters. `on_step` sees step 0 too."""
    observations, _ = env.reset(seed=run.seed)
    first, step = env.view(), 0
    with watch:
        try:
            _seed_libraries(run.seed)
            policy = watch.load(run.policy.build)
            _seed_libraries(run.seed)  # again, since building may have imported PyTorch
            watch.set_up(policy.reset, first, run.seed)
            on_step(step)
            while env.agents:
                observations, *_ = env.step(watch.decide(policy.act, observations, env.view()))
                step += 1
                on_step(step)
            counters = dict(policy.counters()) if hasattr(policy, "counters") else {}
        except (Exception, SystemExit) as error:
            raise PolicyError(f"at step {step}: {describe_error(error)}") from error
    measured = env.metrics()
    if "frozen_from" in measured:
        measured["frozen"] = measured["frozen_from"] is not None
    if free_flow := domains()[run.case.domain].free_flow:
        measured["free_flow"] = free_flow(env, first)
    own = {f"policy_{name}": count for name, count in counters.items()}
    return plain(measured | watch.timings() | own)


def _seed_libraries(seed: int) -> None:
    """A plain function has no `reset` to take a seed, so its global generators get one."""
    seed %= 2**32
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
