"""Policies by name: ours, those of installed packages, and `module:name`."""

from typing import Any

from baselines.policy.protocol import Policy
from warehouse_env.support.plugins import Plugins
from warehouse_env.support.validation import parse_call, unknown

BUILT_IN = {
    "random": "baselines.planners.random:Random",
    "astar": "baselines.planners.astar:astar",
    "prioritized": "baselines.planners.prioritized:prioritized",
    "whca": "baselines.planners.prioritized:whca",
    "cbs": "baselines.planners.cbs:cbs",
    "ecbs": "baselines.planners.cbs:ecbs",
    "pbs": "baselines.planners.pbs:pbs",
    "pibt": "baselines.planners.pibt:pibt",
    "flow": "baselines.planners.flow.planner:flow",
    "lacam": "baselines.planners.lacam:lacam",
    "right_of_way": "baselines.planners.onboard.right_of_way:RightOfWay",
    "learned": "baselines.learned.drivers:learned",
    "learned_local": "baselines.learned.onboard:LearnedLocal",
}
_POLICIES = Plugins("policy", "fleetgym.policies", BUILT_IN)


def policy_names() -> list[str]:
    """Every name that `make` knows, including those of the `fleetgym.policies` entry point."""
    return list(_POLICIES.targets)


def policy_factory(name: str) -> Any:
    """The class or function behind a registered name or a `module:name`."""
    return _POLICIES.load(name)


def make(name: str, **options: Any) -> Policy:
    """Build a policy. Options may also be written into the name: `"ecbs(window=10)"`."""
    if not isinstance(name, str):
        raise ValueError(unknown("policy", name, _POLICIES.targets))
    name, written = parse_call(name, untyped=":" in name.partition("(")[0])
    policy = policy_factory(name)(**written | options)
    if not isinstance(policy, Policy):
        raise ValueError(f"{name} is no policy: it needs `reset(view, seed)` and `act(obs, view)`.")
    return policy
