"""Flatland's `RailEnv` as a PettingZoo `ParallelEnv`."""

import hashlib
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from flatland_bridge.engine.network import NO_NODE
from flatland_bridge.engine.view import RailAction, RailView, State
from flatland_bridge.observations import FEATURES, LONG, observe
from flatland_bridge.official.reader import next_view
from flatland_bridge.official.scenario import LoadedScenario, attach
from flatland_bridge.official.scoring import Ledger
from flatland_bridge.render import Painter, as_text
from flatland_bridge.settings import RailSettings
from warehouse_env.support.jit import Array

_STATE_COLUMNS = 6


class RailParallelEnv(ParallelEnv, EzPickle):
    """Trains on a railway, moved and scored by Flatland itself.

    Actions: Flatland's own. 0 nothing, 1 left, 2 forward, 3 right, 4 stop. A train left out gets 0.

    Observations: a float32 vector in [-1, 1], named by `observations.FEATURES`; or whatever
    `observation_builder` gives.

    Start: all trains are off the map, and enter with a move once their departure time has come.

    Rewards: Flatland's `ECML2026Rewards`, all of them penalties.

    End: a train terminates on arrival. The rest are truncated at the scenario's step limit.

    Infos: `action_mask`, an int8 array that marks the distinct actions with an effect.

    Arguments: the fields of `RailSettings`. A pickled copy keeps these, but not the episode.
    """

    metadata = {  # noqa: RUF012
        "name": "rail_v0",
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": 10,
        "is_parallelizable": True,
    }

    def __init__(self, **settings: Any) -> None:
        EzPickle.__init__(self, **settings)
        self.settings = RailSettings(**settings)
        self.render_mode = self.settings.render_mode
        self._builder = self.settings.observation_builder
        if self._builder is not None and not _is_builder(self._builder):
            raise ValueError("observation_builder must be an instance of a Flatland builder.")
        self._scenario = LoadedScenario(self.settings)
        self._view = self._scenario.first_view
        self._rail_env: Any = None
        self._seeds: np.random.Generator | None = None
        self._painter: Painter | None = None

        self.possible_agents = list(self._view.agents)
        self.agents: list[str] = []
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        seen = spaces.Box(-1, 1, (len(FEATURES),)) if self._builder is None else _Opaque()
        self.observation_spaces = dict.fromkeys(self.possible_agents, seen)
        self.action_spaces = {agent: spaces.Discrete(len(RailAction)) for agent in self._numbers}
        self.state_space = spaces.Box(-1, 1, (_STATE_COLUMNS * len(self._numbers) + 1,))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start the scenario afresh. Without a seed, the last seed's episodes go on."""
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise ValueError(f"The seed must be a whole number from 0 up, not {seed!r}.")
        if seed is not None or self._seeds is None:
            self._seeds = np.random.default_rng(seed)
        episode_seed = int(self._seeds.integers(2**32) if seed is None else seed)
        self._rail_env = self._scenario.episode(episode_seed)
        self._rail_env.rewards = Ledger(len(self.possible_agents))
        if self._builder is not None:
            attach(self._builder, self._rail_env)
        self._view = self._scenario.first_view
        self._hash = hashlib.blake2b(digest_size=8)
        self.agents = list(self.possible_agents)
        return self._observations_and_infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ValueError("No episode is running: call reset() first.")
        checked = self._checked(actions)
        try:
            _, paid, _, _ = self._rail_env.step(checked)
            self._view = view = next_view(self._view, self._rail_env)
        except Exception as error:  # some damage to a file shows only when a train gets to it
            self.agents = []
            raise ValueError(
                f"Flatland failed in step {self._view.step + 1} of {self._scenario.name}, which "
                f"may be damaged: {error!r}"
            ) from error
        for field in ("state", "node"):
            self._hash.update(view.trains[field].astype("<i4").tobytes())

        observations, infos = self._observations_and_infos()
        arrived = (view.trains["state"] == State.DONE).tolist()
        over = view.step >= view.max_steps
        rewards = {agent: float(paid[self._numbers[agent]]) for agent in self.agents}
        terminations = {agent: arrived[self._numbers[agent]] for agent in self.agents}
        truncations = {agent: over and not done for agent, done in terminations.items()}
        self.agents = [agent for agent, done in terminations.items() if not (done or over)]
        return observations, rewards, terminations, truncations, infos

    def view(self) -> RailView:
        """All that a dispatcher knows. Later steps leave this snapshot as it is."""
        return self._view

    def positions(self) -> Array:
        """A fresh (trains, 2) array of row and column; -1 for a train that is off the map."""
        at = self._view.trains["node"]
        nodes = self._view.network.nodes[at]
        return np.where((at != NO_NODE)[:, None], np.c_[nodes["row"], nodes["column"]], -1)

    def state(self) -> Array:
        """Each train's row, column, heading, state, progress and repair time; then the clock."""
        view = self._view
        trains, on_map = view.trains, view.trains["node"] != NO_NODE
        columns = np.column_stack(
            [
                np.where(on_map[:, None], self.positions() / view.network.node_at.shape[:2], -1),
                np.where(on_map, view.network.nodes["heading"][trains["node"]] / 3, -1),
                trains["state"] / State.DONE,
                trains["progress"] / view.timetable.services["cell_length"],
                np.minimum(trains["broken_steps"] / LONG, 1),
            ]
        )
        return np.append(columns, view.step / view.max_steps).astype(np.float32)

    def metrics(self) -> dict[str, Any]:
        """The episode so far. Most penalties fall at arrival or at the end, so read it then."""
        if self._rail_env is None:
            raise ValueError("There are no metrics before reset().")
        scored = self._rail_env.rewards.metrics(self._view)
        return {**scored, "trajectory_hash": self._hash.hexdigest()}

    def render(self, mode: str | None = None) -> Array | str | None:
        mode = mode or self.render_mode
        if mode == "rgb_array":
            self._painter = self._painter or Painter(self._view)
            return self._painter.frame(self._view)
        if mode not in (None, "ansi"):
            raise ValueError(f"Cannot render as {mode!r}: use 'rgb_array' or 'ansi'.")
        return as_text(self._view) if mode else None

    def _checked(self, actions: Mapping[str, Any]) -> dict[int, int]:
        """Flatland takes a bad action silently, or fails halfway through the step."""
        if not isinstance(actions, Mapping):
            raise ValueError(f"Actions must be a dict by agent, not a {type(actions).__name__}.")
        checked = {}
        for agent, action in actions.items():
            if agent not in self._numbers:
                raise ValueError(
                    f"Unknown agent {agent!r}: they are train_0 to {self.possible_agents[-1]}."
                )
            try:
                number = operator.index(action.value if hasattr(action, "value") else action)
            except TypeError:
                number = -1
            if not 0 <= number <= 4:
                raise ValueError(f"The action of {agent} must be 0, 1, 2, 3 or 4, not {action!r}.")
            checked[self._numbers[agent]] = number
        return checked

    def _observations_and_infos(self) -> tuple[dict[str, Any], dict[str, Any]]:
        seen, masks = observe(self._view)
        live = [(agent, self._numbers[agent]) for agent in self.agents]
        if self._builder is not None:
            seen = self._builder.get_many(list(range(len(masks))))
        observations = {agent: seen[number] for agent, number in live}
        return observations, {agent: {"action_mask": masks[number]} for agent, number in live}


class _Opaque(spaces.Space[Any]):
    """Flatland's builders declare no space, and its trees would fit none."""

    def contains(self, x: Any) -> bool:
        return True


def _is_builder(candidate: Any) -> bool:
    return hasattr(candidate, "get_many") and not isinstance(candidate, type)
