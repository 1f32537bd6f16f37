"""The deadlock-avoiding shield, round a policy or round the vector environment."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from gymnasium.vector import VectorWrapper

from baselines.policy.building import build, label_of
from flatland_bridge.engine.view import RailView
from flatland_bridge.env import checked_actions
from flatland_bridge.learned.interlocking import Interlocking
from flatland_bridge.policies import SippLnsPolicy
from flatland_bridge.vector import RailVectorEnv


class RailShield:
    """A rail policy, with each move refused that could end in deadlock.

    A refused train takes its other branch, if it has one and that is safe, or else stops.
    """

    domain = "rail"
    interface: Mapping[str, Any] = MappingProxyType({})

    def __init__(self, policy: Any, /, **options: Any) -> None:
        self.policy, self.__name__ = build(policy, **options), f"shielded {label_of(policy)}"
        if isinstance(self.policy, SippLnsPolicy):
            raise ValueError(
                "sipp_lns needs no shield: it keeps its own order, and never deadlocks."
            )
        self._timetable: object = None

    def reset(self, view: RailView, seed: int | None = None) -> None:
        if not isinstance(view, RailView):
            raise ValueError("This shield is for trains; baselines.Shield is for warehouses.")
        self.policy.reset(view, seed)
        self._timetable, self._interlocking = view.timetable, Interlocking(view)
        self._numbers = {agent: number for number, agent in enumerate(view.agents)}

    def act(self, observations: Mapping[str, Any], view: RailView) -> dict[str, int]:
        if view.timetable is not self._timetable:
            raise ValueError("Call policy.reset(env.view()) after each env.reset().")
        actions = checked_actions(self.policy.act(observations, view), self._numbers)
        self._interlocking.guard(view, actions)
        named = zip(view.agents, actions.tolist(), strict=True)
        return {agent: action for agent, action in named if agent in observations}

    def counters(self) -> dict[str, float]:
        own = self.policy.counters() if hasattr(self.policy, "counters") else {}
        return {**own, **self._interlocking.counters()}


class RailVectorShield(VectorWrapper):
    """The same for training: `step` passes each railway's actions through a shield."""

    def __init__(self, envs: Any) -> None:
        if not isinstance(envs.unwrapped, RailVectorEnv):
            raise ValueError(f"Expected a rail vector_env, not a {type(envs).__name__}.")
        super().__init__(envs)
        self._railways: RailVectorEnv = envs.unwrapped
        self._guarded: dict[int, tuple[object, Interlocking]] = {}

    def step(self, actions: Any) -> Any:
        rows = self._railways.by_railway(actions)
        for index, episode in enumerate(self._railways.episodes()):
            if self._guarded.get(index, (None,))[0] is not episode:
                self._guarded[index] = episode, Interlocking(episode.first_view)
            self._guarded[index][1].guard(episode, rows[index, : len(episode.trains)])
        return self.env.step(rows.ravel())

    def counters(self) -> list[dict[str, int]]:
        """Of the episode that each railway last took a step in."""
        return [interlocking.counters() for _, interlocking in self._guarded.values()]

    def __getattr__(self, name: str) -> Any:
        """Gymnasium's wrappers would hide `final_metrics`, `snapshot` and the like."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._railways, name)
