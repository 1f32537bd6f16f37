"""How the command line reaches an environment that it does not import."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Domain:
    """A kind of environment. Others register under the `fleetgym.domains` entry point."""

    name: str
    scenarios: Mapping[str, str]  # built-in name -> one-line description
    suffixes: tuple[str, ...]  # of the scenario files that it reads
    make: Callable[..., Any]  # (scenario name or path, **settings) -> ParallelEnv
    policies: tuple[str, ...]  # compared when the user names none
    columns: Callable[[Mapping[str, Any]], tuple[str, ...]]  # metrics -> keys to show, main first
