"""A scenario, loaded once, that hands out fresh episodes.

`RailEnv.reset` forgets level-free crossings, zeroes the speed of standing trains and does not
rewind malfunctions. So it is never called: each episode is a copy of an untouched original.
"""

import copy
import random
from pathlib import Path
from typing import Any

from flatland.core.grid.grid_resource_map import GridResourceMap
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.rewards import ECML2026Rewards
from flatland.utils import seeding

from flatland_bridge.engine.view import State
from flatland_bridge.official.generation import generate
from flatland_bridge.official.reader import first_view
from flatland_bridge.official.unpickling import read_scenario
from flatland_bridge.settings import RECIPES, RailSettings, Recipe
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.validation import as_spelled, unknown

# Flatland keeps 32 bytes for each train and cell, so this is 4 GB.
MAX_TRAIN_CELLS = 1 << 27
MAX_STEPS = 1_000_000


class LoadedScenario:
    def __init__(self, settings: RailSettings) -> None:
        self._seeded = settings.malfunctions == "seeded"
        source = _source(settings)
        self.name = str(source) if isinstance(source, Path) else "this recipe"
        outside = random.getstate()  # building a RailEnv reseeds Python's global generator
        saved = read_scenario(source) if isinstance(source, Path) else None
        try:
            if isinstance(source, Recipe):
                saved = generate(source, settings.map_seed)
            assert saved is not None
            self._original = _load(saved, settings.malfunctions)
            self.first_view = first_view(self._original)
            if isinstance(source, Path):
                self.episode(0)  # copying visits every part of it, also those that loading did not
        except Exception as error:  # Flatland checks little, and fails in many ways
            cause = error if isinstance(error, ValueError) else repr(error)
            raise ValueError(f"Cannot make a scenario of {self.name}: {cause}") from error
        finally:
            random.setstate(outside)

    def episode(self, seed: int) -> Any:
        """A `RailEnv` at step 0. The seed matters only for seeded malfunctions."""
        original = self._original
        distances = copy.copy(original.distance_map)  # its large tables never change
        shared = {id(original.rail): original.rail, id(original.distance_map): distances}
        rail_env = copy.deepcopy(original, shared)
        distances.agents = rail_env.agents
        if self._seeded:
            rail_env.np_random, _ = seeding.np_random(seed)
        return rail_env


def attach(builder: Any, rail_env: Any) -> None:
    """Point one of Flatland's observation builders at an episode."""
    if hasattr(builder, "set_env"):  # Flatland 4.2.6
        builder.set_env(rail_env)
        builder.reset()
    else:
        builder.reset(rail_env)


class _Resources(GridResourceMap):
    """The same resources, with a level-free one named (row, column, axis).

    Flatland names it ((row, column), axis). In 4.2.6, comparing that with a plain cell raises once
    NumPy integers have got into positions, as they do whenever a process generates a map.
    """

    def get_resource(self, configuration: Any) -> Any:
        if configuration is None:
            return None
        cell, heading = configuration
        return (*cell, heading % 2) if cell in self.level_free_positions else cell


def _source(settings: RailSettings) -> Recipe | Path:
    scenario = settings.scenario
    if isinstance(scenario, Recipe):
        return scenario
    if isinstance(scenario, str) and (name := as_spelled(scenario, RECIPES)) in RECIPES:
        return RECIPES[name]
    path = user_path(scenario)
    if not path.suffix and not path.exists():
        raise ValueError(unknown("scenario", str(scenario), RECIPES) + " Or give a .pkl file.")
    if settings.map_seed:
        raise ValueError(f"map_seed is for generated scenarios, and {path} has its own map.")
    return path


def _load(saved: dict[str, Any], malfunctions: str) -> Any:
    _check(saved)
    saved |= {"dev_obs_dict": {}, "dev_pred_dict": {}, "stations_links": None}  # only for display
    if malfunctions == "off":
        saved |= {"malfunction": None, "effects_generator": None}
    elif malfunctions == "seeded":
        _forget_dice(saved)

    class Vetted(RailEnvPersister):
        @classmethod
        def load_env_dict(cls, *_arguments: Any, **_keywords: Any) -> dict[str, Any]:
            return saved

    rail_env, _ = Vetted.load_new("", rewards=ECML2026Rewards())
    rail_env.record_steps = False
    rail_env.distance_map.reset_was_called = False  # loading has just computed it
    rail_env.resource_map = _Resources(rail_env.resource_map.level_free_positions)
    for number, agent in enumerate(rail_env.agents):
        counter = agent.speed_counter
        fresh = agent.state.value == State.WAITING and agent.current_configuration is None
        if agent.handle != number or not fresh or counter.speed != counter.max_speed:
            raise ValueError(f"train {number} is not waiting to start at its top speed.")
    return rail_env


def _check(saved: dict[str, Any]) -> None:
    trains, cells = len(saved["agents"]), len(saved["grid"]) * len(saved["grid"][0])
    if saved.get("elapsed_steps"):
        raise ValueError(f"it was saved at step {saved['elapsed_steps']}, not at the start.")
    if not trains:
        raise ValueError("it has no trains.")
    if not 0 < (saved.get("max_episode_steps") or 0) <= MAX_STEPS:
        raise ValueError(f"it needs a step limit between 1 and {MAX_STEPS:,}.")
    if trains * cells > MAX_TRAIN_CELLS:
        raise ValueError(f"{trains:,} trains times {cells:,} cells is over {MAX_TRAIN_CELLS:,}.")


def _forget_dice(saved: dict[str, Any]) -> None:
    """A file may hold breakdowns rolled in advance, which would override any seed."""
    saved.pop("malfunction_cached_rand", None)
    saved.pop("malfunction_cached_random_state", None)
    effects = [saved.get("effects_generator") or {}]
    while effects:
        specs = effects.pop().get("specs", {})
        specs.get("kwargs", {}).pop("malfunction_cached_random_state", None)
        effects += specs.get("args", [])
