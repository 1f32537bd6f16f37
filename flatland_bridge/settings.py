"""The settings of the rail environment, and the recipes of its built-in scenarios."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from warehouse_env.support.validation import Options

# The speeds and the lengths of malfunctions are those of the ECML 2026 challenge.
SPEEDS = (Fraction(1), Fraction(4, 5), Fraction(3, 5), Fraction(1, 2))
BREAKDOWN_STEPS, DELAY_STEPS = (20, 50), (2, 5)


class Recipe(Options):
    """What to generate a railway from."""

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
    map_seed: int | None = Field(
        default=None,
        ge=0,
        lt=2**32,
        description="Fixes the map and timetable of a generated scenario. With none, the seed of"
        " `reset` draws them.",
    )
    generator: Literal["fleetgym", "flatland"] = Field(
        default="fleetgym", description="Whose generator makes the map and timetable."
    )
    engine: Literal["compiled", "flatland"] | None = Field(
        default=None,
        description="What moves and scores the trains: by default `compiled`, unless there is an"
        " `observation_builder`.",
    )
    rules: Literal["4.2.6", "4.3.0"] | None = Field(
        default=None,
        description="The release of Flatland whose rules apply: by default 4.3.0, or with"
        " `engine=flatland` the one installed.",
    )
    branch_features: Literal["decisions", "always"] = Field(
        default="decisions",
        description="Fill in what lies ahead of a train only when it has a decision to make, or in"
        " every step.",
    )
    reward: Literal["official", "shaped"] = Field(
        default="official",
        description="`shaped` also pays for progress, and charges delays at once.",
    )
    curriculum: Callable[..., Any] | None = Field(
        default=None, description="From a random generator to changed settings, at each reset."
    )
    observation_builder: Any = Field(
        default=None,
        description="One of Flatland's builders, to use in place of the flat observation.",
    )
    render_mode: Literal["rgb_array", "ansi"] | None = Field(
        default=None, description="What `render` returns."
    )

    @model_validator(mode="after")
    def _builder_fits(self) -> Self:
        if (builder := self.observation_builder) is None:
            return self
        if not hasattr(builder, "get_many") or isinstance(builder, type):
            raise ValueError("observation_builder must be an instance of a Flatland builder.")
        if self.engine == "compiled":
            raise ValueError('An observation_builder needs engine="flatland".')
        return self

    @property
    def uses_flatland(self) -> bool:
        return self.engine == "flatland" or self.observation_builder is not None


# What `fleetgym/rail-v0` means.
FIRST_VERSION = {
    "engine": "flatland",
    "generator": "flatland",
    "map_seed": 0,
    "branch_features": "always",
}
