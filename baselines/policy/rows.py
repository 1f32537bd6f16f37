"""Observations of many robots, be they an array or a dict of arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from warehouse_env import observation_layout


def row_of(observations: Any, slot: Any) -> Any:
    if isinstance(observations, Mapping):
        return {name: part[slot] for name, part in observations.items()}
    return observations[slot]


def stacked(rows: Any, axis: int = 0) -> Any:
    if isinstance(rows[0], Mapping):
        return {name: np.stack([row[name] for row in rows], axis) for name in rows[0]}
    return np.stack(rows, axis)


def action_masks(observations: Mapping[str, Any], view: Any) -> Any:
    """(robots, 5) On board, each robot's is in its own observation; a `grid` has none."""
    if getattr(view, "control", None) != "onboard":
        return view.action_masks
    masks = np.ones((len(view.agents), 5), np.int8)
    if view.observation != "grid":
        rows = stacked([observations[agent] for agent in view.agents])
        if view.observation == "dict":
            masks[:, 1:] = rows["state"][:, -4:]
        else:
            first = observation_layout(view.observation, view.view_radius)["can_up"].start
            masks[:, 1:] = rows[:, first : first + 4]
    return masks
