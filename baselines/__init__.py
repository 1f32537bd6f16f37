"""Planners and learned agents as policies, and the tools that compare them."""

from typing import TYPE_CHECKING, Any

import gymnasium

from baselines.adapters.datasets import export_minari
from baselines.learned.shield import Shield, VectorShield
from baselines.planners.custom import Problem, planner
from baselines.planners.flow.guidance_graph import learn_lanes
from baselines.policy.batched import BatchedPolicy
from baselines.policy.protocol import Policy
from baselines.policy.registry import make, policy_names

if TYPE_CHECKING:
    from baselines.compare.runner import evaluate

gymnasium.register("fleetgym/Robot-v0", "baselines.adapters.robot:RobotEnv")
gymnasium.register("fleetgym/Dispatch-v0", "baselines.adapters.dispatch:DispatchEnv")

__all__ = [
    "BatchedPolicy",
    "Policy",
    "Problem",
    "Shield",
    "VectorShield",
    "evaluate",
    "export_minari",
    "learn_lanes",
    "make",
    "planner",
    "policy_names",
]


def __getattr__(name: str) -> Any:
    """The runner loads on first use, so that a program which only needs a planner starts fast."""
    if name != "evaluate":
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    from baselines.compare.runner import evaluate

    return evaluate
