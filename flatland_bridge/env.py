"""The railway as a PettingZoo `ParallelEnv`."""

import operator
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from flatland_bridge.engine.view import RailAction, RailView, State
from flatland_bridge.observations import FEATURES, new_sheets
from flatland_bridge.railway import STATE_COLUMNS, RailwayInPlay
from flatland_bridge.settings import RailSettings
from flatland_bridge.sources import Draw, EpisodeSource, changes_in
from warehouse_env.support.jit import Array

_ACTIONS = {int(action) for action in RailAction}


class RailParallelEnv(ParallelEnv, EzPickle):
    """Trains on a railway, moved and scored by Flatland's rules.

    Actions: Flatland's own. 0 nothing, 1 left, 2 forward, 3 right, 4 stop. A train left out gets 0.

    Observations: a float32 vector in [-1, 1], named by `observations.FEATURES`; or whatever
    `observation_builder` gives.

    Start: all trains are off the map, and enter with a move once their departure time has come.

    Rewards: Flatland's `ECML2026Rewards`, all of them penalties; or shaped ones.

    End: a train terminates on arrival. The rest are truncated at the scenario's step limit.

    Infos: `action_mask`, an int8 array that marks the distinct actions with an effect; and
    `action_required`, whether the train has a decision to make.

    Arguments: the fields of `RailSettings`. A pickled copy keeps these, but not the episode.
    """

    metadata = {  # noqa: RUF012
        "name": "rail_v1",
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": 10,
        "is_parallelizable": True,
    }

    def __init__(self, **settings: Any) -> None:
        EzPickle.__init__(self, **settings)
        self.settings = RailSettings(**settings)
        self.render_mode = self.settings.render_mode
        self._builder = self.settings.observation_builder
        source = EpisodeSource(self.settings)
        self._railway = RailwayInPlay(source, source.episode(0))
        self.possible_agents = list(self.view().agents)
        self.agents: list[str] = []
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        seen = spaces.Box(-1, 1, (len(FEATURES),)) if self._builder is None else _Opaque()
        self.observation_spaces = dict.fromkeys(self.possible_agents, seen)
        self.action_spaces = {agent: spaces.Discrete(len(RailAction)) for agent in self._numbers}
        self.state_space = spaces.Box(-1, 1, (STATE_COLUMNS * len(self._numbers) + 1,))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Without a seed, the last seed's episodes go on. `options` may change `settings`."""
        self._railway.begin(self._railway.draw(seed, changes_in(options)))
        if self._builder is not None:
            from flatland_bridge.official.episode import attach

            attach(self._builder, self._railway.episode.rail_env)  # type: ignore[attr-defined]
        return self._begin()

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        episode = self._railway.episode
        if not self.agents or episode.over:
            raise ValueError("No episode is running: call reset() first.")
        paid = np.zeros(len(episode.trains))
        self._railway.step(checked_actions(actions, self._numbers)[: len(paid)], paid)
        agents, live = self.agents, self._live
        observations, infos = self._observations_and_infos()
        arrived = (episode.trains["state"][live] == State.DONE.value).tolist()
        rewards = dict(zip(agents, paid[live].tolist(), strict=True))
        terminations = dict(zip(agents, arrived, strict=True))
        truncations = dict.fromkeys(agents, False)
        if episode.over:
            truncations = {agent: not done for agent, done in terminations.items()}
        if episode.over or True in arrived:
            self._find_live()
        return observations, rewards, terminations, truncations, infos

    def view(self) -> RailView:
        """All that a dispatcher knows. Later steps leave this snapshot as it is."""
        return self._railway.episode.view()

    def positions(self) -> Array:
        """A fresh (trains, 2) array of row and column; -1 for a train that is off the map."""
        return self._railway.positions()

    def state(self) -> Array:
        """Each train's row, column, heading, state, progress and repair time; then the clock."""
        return self._railway.state()

    def metrics(self) -> dict[str, Any]:
        """The episode so far. Most penalties fall at arrival or at the end, so read it then."""
        return self._railway.metrics()

    def congestion(self) -> Array:
        """(rows, columns) Steps that trains stood on each cell, repairs aside; -1 off track."""
        return self._railway.congestion()

    def save(self, path: str | os.PathLike[str]) -> None:
        """This episode's start as a Flatland file, with its malfunctions as the saved ones."""
        self._railway.save(path)

    def snapshot(self) -> Draw:
        return self._railway.snapshot()

    def restore(self, snapshot: Draw) -> tuple[dict[str, Any], dict[str, Any]]:
        self._railway.begin(self._railway.redraw(snapshot))
        return self._begin()

    def render(self, mode: str | None = None) -> Array | str | None:
        return self._railway.render(mode or self.render_mode)

    def _begin(self) -> tuple[dict[str, Any], dict[str, Any]]:
        self._find_live()
        return self._observations_and_infos()

    def _find_live(self) -> None:
        episode = self._railway.episode
        (self._live,) = np.nonzero(
            (episode.trains["state"] != State.DONE.value) & (not episode.over)
        )
        self.agents = [self.possible_agents[number] for number in self._live.tolist()]

    def _observations_and_infos(self) -> tuple[dict[str, Any], dict[str, Any]]:
        sheets, live = new_sheets(len(self._railway.episode.trains)), self._live
        self._railway.observe(sheets)
        rows: Any = sheets.rows
        if self._builder is not None:
            rows = self._builder.get_many(list(range(len(rows))))
        observations = dict(zip(self.agents, map(rows.__getitem__, live.tolist()), strict=True))
        per_train = self.agents, sheets.masks.take(live, axis=0), sheets.required[live].tolist()
        return observations, {
            agent: {"action_mask": mask, "action_required": required}
            for agent, mask, required in zip(*per_train, strict=True)
        }


def checked_actions(actions: Mapping[str, Any], numbers: Mapping[str, int]) -> Array:
    """Flatland takes a bad action silently, or fails halfway through the step."""
    if not isinstance(actions, Mapping):
        raise ValueError(f"Actions must be a dict by agent, not a {type(actions).__name__}.")
    checked = [0] * len(numbers)
    for agent, action in actions.items():
        if agent not in numbers:
            raise ValueError(
                f"Unknown agent {agent!r}: they are train_0 to train_{len(numbers) - 1}."
            )
        number = action if type(action) is int else _as_number(action)
        if number not in _ACTIONS:
            raise ValueError(f"The action of {agent} must be 0, 1, 2, 3 or 4, not {action!r}.")
        checked[numbers[agent]] = number
    return np.array(checked, np.int64)


def _as_number(action: Any) -> int | None:
    try:
        return operator.index(getattr(action, "value", action))
    except TypeError:
        return None


class _Opaque(spaces.Space[Any]):
    """Flatland's builders declare no space, and its trees would fit none."""

    def contains(self, x: Any) -> bool:
        return True
