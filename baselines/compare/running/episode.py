"""One run: the public loop, timed."""

import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from baselines.compare.experiment.domains import domains
from baselines.compare.experiment.plan import Run
from baselines.compare.running.stopwatch import Stopwatch
from baselines.policy.interface import Briefing
from baselines.policy.own_code import describe_error
from warehouse_env.config.values import plain


class PolicyError(RuntimeError):
    """A policy raised, or gave actions that the environment refused."""


class Player(NamedTuple):
    policy: Any
    interface: Mapping[str, Any]  # the settings that it brought
    env: Any


def prepare(run: Run, watch: Stopwatch) -> Player:
    """The policy comes first, since the environment is made to suit it."""
    with watch, _blamed_on_policy(lambda: 0):
        _seed_libraries(run.seed)
        policy = watch.load(run.policy.build)
        interface = run.case.interface(policy)
    return Player(policy, interface, run.case.make(interface))


def play(
    run: Run, player: Player, watch: Stopwatch, on_step: Callable[[int], None] = lambda step: None
) -> dict[str, Any]:
    """Metrics, timings, the policy's counters and its interface. `on_step` sees step 0 too."""
    policy, interface, env = player
    observations, _ = env.reset(seed=run.seed)
    first, step = env.view(), 0
    briefing = Briefing(first)
    with watch, _blamed_on_policy(lambda: step):
        _seed_libraries(run.seed)  # again, since building may have imported PyTorch
        watch.set_up(policy.reset, briefing(first), run.seed)
        on_step(step)
        while env.agents:
            actions = watch.decide(policy.act, observations, briefing(env.view()))
            observations, *_ = env.step(actions)
            step += 1
            on_step(step)
        counters = dict(policy.counters()) if hasattr(policy, "counters") else {}
    measured = env.metrics()
    if "frozen_from" in measured:
        measured["frozen"] = measured["frozen_from"] is not None
    if free_flow := domains()[run.case.domain].free_flow:
        measured["free_flow"] = free_flow(env, first)
    own = {f"policy_{name}": count for name, count in counters.items()}
    return plain(measured | watch.timings() | own | {**interface})


@contextmanager
def _blamed_on_policy(step: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise PolicyError(f"at step {step()}: {describe_error(error)}") from error


def _seed_libraries(seed: int) -> None:
    """A plain function has no `reset` to take a seed, so its global generators get one."""
    seed %= 2**32
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
