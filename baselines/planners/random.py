"""The lower bound of every comparison."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from baselines.policy.protocol import as_actions, check_warehouse
from baselines.policy.rows import action_masks
from warehouse_env import View
from warehouse_env.support.validation import Options


class Random:
    """Each robot takes any move that its mask allows."""

    interface: Mapping[str, Any] = MappingProxyType({})

    def __init__(self, /, **options: Any) -> None:
        self.options = Options(**options)
        self._random = np.random.default_rng()

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        self._random = np.random.default_rng(seed)

    def act(self, observations: Mapping[str, Any], view: View) -> dict[str, Any]:
        routes, masks = (
            np.zeros((len(view.agents), view.route_length), int),
            action_masks(observations, view),
        )
        routes[:, 0] = (self._random.random(masks.shape) * masks).argmax(axis=1)
        return as_actions(view, routes)
