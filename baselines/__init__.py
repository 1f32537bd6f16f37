"""Planners and learned agents as policies, and the tools that compare them."""

from baselines.policy import Policy
from baselines.registry import make, policy_names

__all__ = ["Policy", "make", "policy_names"]
