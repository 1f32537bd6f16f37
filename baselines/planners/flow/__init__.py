"""`flow`: lanes steer the traffic, a short search weaves through it, and PIBT makes each move safe."""

from baselines.planners.flow.policy import Flow

__all__ = ["Flow"]
