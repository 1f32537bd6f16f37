"""Flatland's railway behind the same API as the warehouse. Flatland itself loads on first use."""

from typing import TYPE_CHECKING, Any

import pettingzoo

from flatland_bridge.official.installed import require_flatland

if TYPE_CHECKING:
    from flatland_bridge.env import RailParallelEnv

__all__ = ["ENV_ID", "parallel_env"]

ENV_ID = "fleetgym/rail-v0"


def parallel_env(scenario: Any = "rail_small", **settings: Any) -> RailParallelEnv:
    """A PettingZoo environment over a built-in scenario, a `Recipe` or a Flatland `.pkl` file."""
    require_flatland()
    from flatland_bridge.env import RailParallelEnv

    return RailParallelEnv(scenario=scenario, **settings)


pettingzoo.register("parallel", ENV_ID, entry_point=parallel_env)
