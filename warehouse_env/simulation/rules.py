"""The settings that kernels read, as plain numbers."""

from enum import IntEnum
from typing import NamedTuple

NEVER = 1 << 40  # a number of steps that no episode reaches
SAFE_STOP_STEPS = 5  # without a command; also the longest that a command lives


class Task(IntEnum):
    ORDERS = 0
    GOALS = 1
    ONE_SHOT = 2


class Allocator(IntEnum):
    EXTERNAL = 0  # `env.assign`, or the user's cost
    NEAREST = 1
    HUNGARIAN = 2
    COST_AWARE = 3


class Rules(NamedTuple):
    task: int
    width: int
    warmup_steps: int
    service_steps: int
    allocator: int
    starvation_steps: int
    route_length: int
    lease_steps: int
    rescue_steps: int
    repair_steps: int
    order_rate: float
    congestion_weight: float
    miss_probability: float
    message_loss: float
    fault_rate: float
    burst_steps: float
    safety_stop_steps: int
    onboard: bool
