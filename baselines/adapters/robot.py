"""`fleetgym/Robot-v0`: one learning robot among teammates."""

import copy
import os
from typing import Any

import numpy as np

from baselines.adapters.driven import DrivenEnv
from baselines.policy.driver import Driver
from baselines.policy.rows import row_of
from warehouse_env import View
from warehouse_env.api.messages import split_named
from warehouse_env.api.spaces import as_routes_one_by_one
from warehouse_env.sensing.obstacle import Obstacle
from warehouse_env.support.jit import Array

_LEARNER = "the learner"


class RobotEnv(DrivenEnv):
    """One robot learns, and a policy drives the rest of the fleet.

    Actions, observations, start, rewards, end:
        Those of one robot in `warehouse_env.parallel_env`.
    Infos:
        `action_mask`, likewise.
    Arguments:
        `teammates`: any policy. `robot`: the learner's number. Then a scenario, and any settings.
        With `give_way`, teammates see the learner's reach and next route as barred, so they go
        round it. Without, they plan for it as one of their own, and expect it to obey.
    """

    def __init__(
        self,
        teammates: Any = "flow",
        robot: int = 0,
        give_way: bool = True,
        scenario: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(Driver(teammates), scenario, settings)
        if not isinstance(robot, int | np.integer) or not 0 <= robot < self.settings.robots:
            raise ValueError(f"robot: must be from 0 to {self.settings.robots - 1}, not {robot!r}")
        self.robot, self.give_way = int(robot), give_way
        self.observation_space = self._envs.single_observation_space
        self.action_space = self._envs.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._begin(seed, options)
        return self._seen()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check_running()
        moves, message = split_named({_LEARNER: action}, [_LEARNER], self.settings.message_size)
        (route,) = as_routes_one_by_one(moves.values(), [_LEARNER], self.settings.route_length)
        routes, messages = self._driver.decide(self._shown(route), self._observations)
        routes[self.robot], messages[self.robot] = route, message[0]
        reward = float(self._advance(routes, messages)[self.robot])
        observation, info = self._seen()
        return observation, reward, self._terminated, self._truncated, info

    def action_masks(self) -> Array:
        """(5 * route_length,) bool, as `MaskablePPO` takes them."""
        self.view()  # which refuses before the first reset
        return self._infos["action_mask"][self.robot].ravel().astype(bool)

    def _shown_at_reset(self) -> View:
        barred = self.give_way and self.settings.control == "central"
        self._obstacle = Obstacle(self.view(), self.robot) if barred else None
        return self._shown(np.zeros(1, np.int64))

    def _shown(self, route: Array) -> View:
        return self._obstacle.shown_in(self.view(), route) if self._obstacle else self.view()

    def _seen(self) -> tuple[Any, dict[str, Any]]:
        # Copies, or a replay buffer would keep the whole fleet's arrays alive.
        observation = copy.deepcopy(row_of(self._observations, self.robot))
        mask = self._infos["action_mask"][self.robot].copy()
        if self.settings.message_size:
            return observation, {"action_mask": {"move": mask, "message": None}}
        return observation, {"action_mask": mask if mask.ndim == 1 else tuple(mask)}
