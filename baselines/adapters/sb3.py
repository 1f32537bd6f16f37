"""The vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from stable_baselines3.common.vec_env import VecEnv

from baselines.adapters.restarts import Step, fleets_of, restarting_step
from baselines.policy.rows import row_of
from baselines.policy.sb3 import from_bits
from warehouse_env import EpisodeError
from warehouse_env.support.jit import Array


class SB3VecEnv(VecEnv):
    """Each robot or train is one of Stable-Baselines3's environments, so all share one model.

    `envs` is a `vector_env`, or a Gymnasium vector wrapper of one. Episodes are
    logged as by `VecMonitor`. Attributes and methods are those of `envs`, which all slots share.
    With messages, an action is a move and then a bit for each number, which is sent as -1 or 1.
    """

    def __init__(self, envs: Any) -> None:
        self.envs, self._bits = envs, fleets_of(envs).message_size
        actions = MultiDiscrete([5] + [2] * self._bits) if self._bits else envs.single_action_space
        super().__init__(envs.num_envs, envs.single_observation_space, actions)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._blank: list[dict[str, Any]] = []
        self._masks: Array | None = None
        self._began = time.monotonic()

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise ValueError("All robots share their options: give set_options one dict.")
        observations, infos = self.envs.reset(seed=self._seeds[0], options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self._masks = infos["action_mask"]
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = from_bits(actions) if self._bits else actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        step = restarting_step(self.envs, self._actions)
        observations, self._masks = step.frame
        self._returns += step.rewards
        self._lengths += 1
        ended = step.terminated | step.truncated
        return observations, step.rewards.astype(np.float32), ended, self._infos(step, ended)

    def action_masks(self) -> Array:
        """(slots, 5 * route_length) bool, as `MaskablePPO` takes them."""
        if self._masks is None:
            raise EpisodeError("There is no episode yet: call reset() first.")
        masks = self._masks.reshape(self.num_envs, -1).astype(bool)
        return (
            np.pad(masks, ((0, 0), (0, 2 * self._bits)), constant_values=1) if self._bits else masks
        )

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """`action_masks` gives each slot its own. Any other method runs once."""
        if method_name == "action_masks":
            masks = self.action_masks()
            return masks if indices is None else masks[list(self._get_indices(indices))]
        result = getattr(self._holder(method_name), method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._holder(attr_name), attr_name)] * len(self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._holder(attr_name), attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * len(self._get_indices(indices))

    def get_images(self) -> list[Array]:
        """One for each warehouse."""
        return list(self.envs.render())

    def close(self) -> None:
        self.envs.close()

    def _holder(self, name: str) -> Any:
        """The outermost layer that has this attribute."""
        if name == "action_masks":
            return self
        layer = self.envs
        while not hasattr(layer, name) and layer is not layer.unwrapped:
            layer = layer.env
        return layer

    def _infos(self, step: Step, ended: Array) -> list[dict[str, Any]]:
        # To save making a dict for each slot, empty ones are reused until a wrapper writes in one.
        if not self._blank or any(self._blank):
            self._blank = [{} for _ in range(self.num_envs)]
        infos = self._blank.copy()
        if step.final is None:
            return infos
        seconds = round(time.monotonic() - self._began, 6)
        returns, lengths = self._returns.tolist(), self._lengths.tolist()
        cut_short = (step.truncated & ~step.terminated).tolist()
        for row, slot in enumerate(np.flatnonzero(ended).tolist()):
            infos[slot] = {
                "terminal_observation": row_of(step.final.observations, row),
                "TimeLimit.truncated": cut_short[slot],
                "episode": {"r": returns[slot], "l": lengths[slot], "t": seconds},
            }
        self._returns[ended] = self._lengths[ended] = 0
        return infos
