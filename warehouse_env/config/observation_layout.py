"""The named parts of an observation, and where each lies."""

import functools

import numpy as np

from warehouse_env.config.settings import OBSERVATIONS
from warehouse_env.support.validation import as_spelled, unknown

PLANES = ("blocked", "robots", "cost_to_go")
OWN_STATE = (
    *("goal_row", "goal_column", "goal_distance", "has_work", "goal_reachable", "loaded"),
    *("serving", "report_age", "down", "row", "column"),
    *("can_up", "can_down", "can_left", "can_right"),
)
MESSAGES_HEARD = 6
MESSAGE_HEADER = ("heard", "down", "right")  # before the numbers of each
NEARBY = tuple(
    (down, right)
    for down in range(-2, 3)
    for right in range(-2, 3)
    if 0 < abs(down) + abs(right) < 3
)


def observation_layout(
    observation: str = "flat", view_radius: int = 5, message_size: int = 0
) -> dict[str, slice]:
    """Where each named part lies in a `flat` or `compact` observation."""
    if (observation := as_spelled(observation, OBSERVATIONS)) not in OBSERVATIONS:
        raise ValueError(unknown("observation", observation, OBSERVATIONS))
    sizes = dict.fromkeys(PLANES, (2 * view_radius + 1) ** 2) | dict.fromkeys(OWN_STATE, 1)
    if observation == "compact":
        sizes = {"cost_of_moves": 4, "robots_nearby": len(NEARBY)} | dict.fromkeys(OWN_STATE, 1)
    if message_size:
        sizes["messages"] = MESSAGES_HEARD * (len(MESSAGE_HEADER) + message_size)
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


@functools.cache
def observation_size(observation: str, view_radius: int, message_size: int = 0) -> int:
    parts = observation_layout(observation, view_radius, message_size)
    return max(part.stop for part in parts.values())
