"""The vector environment as a TorchRL environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from baselines.adapters.restarts import Observed, fleets_of, restarting_step
from warehouse_env.support.jit import Array

_ENDS = ("done", "terminated", "truncated")


class TorchRLEnv(EnvBase):
    """A batch of warehouses or railways, whose robots or trains are the group `"agents"`.

    The group has `observation`, `action_mask`, `action` and `reward`, each of shape (warehouses,
    robots, ...). `done`, `terminated` and `truncated` are the warehouse's. `envs` is a
    `vector_env`, or a Gymnasium vector wrapper of one.
    """

    def __init__(self, envs: Any, device: str | torch.device = "cpu") -> None:
        inner = fleets_of(envs)
        super().__init__(device=device, batch_size=[inner.fleets])
        self.envs, self._shape = envs, (inner.fleets, inner.fleet_size)
        moves = () if inner.route_length == 1 else (inner.route_length,)
        self.observation_spec = self._group(
            observation=self._spec(envs.single_observation_space),
            action_mask=Categorical(2, (*self._shape, *moves, 5), dtype=torch.bool),
        )
        self.action_spec = self._group(action=self._spec(envs.single_action_space))
        self.reward_spec = self._group(reward=Unbounded((*self._shape, 1)))
        ends = {name: Categorical(2, (inner.fleets, 1), dtype=torch.bool) for name in _ENDS}
        self.done_spec = Composite(ends, shape=self.batch_size)
        self._next_seed: int | None = None
        self._restarted: tuple[Array, Observed] | None = None  # the warehouses that just did

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed, self._restarted = seed, None

    def _reset(self, tensordict: TensorDict | None = None, **_: Any) -> TensorDict:
        asked = None if tensordict is None else tensordict.get("_reset", None)
        asked = np.ones(self._shape[0], bool) if asked is None else asked.numpy(force=True).ravel()
        if self._restarted is not None and np.array_equal(asked, self._restarted[0]):
            frame = self._restarted[1]
        elif asked.all():
            observations, infos = self.envs.reset(seed=self._next_seed)
            frame = Observed(observations, infos["action_mask"])
        else:
            raise ValueError("Reset every warehouse, or just those whose episode has ended.")
        self._next_seed = self._restarted = None
        return self._packed(frame, *np.zeros((2, self._shape[0]), bool))

    def _step(self, tensordict: TensorDict) -> TensorDict:
        actions = tensordict.get(("agents", "action")).flatten(0, 1)
        if isinstance(actions, torch.Tensor):
            actions = actions.numpy(force=True)
        else:  # moves and messages
            actions = {name: part.numpy(force=True) for name, part in actions.items()}
        step, robots = restarting_step(self.envs, actions), self._shape[1]
        frame, self._restarted = step.frame, None
        if step.final is not None:
            ended = step.terminated | step.truncated
            self._restarted = ended[::robots], frame
            frame = Observed(
                *(_patched(*parts, ended) for parts in zip(frame, step.final, strict=True))
            )
        rewards = self._tensors(step.rewards.astype(np.float32)[:, None])
        return self._packed(
            frame, step.terminated[::robots], step.truncated[::robots], reward=rewards
        )

    def _packed(
        self, frame: Observed, terminated: Array, truncated: Array, **more: Any
    ) -> TensorDict:
        group = {
            "observation": self._tensors(frame.observations),
            "action_mask": self._tensors(frame.masks.astype(bool)),
        }
        ends = torch.from_numpy(
            np.array([terminated | truncated, terminated, truncated])[..., None]
        )
        parts = dict(zip(_ENDS, ends, strict=True))
        agents = TensorDict(group | more, self._shape, device=self.device)
        return TensorDict({"agents": agents, **parts}, self.batch_size, device=self.device)

    def _tensors(self, rows: Any) -> Any:
        if isinstance(rows, Mapping):
            return {name: self._tensors(part) for name, part in rows.items()}
        return torch.from_numpy(rows.reshape(*self._shape, *rows.shape[1:]))

    def _group(self, **specs: Any) -> Composite:
        return Composite(agents=Composite(specs, shape=self._shape), shape=self.batch_size)

    def _spec(self, space: spaces.Space[Any]) -> Any:
        if isinstance(space, spaces.Dict):
            return Composite({k: self._spec(part) for k, part in space.items()}, shape=self._shape)
        if isinstance(space, spaces.Discrete):
            return Categorical(int(space.n), self._shape)
        if isinstance(space, spaces.MultiDiscrete) and len(np.unique(space.nvec)) == 1:
            return Categorical(int(space.nvec.max()), (*self._shape, *space.shape))
        if not isinstance(space, spaces.Box):
            raise ValueError(f"TorchRLEnv has no spec for the space {space}.")
        shape, low, high = (*self._shape, *space.shape), *map(torch.tensor, (space.low, space.high))
        if not space.is_bounded():
            return Unbounded(shape, dtype=low.dtype)
        return Bounded(low.expand(shape), high.expand(shape), shape, dtype=low.dtype)


def _patched(rows: Any, final: Any, ended: Array) -> Any:
    """A copy of the rows, with those of the slots that ended replaced."""
    if isinstance(rows, Mapping):
        return {name: _patched(part, final[name], ended) for name, part in rows.items()}
    rows = rows.copy()
    rows[ended] = final
    return rows
