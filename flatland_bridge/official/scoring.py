"""The official ECML 2026 reward, with an account of where the points went."""

from typing import Any

import numpy as np
from flatland.envs.rewards import ECML2026Rewards

from flatland_bridge.engine.view import RailView, State, deadlocked
from flatland_bridge.official.installed import require_flatland

_KINDS = {
    "COLLISION": "penalty_halts",
    "TARGET_LATE_ARRIVAL": "penalty_late",
    "INTERMEDIATE_NOT_SERVED": "penalty_stops_skipped",
    "INTERMEDIATE_LATE_ARRIVAL": "penalty_stops_late",
    "INTERMEDIATE_EARLY_DEPARTURE": "penalty_stops_early",
    "TARGET_NOT_REACHED": "penalty_not_reached",
    "CANCELLATION": "penalty_cancelled",
}


class Ledger(ECML2026Rewards):
    """Flatland's own rewards. It sums the kinds of penalty itself, so we note them on the way."""

    def __init__(self, trains: int) -> None:
        super().__init__()
        self._totals = [0.0] * trains
        self._by_kind = dict.fromkeys(_KINDS.values(), 0.0)
        self._charged_halts = 0
        self._version = require_flatland()

    def step_reward(self, agent: Any, *arguments: Any, **keywords: Any) -> float:
        return self._book(agent, self._proxy.step_reward(agent, *arguments, **keywords))

    def end_of_episode_reward(self, agent: Any, *arguments: Any, **keywords: Any) -> float:
        return self._book(agent, self._proxy.end_of_episode_reward(agent, *arguments, **keywords))

    def metrics(self, view: RailView) -> dict[str, Any]:
        trains = len(view.agents)
        delivered = int(np.count_nonzero(view.trains["state"] == State.DONE))
        score = self.normalize(*self._totals, num_agents=trains, max_episode_steps=view.max_steps)
        return {
            "score": float(score),
            "delivered_share": delivered / trains,
            "delivered": delivered,
            "trains": trains,
            "steps": view.step,
            "charged_halts": self._charged_halts,
            "stops_served": int(view.served.sum()),
            "deadlocked": len(deadlocked(view)),
            **self._by_kind,
            "flatland_version": self._version,
        }

    def _book(self, agent: Any, penalties: dict[str, Any]) -> float:
        total = float(sum(penalties.values()))
        if total:
            self._totals[agent.handle] += total
            self._charged_halts += penalties["COLLISION"] != 0
            for kind, name in _KINDS.items():
                self._by_kind[name] -= float(penalties[kind])
        return total
