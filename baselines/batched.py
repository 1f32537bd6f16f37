"""Policies as drivers and teachers of the vector environment."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baselines.execution.executor import Executor
from baselines.policy import Policy
from baselines.registry import make
from warehouse_env import WarehouseVectorEnv
from warehouse_env.compiled import Array
from warehouse_env.spaces import named_routes


class BatchedPolicy:
    """A policy in each warehouse of a vector environment, each reset when its episode restarts.

    Its actions need not be taken: a planner then plans on from where the robots are, which is how
    it labels a learner's states for DAgger. Ask once a step, from the first step of an episode.
    """

    def __init__(
        self, envs: Any, policy: str | Callable[[], Policy], seed: int | None = None, **options: Any
    ) -> None:
        self._envs: WarehouseVectorEnv = envs.unwrapped
        self.policies = [
            make(policy, **options) if isinstance(policy, str) else policy(**options)
            for _ in range(self._envs.warehouses)
        ]
        self._seeds = np.random.default_rng(seed)
        self._steps = [np.inf] * len(self.policies)

    def act(self, observations: Any = None) -> Array:
        """An action for each slot. Planners and shipped agents need no `observations`."""
        routes = np.concatenate([self._routes(w, observations) for w in range(len(self.policies))])
        return routes if routes.shape[1] > 1 else routes[:, 0]

    def _routes(self, warehouse: int, observations: Any) -> Array:
        view, policy = self._envs.view(warehouse), self.policies[warehouse]
        if view.step == 0 or view.step < self._steps[warehouse]:
            policy.reset(view, seed=int(self._seeds.integers(2**62)))
        self._steps[warehouse] = view.step
        if isinstance(policy, Executor):
            return policy.routes(view)
        slots = enumerate(view.agents, warehouse * len(view.agents))
        own = {} if observations is None else {a: _row(observations, s) for s, a in slots}
        return named_routes(policy.act(own, view), list(view.agents), view.route_length)


def _row(observations: Any, slot: int) -> Any:
    if isinstance(observations, dict):
        return {name: part[slot] for name, part in observations.items()}
    return observations[slot]
