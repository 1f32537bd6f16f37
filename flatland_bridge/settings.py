"""The settings of the rail environment, and the recipes of its built-in scenarios."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from warehouse_env.support.validation import Options


class Recipe(Options):
    """A scenario for Flatland's own map, line and timetable generators."""

    description: str = Field(default="A generated railway", description="One line for listings.")
    size: int = Field(default=40, ge=25, le=400, description="Rows, and columns, of the map.")
    cities: int = Field(default=4, ge=2, le=200, description="The most cities to place.")
    tracks: int = Field(default=2, ge=1, le=4, description="The most tracks between two cities.")
    platforms: int = Field(default=2, ge=1, le=4, description="The most track pairs in a city.")
    trains: int = Field(default=10, ge=1, le=2000, description="Trains in the timetable.")
    stops: int = Field(default=1, ge=0, le=6, description="Intermediate stops of each train.")
    breakdown_rate: float = Field(default=1 / 1000, ge=0, le=1, description="Per train and step.")
    departure_delay_rate: float = Field(
        default=0.0, ge=0, le=1, description="Per step that a train stands at one of its stops."
    )


RECIPES = {
    "rail_small": Recipe(description="10 trains between 4 cities, with rare breakdowns"),
    "rail_large": Recipe(
        description="100 trains between 16 cities, with rare breakdowns",
        size=100,
        cities=16,
        trains=100,
    ),
    "rail_storm": Recipe(
        description="50 trains between 8 cities, with frequent breakdowns and departure delays",
        size=70,
        cities=8,
        trains=50,
        breakdown_rate=1 / 300,
        departure_delay_rate=0.1,
    ),
}


class RailSettings(Options):
    """Keywords of `parallel_env`."""

    scenario: str | Path | Recipe = Field(
        default="rail_small",
        description="A built-in name, a `Recipe`, or the path of a `.pkl` file.",
    )
    malfunctions: Literal["seeded", "saved", "off"] = Field(
        default="seeded",
        description="Draw breakdowns from the seed of `reset`, replay the scenario's own as the "
        "official scorer does, or have none.",
    )
    map_seed: int = Field(
        default=0,
        ge=0,
        lt=2**32,
        description="Picks the map and timetable of a generated scenario.",
    )
    observation_builder: Any = Field(
        default=None,
        description="One of Flatland's builders, to use in place of the flat observation.",
    )
    render_mode: Literal["rgb_array", "ansi"] | None = Field(
        default=None, description="What `render` returns."
    )
