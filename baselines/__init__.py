"""Planners and learned agents as policies, and the tools that compare them."""

from baselines.planners.custom import Problem, planner
from baselines.policy import Policy
from baselines.registry import make, policy_names

__all__ = ["Policy", "Problem", "make", "planner", "policy_names"]
