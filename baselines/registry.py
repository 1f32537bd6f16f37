"""Policies by name: ours, those of installed packages, and `module:name`."""

import pkgutil
from importlib.metadata import entry_points
from typing import Any

from baselines.policy import Policy
from warehouse_env.validation import as_spelled, parse_call, unknown

BUILT_IN = {
    "random": "baselines.planners.random:Random",
    "astar": "baselines.planners.astar:IndependentAStar",
    "prioritized": "baselines.planners.prioritized:Prioritized",
    "whca": "baselines.planners.prioritized:Whca",
    "cbs": "baselines.planners.cbs:Cbs",
    "ecbs": "baselines.planners.cbs:Ecbs",
    "pbs": "baselines.planners.pbs:Pbs",
    "pibt": "baselines.planners.pibt:Pibt",
    "flow": "baselines.planners.flow:Flow",
    "lacam": "baselines.planners.lacam:Lacam",
    "learned": "baselines.learned.drivers:Learned",
    "learned_local": "baselines.learned.drivers:LearnedLocal",
}


def policy_names() -> list[str]:
    """Every name that `make` knows, including those of the `fleetgym.policies` entry point."""
    return list(_targets())


def policy_class(name: str) -> Any:
    """The class, or other factory, behind a registered name or a `module:name`."""
    known = BUILT_IN if name in BUILT_IN else _targets()  # entry points are slow to list
    target = name if ":" in name else known.get(as_spelled(name, known))
    if target is None:
        raise ValueError(unknown("policy", name, _targets()))
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"Cannot load policy {name!r}: {error}") from error


def make(name: str, **options: Any) -> Policy:
    """Build a policy. Options may also be written into the name: `"ecbs(window=10)"`."""
    if not isinstance(name, str):
        raise ValueError(unknown("policy", name, _targets()))
    name, written = parse_call(name, untyped=":" in name.partition("(")[0])
    policy = policy_class(name)(**written | options)
    if not isinstance(policy, Policy):
        raise ValueError(f"{name} is no policy: it needs `reset(view, seed)` and `act(obs, view)`.")
    return policy


def _targets() -> dict[str, str]:
    installed = {point.name: point.value for point in entry_points(group="fleetgym.policies")}
    return BUILT_IN | {name: at for name, at in installed.items() if name not in BUILT_IN}
