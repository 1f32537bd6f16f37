"""How the command line reaches an environment that it does not import."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from warehouse_env.support.validation import Options


@dataclass(frozen=True)
class Domain:
    """A kind of environment. Others register under the `fleetgym.domains` entry point."""

    name: str
    scenarios: Mapping[str, str]  # built-in name -> one-line description
    suffixes: tuple[str, ...]  # of the scenario files that it reads
    make: Callable[..., Any]  # (scenario name or path, **settings) -> ParallelEnv
    policies: tuple[str, ...]  # compared when the user names none; a single run takes the last
    columns: Callable[[Mapping[str, Any]], tuple[str, ...]]  # metrics -> keys to show, main first
    settings: type[Options] = Options  # each field becomes a flag, and can be swept
    default_scenarios: tuple[str, ...] = ()  # compared when the user names none; else the first
    # (scenario, **settings) -> every setting, and bytes that change whenever its files do.
    # By default, `env.settings` and the scenario file.
    describe: Callable[..., tuple[Mapping[str, Any], bytes]] | None = None
    # (policy, scenario, **settings) -> the further settings that the policy's runs get
    interface: Callable[..., Mapping[str, Any]] | None = None
    free_flow: Callable[..., float | None] | None = None  # (env, first view) -> main metric's limit
    # settings -> the metrics that `--metric` may name, besides the timings
    metrics: Callable[[Mapping[str, Any]], tuple[str, ...]] = lambda settings: ()
    # (env, a run's row so far) -> further or corrected columns. `trouble` and `trouble_step` say
    # what first went wrong, and when.
    review: Callable[[Any, Mapping[str, Any]], Mapping[str, Any]] | None = None
    # The best policy's means -> the metric to rank by, if the main one is at the limit of demand
    saturated: Callable[[Callable[[str], Any]], str | None] = lambda mean: None
    congestion: Callable[[Any], Any] | None = None  # env -> (height, width) steps lost; -1 on walls
    camera: Callable[[Any], Any] | None = None  # env, just reset -> a `baselines.replay.Camera`
    # A registered policy's name -> None. It compiles what it can without making an environment.
    warm_up: Callable[[str], None] | None = None
