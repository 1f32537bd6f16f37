"""The prices that `sipp_lns` plans with: the reward, plus what breakdowns are expected to add."""

import numpy as np

from flatland_bridge.dispatch.prices import Prices, reward_tariffs
from flatland_bridge.engine.view import Hazard, RailView
from warehouse_env.support.jit import Array

# Three small prices break the reward's many ties: run briefly, arrive early, do not brake idly.
_RUNNING = 0.06
_HASTE = 0.002
_LEAST_BRAKE = 1.0

_HELD_UP = 10.0  # the lateness that being held up is expected to cause, besides the brake
_KNOCK_ON = 1.2  # a breakdown blocks for longer than it lasts, since the train must find a new slot
_OPPOSING_WEIGHT = 1.5  # an oncoming train waits outside the corridor, not just outside the cell
_NEGLIGIBLE = 0.03
_MARGIN_PRICE = 0.5  # a step, over the last two breakdowns' worth of a train's slack
_LAST_CHANCE_BREAKDOWNS = 8  # an arrival within so many of the end of the episode is in danger
_LAST_CHANCE_PRICE = 2.0


def expected_prices(view: RailView, caution: float) -> Prices:
    tariffs = reward_tariffs(view)
    tariffs["brake"] = np.maximum(tariffs["brake"], _LEAST_BRAKE)
    tariffs["running"], tariffs["haste"] = _RUNNING, _HASTE
    tariffs["closing"], tariffs["cancellation"] = view.max_steps, _cancellations(view)
    # Departure delays are short and strike only standing trains, so they are left out.
    hazards = [hazard for hazard in view.hazards if not hazard.only_at_stops]
    if not hazards or not caution:
        return Prices(tariffs, np.zeros(0), _OPPOSING_WEIGHT)

    typical = np.average(
        [(hazard.shortest + hazard.longest) / 2 for hazard in hazards],
        weights=[hazard.probability for hazard in hazards],
    )
    danger_from = view.max_steps - _LAST_CHANCE_BREAKDOWNS * typical
    tariffs["harm"] = _HELD_UP
    tariffs["margin"], tariffs["margin_price"] = 2 * typical, _MARGIN_PRICE
    tariffs["last_chance"] = max(danger_from, view.max_steps * 0.75)
    tariffs["last_chance_price"] = _LAST_CHANCE_PRICE
    return Prices(tariffs, caution * _outlasts(hazards, view.max_steps), _OPPOSING_WEIGHT)


def _cancellations(view: RailView) -> Array:
    """What each train pays if its plan ends too late, since it is then not launched."""
    services, _, distances = view.timetable
    cells = distances[services["target"], services["origin"]] + 1
    running = cells * services["cell_length"] / services["speed"]
    return np.minimum(view.penalties.cancellation * running, view.max_steps)


def _outlasts(hazards: list[Hazard], max_steps: int) -> Array:
    """For each gap that matters, the chance a step of a breakdown that blocks for longer."""
    gaps = np.arange(max_steps) / _KNOCK_ON
    chance = np.zeros(max_steps)
    for hazard in hazards:
        longer = (hazard.longest - gaps) / (hazard.longest - hazard.shortest + 1)
        chance += hazard.probability * np.clip(longer, 0, 1)
    return chance[chance > _NEGLIGIBLE * chance[0]]
