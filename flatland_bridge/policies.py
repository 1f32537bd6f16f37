"""The rail policies. Their compiled parts load at the first reset."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from pydantic import Field

from flatland_bridge.dispatch.options import SippLnsOptions, SippOptions
from warehouse_env.support.validation import Options


class _Dispatching:
    """A policy around a dispatcher, which has `act(view)` for all trains and `counters()`."""

    domain = "rail"
    interface: Mapping[str, Any] = MappingProxyType({})
    _dispatcher: Any = None

    def reset(self, view: Any, seed: int | None = None) -> None:
        if not hasattr(view, "timetable"):
            raise ValueError(f"{type(self).__name__} drives trains, and this is no rail scenario.")
        self._dispatcher = self._begin(view, seed or 0)

    def act(self, observations: Mapping[str, Any], view: Any) -> dict[str, int]:
        if self._dispatcher is None:
            raise ValueError("Call the policy's reset(view) before act().")
        actions = zip(view.agents, self._dispatcher.act(view).tolist(), strict=True)
        return {agent: action for agent, action in actions if agent in observations}

    def counters(self) -> dict[str, float]:
        return {} if self._dispatcher is None else self._dispatcher.counters()

    def _begin(self, view: Any, seed: int) -> Any:
        raise NotImplementedError


class SippPolicy(_Dispatching):
    """Prioritized safe-interval planning, as it won the ECML 2026 Flatland challenge."""

    def __init__(self, **options: Any) -> None:
        self.options = SippOptions(**options)

    def _begin(self, view: Any, seed: int) -> Any:
        from flatland_bridge.dispatch.prioritized import PrioritizedDispatcher

        return PrioritizedDispatcher(view, self.options)


class SippLnsPolicy(_Dispatching):
    """Safe-interval planning that never deadlocks, improved by large neighbourhood search."""

    def __init__(self, **options: Any) -> None:
        self.options = SippLnsOptions(**options)

    def _begin(self, view: Any, seed: int) -> Any:
        from flatland_bridge.dispatch.lns import LnsDispatcher

        return LnsDispatcher(view, self.options, seed)


class RailLearnedOptions(Options):
    weights: Path = Field(
        default=Path(__file__).with_name("weights") / "rail_learned.safetensors",
        description="A file made by `fleetgym train rail_learned`.",
    )
    shield: bool = Field(default=True, description="Refuse moves that could end in deadlock.")


class RailLearnedPolicy(_Dispatching):
    """A small network, trained by PPO, that each train asks when to wait and which way to go."""

    def __init__(self, **options: Any) -> None:
        from flatland_bridge.learned.driver import load_model

        self.options = RailLearnedOptions(**options)
        self._model = load_model(self.options.weights)

    def _begin(self, view: Any, seed: int) -> Any:
        from flatland_bridge.learned.driver import NetworkDispatcher

        return NetworkDispatcher(self._model, view, self.options.shield)
