"""One railway as both environments need it: its episodes, observed and rewarded."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from flatland_bridge.engine.episode import CompiledEpisode, RailEpisode
from flatland_bridge.engine.network import NO_NODE
from flatland_bridge.engine.view import RailView, State
from flatland_bridge.observations import LONG, RailObserver, Sheets
from flatland_bridge.observations.shaping import shape
from flatland_bridge.official.saving import scenario_bytes
from flatland_bridge.render import Painter, as_text
from flatland_bridge.sources import Draw, EpisodeSource, EpisodeStream
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.files.saving import publish
from warehouse_env.support.jit import Array

STATE_COLUMNS = 6


class RailwayInPlay:
    """Before the first reset, it shows step 0 of seed 0's episode."""

    def __init__(self, source: EpisodeSource, first: RailEpisode) -> None:
        self._stream, self._first_source = EpisodeStream(source), source
        self._always = source.settings.branch_features == "always"
        self.most_trains = len(first.trains)
        self.episode = first
        self._draw: Draw | None = None
        self._painted: tuple[object, Painter] | None = None

    @property
    def started(self) -> bool:
        return self._draw is not None

    def draw(self, seed: int | None, changes: Mapping[str, Any]) -> Draw:
        """A new episode for `begin`. Nothing changes until then, so an error loses nothing."""
        return self._fitting(self._stream.draw(seed, changes, self._draw))

    def redraw(self, snapshot: Draw) -> Draw:
        """A snapshot's episode, for `begin`."""
        if not isinstance(snapshot, Draw) or not isinstance(self.episode, CompiledEpisode):
            raise ValueError("restore takes what snapshot() gave, on the compiled engine.")
        return self._fitting(_copied(snapshot))

    def begin(self, draw: Draw) -> None:
        self._draw, self.episode, trains = draw, draw.episode, len(draw.episode.trains)
        self._observer, self._debts = RailObserver(self.episode.first_view), np.zeros(trains)
        self._shaped = draw.settings.reward == "shaped"
        self._shape(np.zeros(trains))  # which only sets the debts

    def restart(self) -> None:
        """The next episode, with the changes that this one was asked to have."""
        self.begin(self.draw(None, self._draw.changes if self._draw else {}))

    def step(self, actions: Array, rewards: Array) -> None:
        """From an action for each train. Fills their `rewards`."""
        self.episode.advance(actions, rewards)
        self._shape(rewards)

    def observe(self, sheets: Sheets, first_row: int = 0) -> None:
        self._observer.fill(self.episode, self._always, sheets, first_row)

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
        source = self._stream.source(self._draw.settings) if self._draw else self._first_source
        scenario = source.scenario(self._draw.seed if self._draw else 0)
        publish(file.parent, {file.name: scenario_bytes(scenario)})

    def snapshot(self) -> Draw:
        return _copied(self._draw)

    def _fitting(self, draw: Draw) -> Draw:
        if (trains := len(draw.episode.trains)) > self.most_trains:
            raise ValueError(
                f"This episode has {trains} trains, but the environment was made for"
                f" {self.most_trains}: a fleet may only shrink."
            )
        return draw

    def _shape(self, rewards: Array) -> None:
        if self._shaped:
            now = self.episode
            shape(now.first_view.timetable, now.trains, now.step, now.over, self._debts, rewards)


def _copied(draw: Draw | None) -> Draw:
    if draw is None or not isinstance(draw.episode, CompiledEpisode):
        raise ValueError("A snapshot needs the compiled engine, and a reset() first.")
    return draw._replace(episode=draw.episode.copy())
