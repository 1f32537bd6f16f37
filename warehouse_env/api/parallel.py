"""The PettingZoo API."""

import copy
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Space
from pettingzoo import ParallelEnv

from warehouse_env.api import spaces
from warehouse_env.api.batch import ENDED, Batch, EpisodeError, Outputs
from warehouse_env.api.episode import Snapshot, changes_in
from warehouse_env.api.kernel import OUT_OF_TIME, SOLVED
from warehouse_env.api.messages import split_named
from warehouse_env.config.scenarios import load_settings
from warehouse_env.config.settings import Settings
from warehouse_env.render import close_window, render
from warehouse_env.sensing.global_state import global_state, state_size
from warehouse_env.sensing.view import View
from warehouse_env.simulation.metrics import Incident, incidents, metrics
from warehouse_env.support.jit import Array, frozen

type Infos = dict[str, dict[str, Any]]
_ANY_MOVE = frozen(np.ones(5, np.int8))


class WarehouseEnv(ParallelEnv):
    """Drive a fleet of robots that carry orders from pickups (P) to dropoffs (D).

        RRRRRRRRR    R  parking, where a robot starts and waits for work
        .........    .  an aisle, with room for one robot a cell
        P.##.##.D    #  shelves
        .........

    The policy is the fleet's coordinator. It sends moves by radio, and knows only what the robots
    report. This task, `orders`, is multi-agent pickup and delivery (MAPD). The others are `goals`
    (lifelong MAPF) and `one_shot` (classic MAPF).

    Actions:
        0 wait, 1 up, 2 down, 3 left, 4 right, from the robot's last reported cell; with
        `route_length` above 1, a route of such moves. A robot given no action waits, and an invalid
        move becomes a wait. With `control="onboard"` a move starts from the true cell, and with
        `message_size` an action may be `{"move": 2, "message": array}`.
    Observations:
        By default a flat float32 vector: 11 x 11 planes of blocked cells, robots and cost-to-go,
        then the robot's own state. `observation_layout()` names every index.
    Start:
        At home for orders; otherwise on start cells drawn from the seed.
    Rewards:
        By default 1 to the robot that delivers an order or reaches a goal.
    End:
        A one-shot episode terminates when all robots stand on their goals. Every episode is
        truncated at `max_cycles`. Dead robots stay among the agents.
    Infos:
        `action_mask`: int8, 1 for each action that is allowed.
    Arguments:
        A scenario's name or file, and any of the `Settings` as keywords.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "warehouse_v0",
        "render_modes": ["ansi", "rgb_array", "human"],
        "render_fps": 8,
        "is_parallelizable": True,
    }

    def __init__(self, scenario: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._batch = Batch(load_settings(scenario, **settings), 1, fixed_fleet=False)
        self.render_mode = self._batch.given.render_mode
        self.possible_agents = list(self._batch.names)
        self.agents: list[str] = []
        self._observation_space = spaces.observation_space(self._batch)
        self.observation_spaces = dict.fromkeys(self.possible_agents, self._observation_space)
        # Each robot has its own action space, since each is seeded on its own.
        action_space = spaces.action_space(self._batch.given)
        duplicate: Any = copy.deepcopy if self._batch.given.message_size else copy.copy
        self.action_spaces = {agent: duplicate(action_space) for agent in self.possible_agents}
        self.state_space = Box(0, 1, (state_size(len(self.possible_agents)),), np.float32)

    @property
    def settings(self) -> Settings:
        """The settings of the current episode, or before the first reset those given."""
        try:
            return self._batch.episode(0).problem.settings
        except EpisodeError:
            return self._batch.base.settings

    @property
    def max_cycles(self) -> int:
        return int(self._batch.limits[0])

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self._batch.max_cycles = steps

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        """`options={"settings": {...}}` changes settings for this episode alone."""
        self._batch.reset({0: seed}, changes_in(options))
        outputs = self._batch.begin()
        self._enlist()
        if self.render_mode == "human":
            self.render()
        return self._by_agent(outputs)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            self._batch.episode(0)
            raise EpisodeError("The episode has ended: call reset() before the next step().")
        given, messages = self._batch.given, []
        if given.message_size:
            actions, sent = split_named(actions, self._names, given.message_size)
            messages.append(sent[None])
        routes = spaces.named_routes(actions, self._names, given.route_length)
        outputs = self._batch.step(routes[None], *messages)
        if self.render_mode == "human":
            self.render()
        observations, infos = self._by_agent(outputs)
        terminations, truncations = self._nobody.copy(), self._nobody.copy()
        if outputs.ended:
            terminations = dict.fromkeys(self._names, bool(self._batch.flags[0] & SOLVED))
            truncations = dict.fromkeys(self._names, bool(self._batch.flags[0] & OUT_OF_TIME))
            self.agents = []
        rewards = self._by_name(outputs.rewards[0].tolist())
        return observations, rewards, terminations, truncations, infos

    def observe(self) -> tuple[dict[str, Any], Infos]:
        """The observations and infos as they stand now, such as after `assign`."""
        return self._by_agent(self._batch.observe())

    def view(self) -> View:
        """All that the coordinator knows: what a policy may use."""
        return self._batch.view(0)

    def assign(self, pairs: Iterable[Any]) -> None:
        """Give orders to free robots: pairs of a robot (number or name) and an order's number."""
        self._batch.assign(0, pairs)

    def state(self) -> Array:
        """Flat ground truth, for centralised critics."""
        problem, _, world = self._batch.episode(0)
        return global_state(world, problem.layout, len(self.possible_agents), self.max_cycles)

    def positions(self) -> Array:
        """(robots, 2) Each robot's true row and column; -1 for one taken away."""
        problem, _, world = self._batch.episode(0)
        return problem.layout.positions(world.floor.robots["cell"])

    def outcomes(self) -> Array:
        """(robots,) The true `Outcome` of each robot's last step."""
        return self._batch.episode(0).world.floor.robots["outcome"].copy()

    def metrics(self) -> dict[str, Any]:
        """The episode so far."""
        return metrics(self._batch.episode(0).world)

    def incidents(self) -> list[Incident]:
        """The first violations, deadlocks, stalls and safety stops of the episode."""
        problem, _, world = self._batch.episode(0)
        return incidents(world.monitor, problem.layout)

    def heat_maps(self) -> dict[str, Array]:
        """(height, width) robot-steps on each cell: `visits`, and `jams` of robots with work."""
        problem, _, world = self._batch.episode(0)
        cells = world.monitor.cells.reshape(problem.layout.kinds.shape)
        return {name: cells[name].copy() for name in ("visits", "jams")}

    def snapshot(self) -> Snapshot:
        return self._batch.snapshot(0)

    def restore(self, snapshot: Snapshot) -> tuple[dict[str, Any], Infos]:
        """Go back, or forward, to a snapshot. Returns its observations and infos."""
        self._batch.restore([snapshot])
        self._enlist()
        return self.observe()

    def render(self, mode: str | None = None) -> Any:
        """Text for `ansi`, a (height, width, 3) image for `rgb_array`. Neither needs a display."""
        problem, _, world = self._batch.episode(0)
        return render(problem.layout, world, mode or self.render_mode)

    def close(self) -> None:
        if self.render_mode == "human":
            close_window()

    def _enlist(self) -> None:
        self._names = self.possible_agents[: self._batch.robots]
        self._nobody = dict.fromkeys(self._names, False)
        self.agents = [] if self._batch.flags[0] & ENDED else self._names.copy()

    def _by_agent(self, outputs: Outputs) -> tuple[dict[str, Any], Infos]:
        observations = spaces.shaped_observations(
            self._batch, self._observation_space, outputs.rows
        )
        if isinstance(observations, dict):
            parts = zip(*observations.values(), strict=True)
            observations = [dict(zip(observations, own, strict=False)) for own in parts]
        masks: Iterable[Any] = outputs.masks[0]
        if later_moves := self._batch.given.route_length - 1:
            masks = zip(masks, *[itertools.repeat(_ANY_MOVE)] * later_moves, strict=False)
        elif self._batch.given.message_size:  # as `action_space.sample` takes it
            masks = ({"move": mask, "message": None} for mask in masks)
        return self._by_name(observations), self._by_name([{"action_mask": mask} for mask in masks])

    def _by_name(self, values: Iterable[Any]) -> dict[str, Any]:
        # Filling a copy saves growing a new dict.
        named: dict[str, Any] = self._nobody.copy()
        named.update(zip(self._names, values, strict=False))
        return named
