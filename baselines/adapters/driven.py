"""What the Gymnasium environments share: one warehouse, and a policy that drives in it."""

import os
from typing import Any

import gymnasium

from baselines.policy.driver import Driver
from warehouse_env import EpisodeError, View, WarehouseVectorEnv
from warehouse_env.api.messages import joined
from warehouse_env.support.jit import Array


class DrivenEnv(gymnasium.Env[Any, Any]):
    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self, driver: Driver, scenario: str | os.PathLike[str] | None, settings: dict[str, Any]
    ) -> None:
        for name in settings.keys() & {"warehouses", "autoreset_mode"}:
            raise ValueError(f"{name}: this is one warehouse; for several, use gymnasium.make_vec.")
        self._driver, self._envs = driver, WarehouseVectorEnv(1, scenario, **settings)
        self.settings, self.render_mode = self._envs.settings, self._envs.render_mode
        self._terminated = self._truncated = False

    def view(self) -> View:
        """All that the coordinator knows."""
        return self._envs.view()

    def metrics(self) -> dict[str, Any]:
        """The whole fleet's episode so far."""
        return self._envs.metrics()[0]

    def render(self) -> Any:
        return self._envs.render()[0]

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        """The same seed gives the same episode, and the same policy, as in `fleetgym run`."""
        self._observations, self._infos = self._envs.reset(seed=seed, options=options)
        self.settings = self._envs.episode_settings()
        super().reset(seed=None if seed is None else int(seed))
        self._terminated = self._truncated = False
        seed = int(self.np_random.integers(2**62)) if seed is None else seed
        self._driver.reset(self._shown_at_reset(), seed=seed)

    def _shown_at_reset(self) -> View:
        return self.view()

    def _check_running(self) -> None:
        self.view()  # which refuses before the first reset
        if self._terminated or self._truncated:
            raise EpisodeError("The episode has ended: call reset() before the next step().")

    def _advance(self, routes: Array, messages: Array) -> Array:
        """One step of the warehouse. Returns each robot's reward."""
        self._observations, rewards, terminated, truncated, self._infos = self._envs.step(
            joined(routes, messages)
        )
        self._terminated, self._truncated = bool(terminated[0]), bool(truncated[0])
        return rewards
