"""What a policy is."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Protocol, runtime_checkable

from baselines.policy.interface import wrong_control
from warehouse_env import View
from warehouse_env.support.jit import Array


@runtime_checkable
class Policy(Protocol):
    """Drives a whole fleet from observations and the coordinator's view.

    A policy may also have `counters() -> dict[str, float]`; they are shown beside the metrics.
    Its `interface`, if it has one, maps some of `control`, `route_length`, `observation`,
    `view_radius` and `message_size` to the values that suit it.
    A registered class or factory has a one-line docstring, takes its options as keywords, and names
    the environment that it drives in a `domain` attribute ("warehouse" if absent).
    """

    def reset(self, view: Any, seed: int | None = None) -> None:
        """Forget the last episode and prepare for this one."""

    def act(self, observations: Mapping[str, Any], view: Any) -> Mapping[str, Any]:
        """Return an action for each agent. An agent left out waits."""


class ArrayPolicy:
    """A warehouse policy that needs only the view, and decides for the whole fleet in one array."""

    interface: Mapping[str, Any] = MappingProxyType({})

    def routes(self, view: View) -> Array:
        """(robots, route_length) This step's actions."""
        raise NotImplementedError

    def act(self, observations: Mapping[str, Any], view: View) -> dict[str, Any]:
        return as_actions(view, self.routes(view))


def as_actions(view: Any, routes: Any) -> dict[str, Any]:
    """A (robots, route_length) array as the dict that `env.step` takes."""
    actions = routes if routes.shape[1] > 1 else routes[:, 0].tolist()
    return dict(zip(view.agents, actions, strict=True))


def check_warehouse(policy: object, view: object) -> None:
    if not isinstance(view, View):
        name, given = getattr(policy, "__name__", type(policy).__name__), type(view).__name__
        raise ValueError(f"{name} drives warehouses: it needs their view, not a {given}.")
    if view.control not in getattr(policy, "controls", [view.control]):
        raise wrong_control(policy, view.control)
