"""How the command line finds the railway."""

from collections.abc import Mapping
from typing import Any

from baselines.domain import Domain
from flatland_bridge import parallel_env
from flatland_bridge.replay import RailCamera
from flatland_bridge.settings import RECIPES, RailSettings


def _columns(metrics: Mapping[str, Any]) -> tuple[str, ...]:
    penalties = (key for key in metrics if key.startswith("penalty_"))
    return ("score", "delivered_share", *penalties, "flatland_version")


RAIL = Domain(
    name="rail",
    scenarios={name: recipe.description for name, recipe in RECIPES.items()},
    suffixes=(".pkl",),
    make=parallel_env,
    policies=("rail_learned", "sipp", "sipp_lns"),
    columns=_columns,
    settings=RailSettings,
    camera=RailCamera,
)
