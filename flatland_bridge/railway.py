"""One railway as both environments need it: its episodes, observed and rewarded."""

import copy
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from flatland_bridge.engine.episode import CompiledEpisode, RailEpisode
from flatland_bridge.engine.network import NO_NODE
from flatland_bridge.engine.view import RailView, State
from flatland_bridge.observations import LONG, RailObserver, Sheets
from flatland_bridge.observations.shaping import shape
from flatland_bridge.official.saving import scenario_bytes
from flatland_bridge.render import Painter, as_text
from flatland_bridge.settings import RailSettings
from flatland_bridge.sources import EpisodeSource, EpisodeStream
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.files.saving import publish
from warehouse_env.support.jit import Array

STATE_COLUMNS = 6


class RailSnapshot(NamedTuple):
    """An episode at one step. It holds the dice, so a policy must never be given one."""

    episode: CompiledEpisode
    settings: RailSettings
    seed: int
    seeds: Any


class RailwayInPlay:
    """Before the first reset, it shows step 0 of seed 0's episode."""

    def __init__(self, source: EpisodeSource, first: RailEpisode) -> None:
        self._stream, self._always = (
            EpisodeStream(source),
            source.settings.branch_features == "always",
        )
        self.most_trains = len(first.trains)
        self.episode, self.started = first, False
        self._painted: tuple[object, Painter] | None = None

    def reset(self, seed: int | None, changes: Mapping[str, Any]) -> None:
        self._adopt(self._stream.next(seed, changes))

    def step(self, actions: Array, rewards: Array) -> None:
        """From an action for each train. Fills their `rewards`."""
        self.episode.advance(actions, rewards)
        self._shape(rewards)

    def observe(self, sheets: Sheets) -> None:
        self._observer.fill(self.episode, self._always, sheets)

    def metrics(self) -> dict[str, Any]:
        if not self.started:
            raise ValueError("There are no metrics before reset().")
        return self.episode.metrics()

    def positions(self) -> Array:
        """(most_trains, 2)"""
        at, found = self.episode.trains["node"], np.full((self.most_trains, 2), -1)
        (on_map,) = np.nonzero(at != NO_NODE)
        nodes = self.episode.first_view.network.nodes[at[on_map]]
        found[on_map] = np.c_[nodes["row"], nodes["column"]]
        return found

    def state(self) -> Array:
        view = self.episode.view()
        trains, on_map = view.trains, view.trains["node"] != NO_NODE
        places = self.positions()[: len(trains)] / view.network.node_at.shape[:2]
        columns = np.tile([-1.0, -1, -1, 1, 0, 0], (self.most_trains, 1))  # as if arrived
        columns[: len(trains)] = np.column_stack(
            [
                np.where(on_map[:, None], places, -1),
                np.where(on_map, view.network.nodes["heading"][trains["node"]] / 3, -1),
                trains["state"] / State.DONE,
                trains["progress"] / view.timetable.services["cell_length"],
                np.minimum(trains["broken_steps"] / LONG, 1),
            ]
        )
        return np.append(columns, view.step / view.max_steps).astype(np.float32)

    def congestion(self) -> Array:
        network = self.episode.first_view.network
        steps = np.where((network.node_at != NO_NODE).any(axis=2), 0, -1)
        np.add.at(steps, (network.nodes["row"], network.nodes["column"]), self.episode.jams)
        return steps

    def render(self, mode: str | None) -> Array | str | None:
        view: RailView = self.episode.view()
        if mode == "rgb_array":
            if self._painted is None or self._painted[0] is not view.timetable:
                self._painted = view.timetable, Painter(view)
            return self._painted[1].frame(view)
        if mode not in (None, "ansi"):
            raise ValueError(f"Cannot render as {mode!r}: use 'rgb_array' or 'ansi'.")
        return as_text(view) if mode else None

    def save(self, path: str | os.PathLike[str]) -> None:
        if (file := user_path(path)).suffix != ".pkl":
            raise ValueError(f"{file}: Flatland reads only a file whose name ends in .pkl")
        scenario = self._stream.source.scenario(self._stream.seed)
        publish(file.parent, {file.name: scenario_bytes(scenario)})

    def snapshot(self) -> RailSnapshot:
        if not isinstance(self.episode, CompiledEpisode) or not self.started:
            raise ValueError("A snapshot needs the compiled engine, and a reset() first.")
        stream = self._stream
        settings = stream.source.settings.model_copy(update={"curriculum": None})
        return RailSnapshot(self.episode.copy(), settings, stream.seed, copy.deepcopy(stream.seeds))

    def restore(self, snapshot: RailSnapshot) -> None:
        if not isinstance(snapshot, RailSnapshot) or not isinstance(self.episode, CompiledEpisode):
            raise ValueError("restore takes what snapshot() gave, on the compiled engine.")
        self._stream.resume(snapshot.settings, snapshot.seed, copy.deepcopy(snapshot.seeds))
        self._adopt(snapshot.episode.copy())

    def _adopt(self, episode: RailEpisode) -> None:
        if (trains := len(episode.trains)) > self.most_trains:
            raise ValueError(
                f"This episode has {trains} trains, but the environment was made for"
                f" {self.most_trains}: a fleet may only shrink."
            )
        self.episode, self.started = episode, True
        self._observer, self._debts = RailObserver(episode.first_view), np.zeros(trains)
        self._shaped = self._stream.source.settings.reward == "shaped"
        self._shape(np.zeros(trains))  # which only sets the debts

    def _shape(self, rewards: Array) -> None:
        if self._shaped:
            now = self.episode
            shape(now.first_view.timetable, now.trains, now.step, now.over, self._debts, rewards)
