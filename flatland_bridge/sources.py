"""From settings and a seed to an episode, on either engine."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flatland_bridge.engine.dice import seeded_state
from flatland_bridge.engine.episode import CompiledEpisode, RailEpisode
from flatland_bridge.engine.generator import generate
from flatland_bridge.engine.scenario import RailScenario, hazards_of
from flatland_bridge.official.installed import SUPPORTED, keeping_random_state, require_flatland
from flatland_bridge.official.loading import scenario_of
from flatland_bridge.official.saving import scenario_bytes
from flatland_bridge.official.unpickling import read_file, unpickle
from flatland_bridge.settings import RECIPES, RailSettings, Recipe
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.validation import as_spelled, unknown

_CHANGEABLE = ("scenario", "malfunctions", "map_seed", "generator", "rules", "reward")


class EpisodeSource:
    """Keeps the last scenario, which is slow to load."""

    def __init__(self, settings: RailSettings) -> None:
        self.settings, self.origin = settings, _origin(settings)
        self.name = str(self.origin) if isinstance(self.origin, Path) else "this recipe"
        self.rules = settings.rules or SUPPORTED[-1]
        if settings.uses_flatland:
            self.rules = require_flatland()
            if settings.rules not in (None, self.rules):
                raise ValueError(
                    f"rules is {settings.rules}, but Flatland {self.rules} is installed."
                )
        self._file = read_file(self.origin) if isinstance(self.origin, Path) else None
        self._scenarios: dict[int | None, RailScenario] = {}
        self._loaded: dict[int | None, Any] = {}

    def episode(self, seed: int) -> RailEpisode:
        if not self.settings.uses_flatland:
            return CompiledEpisode(self.scenario(seed), self.rules)
        from flatland_bridge.official.episode import FlatlandEpisode, LoadedScenario

        if (map_seed := self._map_seed(seed)) not in self._loaded:
            saved = unpickle(self._content(map_seed), self.name, for_flatland=True)
            with self._naming_the_cause():
                loaded = LoadedScenario(saved, self.name, self.settings.malfunctions)
            self._loaded = {map_seed: loaded}
        with self._naming_the_cause():  # copying visits parts of a file that loading did not
            return FlatlandEpisode(self._loaded[map_seed], seed)

    def scenario(self, seed: int) -> RailScenario:
        """With the malfunctions of this seed's episode as its own."""
        if (map_seed := self._map_seed(seed)) not in self._scenarios:
            self._scenarios = {map_seed: self._build(map_seed)}
        scenario, mode = self._scenarios[map_seed], self.settings.malfunctions
        if mode == "saved":
            return scenario._replace(random_state=scenario.random_state or seeded_state(seed))
        faults = tuple(each._replace(rolled_from=None) for each in scenario.faults)
        return scenario._replace(faults=faults * (mode != "off"), random_state=seeded_state(seed))

    def _map_seed(self, seed: int) -> int | None:
        if self._file is not None:
            return None
        return seed % 2**32 if self.settings.map_seed is None else self.settings.map_seed

    def _build(self, map_seed: int | None) -> RailScenario:
        if isinstance(self.origin, Recipe) and self.settings.generator == "fleetgym":
            return generate(self.origin, map_seed or 0)
        saved = unpickle(self._content(map_seed), self.name)
        with self._naming_the_cause():
            scenario = scenario_of(saved, self.rules)
            hazards_of(scenario.faults)  # which checks them
            return scenario

    def _content(self, map_seed: int | None) -> bytes:
        """As a scenario file."""
        if self._file is not None:
            return self._file
        assert isinstance(self.origin, Recipe)
        if self.settings.generator == "fleetgym":
            return scenario_bytes(self._build(map_seed))
        require_flatland()
        from flatland_bridge.official import generation

        with keeping_random_state(), self._naming_the_cause():
            return generation.generate(self.origin, map_seed or 0)

    @contextmanager
    def _naming_the_cause(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a file may hold anything, and Flatland fails in many ways
            cause = error if isinstance(error, ValueError) else repr(error)
            raise ValueError(f"Cannot make a scenario of {self.name}: {cause}") from error


class Draw(NamedTuple):
    """An episode, and how to go on after it. It holds the dice: never give a policy one."""

    episode: RailEpisode
    settings: RailSettings  # with no curriculum, which might not pickle
    seed: int
    seeds: np.random.Generator  # of the episodes that follow; never advanced in place
    changes: Mapping[str, Any]  # those that its reset asked for


class EpisodeStream:
    """One railway's episodes: their seeds, and the settings that resets and a curriculum change."""

    def __init__(self, base: EpisodeSource) -> None:
        self._base = self._latest = base
        self._plain = base.settings.model_copy(update={"curriculum": None})

    def draw(self, seed: int | None, changes: Mapping[str, Any], last: Draw | None) -> Draw:
        """Without a seed, the episodes after `last` go on."""
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise ValueError(f"The seed must be a whole number from 0 up, not {seed!r}.")
        seeds = copy.deepcopy(last.seeds) if last and seed is None else np.random.default_rng(seed)
        seed, given = int(seeds.integers(2**32) if seed is None else seed), changes
        if curriculum := self._base.settings.curriculum:
            if not isinstance(drawn := curriculum(np.random.default_rng([seed, 1])), Mapping):
                raise ValueError(f"curriculum: must return a dict of settings, not {drawn!r:.60}.")
            given = {**drawn, **changes}
        for name in given.keys() - {*_CHANGEABLE}:
            raise ValueError(unknown("setting for one episode", name, _CHANGEABLE))
        settings = RailSettings(**{**dict(self._plain), **given}) if given else self._plain
        return Draw(self.source(settings).episode(seed), settings, seed, seeds, changes)

    def source(self, settings: RailSettings) -> EpisodeSource:
        if settings == self._plain:
            return self._base
        if settings != self._latest.settings:
            self._latest = EpisodeSource(settings)
        return self._latest


def changes_in(options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Of a reset's options. Unknown ones pass, since libraries send their own."""
    if not isinstance(changes := (options or {}).get("settings") or {}, Mapping):
        raise ValueError(f"options: 'settings' must be a dict, not {changes!r:.60}.")
    bare = {
        name: value for name, value in (options or {}).items() if name in RailSettings.model_fields
    }
    return bare | dict(changes)


def _origin(settings: RailSettings) -> Recipe | Path:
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
