"""Policies as drivers and teachers of the vector environment."""

from typing import Any

import numpy as np

from baselines.policy.driver import Driver
from warehouse_env import WarehouseVectorEnv
from warehouse_env.api.messages import joined
from warehouse_env.support.jit import Array


class BatchedPolicy:
    """A policy in each warehouse of a vector environment, each reset when its episode restarts.

    Its actions need not be taken: a planner then plans on from where the robots are, which is how
    it labels a learner's states for DAgger. Ask once a step, from the first step of an episode.
    With routes a planner takes the moves that it released to stand, so its labels may then clash.
    """

    def __init__(self, envs: Any, policy: Any, seed: int | None = None, **options: Any) -> None:
        self._envs = getattr(envs, "unwrapped", envs)
        if not isinstance(self._envs, WarehouseVectorEnv):
            raise ValueError(f"BatchedPolicy needs a vector_env, not a {type(envs).__name__}.")
        self._drivers = [Driver(policy, **options) for _ in range(self._envs.warehouses)]
        self.policies = [driver.policy for driver in self._drivers]
        self._seeds = np.random.default_rng(seed)
        self._steps = [np.inf] * len(self.policies)

    def act(self, observations: Any = None) -> Any:
        """An action for each slot. Centrally, built-in policies need no `observations`."""
        decided = (self._decide(w, observations) for w in range(len(self.policies)))
        return joined(*map(np.concatenate, zip(*decided, strict=True)))

    def _decide(self, warehouse: int, observations: Any) -> tuple[Array, Array]:
        view, driver = self._envs.view(warehouse), self._drivers[warehouse]
        if view.step == 0 or view.step < self._steps[warehouse]:
            driver.reset(view, seed=int(self._seeds.integers(2**62)))
        self._steps[warehouse] = view.step
        return driver.decide(view, observations, warehouse * len(view.agents))
