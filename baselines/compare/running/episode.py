"""One run: the public loop, timed."""

import functools
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np

from baselines.compare.experiment.domains import domains
from baselines.compare.experiment.plan import Run
from baselines.compare.running.stopwatch import Stopwatch
from baselines.policy.interface import Briefing
from baselines.policy.own_code import describe_error
from baselines.replay import Recorder, Replay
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
        policy = watch.load(run.policy.import_code, run.policy.build)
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
    domain, timings = domains()[run.case.domain], watch.timings()
    row = env.metrics() | {f"policy_{name}": count for name, count in counters.items()}
    if domain.free_flow:
        row["free_flow"] = domain.free_flow(env, first)
    if domain.review:
        row |= domain.review(env, row)
    return plain(row | timings | {**interface})


def play_alone(run: Run, record: bool) -> tuple[dict[str, Any], Replay | None]:
    """One run in this process, and perhaps its recording."""
    camera: Any = domains()[run.case.domain].camera
    if record and camera is None:
        raise ValueError(f"The {run.case.domain} environment cannot be recorded.")
    player = prepare(run, watch := Stopwatch())
    recorder = functools.cache(lambda: Recorder(camera(player.env)))  # made after the reset
    with closing(player.env) as env:
        measured = play(run, player, watch, lambda _: recorder().capture() if record else None)
        if env.render_mode == "ansi":
            print(env.render())
        names = run.policy.label, run.case.name, run.seed
        return measured, recorder().replay(*names) if record else None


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
