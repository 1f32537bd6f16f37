"""Episodes on Flatland's own engine.

`RailEnv.reset` forgets level-free crossings, zeroes the speed of standing trains and does not
rewind malfunctions. So it is never called: each episode is a copy of an untouched original.
"""

import copy
import hashlib
from typing import Any

import numpy as np
from flatland.core.grid.grid_resource_map import GridResourceMap
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.rail_trainrun_data_structures import Waypoint
from flatland.envs.rewards import ECML2026Rewards
from flatland.utils import seeding

from flatland_bridge.engine.view import RailView, State
from flatland_bridge.official.installed import keeping_random_state
from flatland_bridge.official.loading import check_state, waypoint_groups
from flatland_bridge.official.reader import first_view, next_view
from flatland_bridge.official.scoring import Ledger
from warehouse_env.support.jit import Array


class LoadedScenario:
    """Loaded once, it hands out fresh episodes."""

    def __init__(self, saved: dict[str, Any], name: str, malfunctions: str) -> None:
        self.name = name
        self._seeded = malfunctions == "seeded" or saved.get("np_random_state") is None
        with keeping_random_state():
            self._original = _load(saved, malfunctions)
        self.first_view = first_view(self._original)

    def rail_env(self, seed: int) -> Any:
        """A `RailEnv` at step 0. The seed matters unless the file's own dice are used."""
        original = self._original
        distances = copy.copy(original.distance_map)  # its large tables never change
        shared = {id(original.rail): original.rail, id(original.distance_map): distances}
        rail_env = copy.deepcopy(original, shared)
        distances.agents = rail_env.agents
        if self._seeded:
            rail_env.np_random, _ = seeding.np_random(seed)
        return rail_env


class FlatlandEpisode:
    def __init__(self, scenario: LoadedScenario, seed: int) -> None:
        self.rail_env, self._name = scenario.rail_env(seed), scenario.name
        self.first_view = scenario.first_view
        self.rail_env.rewards = Ledger(len(self.first_view.agents))
        self.jams = np.zeros(len(self.first_view.network.nodes), np.int64)
        self.over, self._hash = False, hashlib.blake2b(digest_size=8)
        self._show(self.first_view)

    def advance(self, actions: Array, rewards: Array) -> None:
        try:
            _, paid, dones, _ = self.rail_env.step(dict(enumerate(actions.tolist())))
            view = next_view(self._view, self.rail_env)
        except Exception as error:  # some damage to a file shows only when a train gets to it
            self.over = True
            raise ValueError(
                f"Flatland failed in step {self.step + 1} of {self._name}, which may be damaged:"
                f" {error!r}"
            ) from error
        stood = (view.trains["state"] == State.STOPPED) & (view.trains["entered"] < view.step)
        self.jams[view.trains["node"][stood]] += 1
        for field in ("state", "node"):
            self._hash.update(view.trains[field].astype("<i4").tobytes())
        rewards[: len(actions)] = [paid[number] for number in range(len(actions))]
        self.over = dones["__all__"]
        self._show(view)

    def view(self) -> RailView:
        return self._view

    def metrics(self) -> dict[str, Any]:
        scored = self.rail_env.rewards.metrics(self._view)
        return {**scored, "trajectory_hash": self._hash.hexdigest()}

    def _show(self, view: RailView) -> None:
        self._view, self.step, self.trains, self.served = view, view.step, view.trains, view.served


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


def _load(saved: dict[str, Any], malfunctions: str) -> Any:
    check_state(saved, len(saved["grid"]) * len(saved["grid"][0]))
    saved["agents"] = list(map(_with_own_waypoints, saved["agents"]))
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


def _with_own_waypoints(agent: Any) -> Any:
    groups = waypoint_groups(agent.waypoints or ())
    return agent._replace(
        waypoints=[[Waypoint(*each) for each in group] for group in groups] or None
    )


def _forget_dice(saved: dict[str, Any]) -> None:
    """A file may hold breakdowns rolled in advance, which would override any seed."""
    saved.pop("malfunction_cached_rand", None)
    saved.pop("malfunction_cached_random_state", None)
    effects = [saved.get("effects_generator") or {}]
    while effects:
        specs = effects.pop().get("specs", {})
        specs.get("kwargs", {}).pop("malfunction_cached_random_state", None)
        effects += specs.get("args", [])
