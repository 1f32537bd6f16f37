"""The lower bound of every comparison."""

from typing import Any

import numpy as np

from baselines.policy.protocol import ArrayPolicy, check_warehouse
from warehouse_env import View
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import Options


class Random(ArrayPolicy):
    """Each robot takes any move that its mask allows."""

    def __init__(self, /, **options: Any) -> None:
        self.options = Options(**options)
        self._random = np.random.default_rng()

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        self._random = np.random.default_rng(seed)

    def routes(self, view: View) -> Array:
        routes = np.zeros((len(view.agents), view.route_length), np.int64)
        draws = self._random.random(view.action_masks.shape) * view.action_masks
        routes[:, 0] = draws.argmax(axis=1)
        return routes
