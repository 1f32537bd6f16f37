"""Any policy, behind arrays."""

from typing import Any

from baselines.policy.building import build, label_of
from baselines.policy.protocol import ArrayPolicy
from baselines.policy.rows import row_of
from warehouse_env import View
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

    def routes(self, view: View, observations: Any = None, first_slot: int = 0) -> Array:
        """(robots, route_length) `observations` are those of a vector environment."""
        if self.view_only:
            return self.policy.routes(view)  # type: ignore[attr-defined]
        slots = enumerate(view.agents, first_slot)
        own = {} if observations is None else {a: row_of(observations, s) for s, a in slots}
        actions = self.policy.act(own, view)
        try:
            return named_routes(actions, list(view.agents), view.route_length)
        except ValueError as error:
            raise ValueError(f"Policy {self.name}, at step {view.step}: {error}") from None
