"""The Gymnasium vector API: many warehouses, arrays in and out, one slot for each robot."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from warehouse_env.api import spaces
from warehouse_env.api.batch import Batch, Outputs
from warehouse_env.api.dispatch import oldest_of_each_pickup
from warehouse_env.api.episode import Snapshot, changes_in
from warehouse_env.api.fleets import (
    MAX_SLOTS,
    FleetVectorEnv,
    check_autoreset,
    check_count,
    final_infos,
    seeds_of,
)
from warehouse_env.api.kernel import OUT_OF_TIME, SOLVED
from warehouse_env.api.messages import split_batched
from warehouse_env.config.scenarios import load_settings
from warehouse_env.config.settings import Settings
from warehouse_env.render import render
from warehouse_env.sensing.global_state import global_state
from warehouse_env.sensing.view import View
from warehouse_env.simulation.metrics import metrics
from warehouse_env.support.jit import Array

MAX_THREADS = 256


class WarehouseVectorEnv(FleetVectorEnv):
    """Slot `warehouse * robots + robot` is that robot. The robots of a warehouse end together.

    `reset(seed=s)` gives warehouse w the episode of `parallel_env().reset(seed=s + w)`. A warehouse
    that ends restarts by itself: on the next step, or at once with `autoreset_mode="SameStep"`.
    `infos["action_mask"]` has a row for each slot. `threads` share out the warehouses, and change
    no result.
    """

    def __init__(
        self,
        warehouses: int = 8,
        scenario: str | os.PathLike[str] | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        **settings: Any,
    ) -> None:
        warehouses, threads = (
            check_count("warehouses", warehouses),
            check_count("threads", threads, MAX_THREADS),
        )
        mode = check_autoreset(autoreset_mode)
        self._batch = Batch(
            load_settings(scenario, **settings), warehouses, fixed_fleet=True, threads=threads
        )
        self.settings = self._batch.base.settings
        self.warehouses, self.robots = self.fleets, self.fleet_size = (
            warehouses,
            self.settings.robots,
        )
        self.message_size, self.route_length = (
            self.settings.message_size,
            self.settings.route_length,
        )
        self.ends_apart = self.settings.task == "one_shot"
        self.num_envs = self.warehouses * self.robots
        if self.num_envs > MAX_SLOTS:
            raise ValueError(f"warehouses x robots is {self.num_envs}; the limit is {MAX_SLOTS}.")
        self.render_mode = self.settings.render_mode
        if self.render_mode == "human":
            raise ValueError("render_mode: a window shows one warehouse; use 'rgb_array' here.")
        self.metadata = {
            "autoreset_mode": mode,
            "render_modes": ["ansi", "rgb_array"],
            "render_fps": 8,
        }
        self.single_observation_space = spaces.observation_space(self._batch)
        self.single_action_space = spaces.action_space(self.settings)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        #: The metrics of each warehouse's last finished episode.
        self.final_metrics: list[dict[str, Any] | None] = [None] * self.warehouses
        self._changes: Mapping[str, Any] = {}
        self._ended: list[int] = []

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"settings": {...}}` changes settings until the next call of `reset`."""
        seeds = seeds_of(seed, options, self.warehouses, "warehouses")
        changes = changes_in(options)
        self._batch.reset(dict(enumerate(seeds)), changes)
        self._changes, self._ended = changes, []
        return self._by_slot(self._batch.begin())

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        self._batch.episode(0)
        shape, messages = (self.warehouses, self.robots, -1), []
        if size := self.settings.message_size:
            actions, sent = split_batched(actions, self.num_envs, size)
            messages.append(sent.reshape(shape))
        routes = self._routes(actions)
        self._restart_ended()
        outputs = self._batch.step(routes.reshape(shape), *messages)
        observations, infos = self._by_slot(outputs)
        terminations, truncations = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        if outputs.ended:
            flags = self._batch.flags.repeat(self.robots)
            terminations, truncations = flags == SOLVED, flags == OUT_OF_TIME
            self._ended = np.flatnonzero(self._batch.flags).tolist()
            for index in self._ended:
                self.final_metrics[index] = metrics(self._batch.episode(index).world)
            if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
                final = final_infos(observations, infos, flags != 0)
                self._restart_ended()
                observations, infos = self._by_slot(self._batch.begin())
                infos |= final
        return observations, outputs.rewards.ravel(), terminations, truncations, infos

    def observe(self) -> tuple[Any, dict[str, Any]]:
        """The observations and infos as they stand now, such as after `assign`."""
        return self._by_slot(self._batch.observe())

    def view(self, warehouse: int = 0) -> View:
        return self._batch.view(warehouse)

    def episode_settings(self, warehouse: int = 0) -> Settings:
        """`settings`, with the changes that a reset or the curriculum made for this episode."""
        return self._batch.episode(warehouse).problem.settings

    def assign(self, pairs: Iterable[Any], warehouse: int = 0) -> None:
        self._batch.assign(warehouse, pairs)

    def oldest_orders(self, most: int, warehouse: int = 0) -> Array:
        """Each pickup's `most` oldest pending orders, however long the backlog."""
        return oldest_of_each_pickup(self._batch.episode(warehouse).world.book, max(most, 0))

    def state(self) -> Array:
        """(warehouses, n) Each warehouse's flat ground truth."""
        limits = self._batch.limits
        episodes = enumerate(map(self._batch.episode, range(self.warehouses)))
        return np.stack(
            [global_state(e.world, e.problem.layout, self.robots, limits[i]) for i, e in episodes]
        )

    def positions(self) -> Array:
        """(num_envs, 2) Each robot's true row and column."""
        episodes = map(self._batch.episode, range(self.warehouses))
        return np.concatenate(
            [e.problem.layout.positions(e.world.floor.robots["cell"]) for e in episodes]
        )

    def metrics(self) -> list[dict[str, Any]]:
        """Each warehouse's current episode so far. See also `final_metrics`."""
        return [metrics(self._batch.episode(index).world) for index in range(self.warehouses)]

    def snapshot(self) -> list[Snapshot]:
        return [self._batch.snapshot(index) for index in range(self.warehouses)]

    def restore(self, snapshots: Sequence[Snapshot]) -> tuple[Any, dict[str, Any]]:
        if isinstance(snapshots, Snapshot) or len(snapshots) != self.warehouses:
            raise ValueError(f"restore takes a snapshot for each of {self.warehouses} warehouses.")
        self._batch.restore(snapshots)
        self._ended = np.flatnonzero(self._batch.flags).tolist()
        return self.observe()

    def render(self) -> tuple[Any, ...]:
        """A frame for each warehouse."""
        episodes = map(self._batch.episode, range(self.warehouses))
        return tuple(render(e.problem.layout, e.world, self.render_mode) for e in episodes)

    def _by_slot(self, outputs: Outputs) -> tuple[Any, dict[str, Any]]:
        space, masks = self.single_observation_space, outputs.masks.reshape(-1, 5)
        if self.settings.route_length > 1:  # only first moves are ever marked
            first, masks = masks, np.ones((len(masks), self.settings.route_length, 5), np.int8)
            masks[:, 0] = first
        infos = {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}
        return spaces.shaped_observations(self._batch, space, outputs.rows), infos

    def _restart_ended(self) -> None:
        if self._ended:
            self._batch.reset(dict.fromkeys(self._ended), self._changes)
            self._ended = []

    def _routes(self, actions: Any) -> Array:
        length = self.settings.route_length
        routes = spaces.as_routes(actions, self.num_envs, length)
        if routes is not None:
            return routes
        if isinstance(actions, Mapping):
            raise ValueError("Actions are an array; a dict with messages needs a message_size.")
        if np.asarray(actions, object).shape[:1] != (self.num_envs,):
            raise ValueError(f"Expected an array of {self.num_envs} actions, one for each slot.")
        slots = (f"slot {slot}" for slot in range(self.num_envs))
        return spaces.as_routes_one_by_one(actions, slots, length)
