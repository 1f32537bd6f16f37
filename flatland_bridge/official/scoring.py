"""The official ECML 2026 reward, with an account of where the points went."""

from typing import Any

import numpy as np
from flatland.envs.rewards import ECML2026Rewards

from flatland_bridge.engine.scoring import metrics_of
from flatland_bridge.engine.view import RailView
from flatland_bridge.official.installed import require_flatland

_KINDS = {
    "COLLISION": "halts",
    "TARGET_LATE_ARRIVAL": "late",
    "INTERMEDIATE_NOT_SERVED": "stops_skipped",
    "INTERMEDIATE_LATE_ARRIVAL": "stops_late",
    "INTERMEDIATE_EARLY_DEPARTURE": "stops_early",
    "TARGET_NOT_REACHED": "not_reached",
    "CANCELLATION": "cancelled",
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
        trains, paid = len(view.agents), -np.array(self._totals)
        score = self.normalize(*self._totals, num_agents=trains, max_episode_steps=view.max_steps)
        found = metrics_of(view, paid, self._by_kind, self._charged_halts, self._version)
        return found | {"score": float(score)}

    def _book(self, agent: Any, penalties: dict[str, Any]) -> float:
        total = float(sum(penalties.values()))
        if total:
            self._totals[agent.handle] += total
            self._charged_halts += penalties["COLLISION"] != 0
            for kind, name in _KINDS.items():
                self._by_kind[name] -= float(penalties[kind])
        return total
