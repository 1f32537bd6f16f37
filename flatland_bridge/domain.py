"""How the command line finds the railway."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baselines.domain import Domain
from flatland_bridge import parallel_env, require_flatland
from flatland_bridge.engine.view import head_on_pairs
from flatland_bridge.replay import RailCamera
from flatland_bridge.settings import RECIPES, RailSettings
from warehouse_env.support.files.digests import file_digest

_METRICS = ("score", "delivered_share", "charged_halts", "stops_served", "deadlocked")


def _review(env: Any, row: Mapping[str, Any]) -> dict[str, Any]:
    step = next((step for step, _ in head_on_pairs(env.view())), None)
    return {"trouble": step and "deadlock", "trouble_step": step}


def _describe(scenario: str, **settings: Any) -> tuple[Mapping[str, Any], bytes]:
    """A generated railway is made only by the run that needs it."""
    from flatland_bridge.sources import EpisodeSource

    source = EpisodeSource(RailSettings(scenario=scenario, **settings))
    if isinstance(source.origin, Path):
        source.episode(0)  # which checks the file
    elif source.settings.generator == "flatland":
        require_flatland()
    return dict(source.settings), file_digest(scenario).encode()


def _columns(metrics: Mapping[str, Any]) -> tuple[str, ...]:
    penalties = (key for key in metrics if key.startswith("penalty_"))
    return ("score", "delivered_share", *penalties, "flatland_version")


RAIL = Domain(
    name="rail",
    scenarios={name: recipe.description for name, recipe in RECIPES.items()},
    suffixes=(".pkl", ".mpk"),
    make=parallel_env,
    policies=("rail_learned", "sipp", "sipp_lns"),
    columns=_columns,
    settings=RailSettings,
    metrics=lambda settings: _METRICS,
    review=_review,
    describe=_describe,
    congestion=lambda env: env.congestion(),
    camera=RailCamera,
)
