"""The options of execution, settled for one episode, as kernels read them."""

from enum import IntEnum
from typing import NamedTuple


class TrafficRule(IntEnum):
    NONE = 0
    RESERVATIONS = 1
    GRAPH = 2


class ExecutionRules(NamedTuple):
    window: int
    horizon: int  # two robots that can reach one cell within this may not both aim to rest there
    traffic: int
    routes: bool  # commands outlive their step, so a released move stands
    coordinated: bool  # plans avoid one another
    share_goals: bool
    piecemeal: bool  # robots with new goals are planned around the others
    trust_silent: bool
    replan_on_change: bool
    recovery: bool
    frees_stuck: bool
    one_shot: bool
    lease_steps: int
