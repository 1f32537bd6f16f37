"""Railways from a recipe: cities, the track between them, and a timetable."""

import numpy as np

from flatland_bridge.engine.dice import seeded_state
from flatland_bridge.engine.generator.cities import place_cities, plan_links
from flatland_bridge.engine.generator.timetables import draw_lines
from flatland_bridge.engine.generator.track import CROSSING, lay_track, to_grid
from flatland_bridge.engine.network import build_network
from flatland_bridge.engine.scenario import Fault, RailScenario, timetable_of
from flatland_bridge.settings import BREAKDOWN_STEPS, DELAY_STEPS, Recipe

_ATTEMPTS = 40
_LEVEL_FREE = 0.5  # of the crossings between cities


def generate(recipe: Recipe, seed: int) -> RailScenario:
    rng = np.random.default_rng(seed)
    for attempt in range(_ATTEMPTS):
        # If the track does not fit, the cities shrink, and then become fewer.
        rows = max(2 * recipe.platforms - attempt // 4, 2)
        cities = place_cities(recipe.size, max(recipe.cities - attempt // 8, 2), rows, rng)
        if (laid := lay_track(recipe.size, cities, plan_links(cities, recipe.tracks, rng))) is None:
            continue
        pieces, in_city = laid
        crossings = np.argwhere((pieces == CROSSING) & ~in_city)
        bridges = crossings[rng.random(len(crossings)) < _LEVEL_FREE].tolist()
        grid, level_free = to_grid(pieces), frozenset((row, column) for row, column in bridges)
        network = build_network(grid, level_free)
        if (drawn := draw_lines(network, cities, recipe, rng)) is None:
            continue
        delays = Fault(recipe.departure_delay_rate, *DELAY_STEPS, only_at_stops=True)
        breakdowns = Fault(recipe.breakdown_rate, *BREAKDOWN_STEPS)
        # Even at rate 0, delays would make the lengths of breakdowns depend on the policy.
        faults = (delays, breakdowns) if delays.rate else (breakdowns,)
        timetable = timetable_of(network, drawn[0])
        return RailScenario(
            grid, level_free, network, timetable, drawn[1], faults, seeded_state(seed)
        )
    raise ValueError(f"No track fits between these cities on a map of size {recipe.size}.")
