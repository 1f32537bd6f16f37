"""Any policy, behind arrays."""

from typing import Any

import numpy as np

from baselines.policy.building import build, label_of
from baselines.policy.interface import Briefing
from baselines.policy.protocol import ArrayPolicy
from baselines.policy.rows import row_of
from warehouse_env import View
from warehouse_env.api.messages import split_named
from warehouse_env.api.spaces import named_routes
from warehouse_env.support.jit import Array


class Driver:
    """A fresh copy of a policy, given in any way that `evaluate` takes, for one warehouse."""

    def __init__(self, policy: Any, /, **options: Any) -> None:
        self.name, self.policy = label_of(policy), build(policy, **options)
        if (domain := getattr(self.policy, "domain", None)) not in (None, "warehouse"):
            raise ValueError(f"{self.name} drives {domain} scenarios, not warehouses.")
        #: Whether it gives arrays itself, from the view alone.
        self.view_only = getattr(self.policy.act, "__func__", None) is ArrayPolicy.act

    def reset(self, view: View, seed: int | None) -> None:
        self._briefing = Briefing(view)
        self.policy.reset(self._briefing(view), seed=seed)

    def decide(
        self, view: View, observations: Any = None, first_slot: int = 0
    ) -> tuple[Array, Array]:
        """(robots, route_length) routes, and (robots, message_size) messages with NaN for none.

        `observations` are those of a vector environment.
        """
        messages = np.empty((len(view.agents), 0), np.float32)
        if self.view_only:
            return self.policy.routes(view), messages  # type: ignore[attr-defined]
        slots = enumerate(view.agents, first_slot)
        own = {} if observations is None else {a: row_of(observations, s) for s, a in slots}
        actions = self.policy.act(own, self._briefing(view))
        try:
            if view.message_size:
                actions, messages = split_named(actions, view.agents, view.message_size)
            return named_routes(actions, list(view.agents), view.route_length), messages
        except ValueError as error:
            raise ValueError(f"Policy {self.name}, at step {view.step}: {error}") from None
