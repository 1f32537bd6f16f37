"""`flow`: lanes steer the traffic, a short search weaves through it, and PIBT keeps it safe."""

from baselines.planners.flow.policy import Flow

__all__ = ["Flow"]
