"""Flatland's railway behind the same API as the warehouse. Its parts load on first use."""

from typing import TYPE_CHECKING, Any

import pettingzoo

from flatland_bridge.official.installed import require_flatland
from flatland_bridge.settings import FIRST_VERSION

if TYPE_CHECKING:
    from flatland_bridge.env import RailParallelEnv
    from flatland_bridge.shield import RailShield as Shield
    from flatland_bridge.shield import RailVectorShield as VectorShield
    from flatland_bridge.vector import RailVectorEnv

__all__ = ["ENV_ID", "Shield", "VectorShield", "parallel_env", "require_flatland", "vector_env"]

ENV_ID = "fleetgym/rail-v1"


def parallel_env(scenario: Any = "rail_small", **settings: Any) -> RailParallelEnv:
    """A PettingZoo environment over a built-in scenario, a `Recipe` or a Flatland `.pkl` file."""
    from flatland_bridge.env import RailParallelEnv

    return RailParallelEnv(scenario=scenario, **settings)


def vector_env(railways: int = 8, scenario: Any = "rail_small", **settings: Any) -> RailVectorEnv:
    """A Gymnasium vector environment, with a slot for each train of each railway."""
    from flatland_bridge.vector import RailVectorEnv

    return RailVectorEnv(railways, scenario=scenario, **settings)


def __getattr__(name: str) -> Any:
    if name not in ("Shield", "VectorShield"):
        raise AttributeError(f"module 'flatland_bridge' has no attribute {name!r}")
    from flatland_bridge import shield

    return getattr(shield, f"Rail{name}")


def _first_version(**settings: Any) -> RailParallelEnv:
    return parallel_env(**FIRST_VERSION | settings)


pettingzoo.register("parallel", "fleetgym/rail-v0", entry_point=_first_version)
pettingzoo.register("parallel", ENV_ID, entry_point=parallel_env)
