"""The rail policies. Their compiled parts load at the first reset."""

from collections.abc import Mapping
from typing import Any

from flatland_bridge.dispatch.options import SippLnsOptions, SippOptions


class _Dispatching:
    domain = "rail"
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
        if self._dispatcher is None:
            return {}
        schedule = self._dispatcher.schedule
        effort = {"searches": schedule.searches, "expansions": schedule.expansions}
        return effort | self._dispatcher.counts

    def _begin(self, view: Any, seed: int) -> Any:
        raise NotImplementedError


class Sipp(_Dispatching):
    """Prioritized safe-interval planning, as it won the ECML 2026 Flatland challenge."""

    def __init__(self, **options: Any) -> None:
        self.options = SippOptions(**options)

    def _begin(self, view: Any, seed: int) -> Any:
        from flatland_bridge.dispatch.prioritized import PrioritizedDispatcher

        return PrioritizedDispatcher(view, self.options)


class SippLns(_Dispatching):
    """Safe-interval planning that never deadlocks, improved by large neighbourhood search."""

    def __init__(self, **options: Any) -> None:
        self.options = SippLnsOptions(**options)

    def _begin(self, view: Any, seed: int) -> Any:
        from flatland_bridge.dispatch.lns import LnsDispatcher

        return LnsDispatcher(view, self.options, seed)
