"""The Gymnasium vector API: many railways, arrays in and out, one slot for each train."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from flatland_bridge.engine.episode import RailEpisode
from flatland_bridge.engine.view import RailAction, RailView, State
from flatland_bridge.observations import FEATURES, new_sheets
from flatland_bridge.railway import RailwayInPlay
from flatland_bridge.settings import RailSettings
from flatland_bridge.sources import Draw, EpisodeSource, changes_in
from warehouse_env.api.fleets import (
    FleetVectorEnv,
    check_autoreset,
    check_count,
    final_infos,
    seeds_of,
)
from warehouse_env.support.jit import Array


class RailVectorEnv(FleetVectorEnv):
    """Slot `railway * trains + train` is that train. The trains of a railway end together.

    `reset(seed=s)` gives railway r the episode of `parallel_env().reset(seed=s + r)`. A train that
    has arrived keeps its slot, observes only `done`, and gets no reward. The railway terminates
    when all have arrived, and is truncated at its step limit. It then restarts by itself.
    `infos` has `action_mask` and `action_required`, with a row for each slot.
    """

    def __init__(
        self,
        railways: int = 8,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **settings: Any,
    ) -> None:
        self.railways = self.fleets = check_count("railways", railways)
        self.settings = RailSettings(**settings)
        if self.settings.observation_builder is not None:
            raise ValueError(
                "observation_builder: its observations fit no array; use parallel_env."
            )
        source = EpisodeSource(self.settings)
        first = source.episode(0)
        self.trains = self.fleet_size = len(first.trains)
        self.num_envs = check_count("railways x trains", self.railways * self.trains)
        self._all = [RailwayInPlay(source, first) for _ in range(self.railways)]
        self.render_mode = self.settings.render_mode
        self.metadata = {
            "autoreset_mode": check_autoreset(autoreset_mode),
            "render_modes": ["ansi", "rgb_array"],
            "render_fps": 10,
        }
        self.single_observation_space = spaces.Box(-1, 1, (len(FEATURES),))
        self.single_action_space = spaces.Discrete(len(RailAction))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        #: The metrics of each railway's last finished episode.
        self.final_metrics: list[dict[str, Any] | None] = [None] * self.railways

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options={"settings": {...}}` changes settings until the next call of `reset`."""
        seeds, changes = seeds_of(seed, options, self.railways, "railways"), changes_in(options)
        draws = [each.draw(own, changes) for each, own in zip(self._all, seeds, strict=True)]
        super().reset(seed=None if seeds[0] is None else int(seeds[0]))
        return self._begin(draws)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        rows, rewards = self.by_railway(actions), np.zeros((self.railways, self.trains))
        ended: list[int] = []
        for index, railway in enumerate(self._all):
            if railway.episode.over:  # only with NextStep
                railway.restart()
                continue
            railway.step(rows[index, : len(railway.episode.trains)], rewards[index])
            if railway.episode.over:
                ended.append(index)
        observations, infos = self.observe()
        ends = np.zeros((2, self.railways, self.trains), bool)
        for index in ended:
            self.final_metrics[index] = self._all[index].metrics()
            ends[int((self._all[index].episode.trains["state"] != State.DONE).any()), index] = True
        if ended and self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            final = final_infos(observations, infos, ends.any(axis=0).ravel())
            for index in ended:
                self._all[index].restart()
            observations, infos = self.observe()
            infos |= final
        return observations, rewards.ravel(), ends[0].ravel(), ends[1].ravel(), infos

    def observe(self) -> tuple[Array, dict[str, Any]]:
        """The observations and infos as they stand now."""
        if not self._all[-1].started:
            raise ValueError("There is no episode yet: call reset() first.")
        sheets = rows, own, _, masks, required = new_sheets(self.num_envs)
        for first, railway in zip(range(0, self.num_envs, self.trains), self._all, strict=True):
            railway.observe(sheets, first)
            if (trains := len(railway.episode.trains)) < self.trains:
                absent = slice(first + trains, first + self.trains)
                own["done"][absent] = masks[absent, RailAction.NOTHING] = 1
        everyone = np.ones(self.num_envs, bool)
        infos = {"action_mask": masks, "action_required": required}
        return rows, infos | {"_action_mask": everyone, "_action_required": everyone}

    def view(self, railway: int = 0) -> RailView:
        return self._railway(railway).episode.view()

    def state(self) -> Array:
        """(railways, n) As `parallel_env().state()`."""
        return np.stack([railway.state() for railway in self._all])

    def positions(self) -> Array:
        """(num_envs, 2) Each train's row and column; -1 off the map."""
        return np.concatenate([railway.positions() for railway in self._all])

    def metrics(self) -> list[dict[str, Any]]:
        """Each railway's current episode so far. See also `final_metrics`."""
        return [railway.metrics() for railway in self._all]

    def save(self, path: str | os.PathLike[str], railway: int = 0) -> None:
        self._railway(railway).save(path)

    def snapshot(self) -> list[Draw]:
        return [railway.snapshot() for railway in self._all]

    def restore(self, snapshots: Sequence[Draw]) -> tuple[Array, dict[str, Any]]:
        if not isinstance(snapshots, Sequence) or len(snapshots) != self.railways:
            raise ValueError(f"restore takes a snapshot for each of {self.railways} railways.")
        return self._begin(list(map(RailwayInPlay.redraw, self._all, snapshots, strict=True)))

    def _begin(self, draws: list[Draw]) -> tuple[Array, dict[str, Any]]:
        for railway, draw in zip(self._all, draws, strict=True):
            railway.begin(draw)
        return self.observe()

    def _railway(self, number: int) -> RailwayInPlay:
        if not isinstance(number, int | np.integer) or not 0 <= number < self.railways:
            raise ValueError(f"railway: must be from 0 to {self.railways - 1}, not {number!r}")
        return self._all[number]

    def render(self) -> tuple[Any, ...]:
        """A frame for each railway."""
        return tuple(railway.render(self.render_mode) for railway in self._all)

    def episodes(self) -> list[RailEpisode]:
        """For wrappers. They hold the dice, so a policy must never be given one."""
        return [railway.episode for railway in self._all]

    def by_railway(self, actions: Any) -> Array:
        """A checked (railways, trains) copy."""
        if not self._all[-1].started:
            raise ValueError("There is no episode yet: call reset() first.")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(f"Expected an array of {self.num_envs} whole numbers, one a slot.")
        actions = actions.astype(np.int64)
        if actions.view(np.uint64).max() > RailAction.STOP.value:
            slot = actions.view(np.uint64).argmax()
            raise ValueError(f"The action of slot {slot} must be from 0 to 4, not {actions[slot]}.")
        return actions.reshape(self.railways, self.trains)
