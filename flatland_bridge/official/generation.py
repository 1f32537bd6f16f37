"""Makes a scenario from a recipe, with Flatland's own generators."""

import copy
import functools
import pickle
import warnings
from typing import Any

from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.core.grid.grid4_utils import get_new_position
from flatland.envs.line_generators import sparse_line_generator
from flatland.envs.malfunction_effects_generators import (
    IntermediateStopMalfunctionEffectsGenerator,
)
from flatland.envs.malfunction_generators import MalfunctionParameters, ParamMalfunctionGen
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.rail_env import RailEnv
from flatland.envs.rail_generators import sparse_rail_generator

from flatland_bridge.settings import BREAKDOWN_STEPS, DELAY_STEPS, SPEEDS, Recipe

_SPEEDS = {float(speed): 1 / len(SPEEDS) for speed in SPEEDS}


def generate(recipe: Recipe, seed: int) -> bytes:
    """As a scenario file."""
    rail_env = RailEnv(
        width=recipe.size,
        height=recipe.size,
        number_of_agents=recipe.trains,
        rail_generator=sparse_rail_generator(
            max_num_cities=recipe.cities,
            max_rails_between_cities=recipe.tracks,
            max_rail_pairs_in_city=recipe.platforms,
            p_level_free=0.5,
        ),
        line_generator=functools.partial(_lines, recipe.stops + 2),
        obs_builder_object=DummyObservationBuilder(),
        malfunction_generator=ParamMalfunctionGen(
            MalfunctionParameters(float(recipe.breakdown_rate), *BREAKDOWN_STEPS)
        ),
        effects_generator=IntermediateStopMalfunctionEffectsGenerator(
            recipe.departure_delay_rate, *DELAY_STEPS
        ),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?i).*(could not (set all|find path)|to grid mode)")
        rail_env.reset(random_seed=seed)
    # It now holds NumPy integers, on which any other RailEnv of 4.2.6 in this process could fail.
    get_new_position.cache_clear()
    return pickle.dumps(RailEnvPersister.get_full_state(rail_env))


def _lines(waypoints: int, *arguments: Any) -> Any:
    """Flatland cuts short a line that it cannot route, and then fails to timetable the mixture.

    So a train with a short line runs on another train's line instead.
    """
    line = sparse_line_generator(_SPEEDS, line_length=waypoints)(*arguments)
    routes = line.agent_waypoints
    most = max(len(routes[train]) for train in range(len(routes)))
    whole = [routes[train] for train in range(len(routes)) if len(routes[train]) == most]
    for train in range(len(routes)):
        if len(routes[train]) < most:
            routes[train] = copy.deepcopy(whole[train % len(whole)])
    return line
