"""The one definition of every setting: as a keyword, in a scenario file and as a flag."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import Space
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from warehouse_env.config.allocators import check_allocator
from warehouse_env.layout.grid import MAX_ROBOTS, Layout
from warehouse_env.support.validation import Options, as_spelled, lower_names, unknown

MAX_STEPS = 10**9
MAX_EVENTS = 100_000
MAX_GOALS_REVEALED = 64
# A policy's own part of the settings. The rest are the world, which is the same for all.
INTERFACE = ("control", "route_length", "observation", "view_radius", "message_size")
OBSERVATIONS = ("flat", "grid", "dict", "compact")


def _name_or_function(what: str, names: tuple[str, ...]) -> PlainValidator:
    def check(value: Any) -> Any:
        if isinstance(value, str) and (name := as_spelled(value, names)) in names:
            return name
        if not callable(value):
            raise ValueError(unknown(what, value, names))
        return value

    return PlainValidator(check)


def _map_source(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike | Layout):
        raise ValueError(
            f"must be a built-in name, a path, map text or a Layout, not {value!r:.60}"
        )
    return value


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _is_none(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() == "none")


def _named(value: Any) -> Any:
    return lower_names(value) if isinstance(value, Mapping) else value


def _cells(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, list | tuple) and value and isinstance(value[0], int):
        raise ValueError("must be a list of cells, even if of one: [[row, column], ...]")
    return value


def _zones(value: Any) -> Any:
    if not value or _is_none(value):
        return ()
    return (value,) if isinstance(value, Mapping) else value


Position = Annotated[tuple[int, int], BeforeValidator(_plain)]
Positions = Annotated[tuple[Position, ...], BeforeValidator(_cells)]
Steps = Annotated[int, Field(ge=0, le=MAX_STEPS)]
Probability = Annotated[float, Field(ge=0, le=1)]


class Event(Options):
    """Something that happens at a fixed step. Cells are `[row, column]`."""

    step: Steps
    block_cells: Positions = ()
    unblock_cells: Positions = ()
    kill_robot: int | None = Field(None, ge=0)
    order: tuple[Position, Position] | None = None  # pickup, dropoff

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.block_cells or self.unblock_cells or self.order) and self.kill_robot is None:
            raise ValueError("an event needs block_cells, unblock_cells, kill_robot or order")
        return self


class DeadZone(Options):
    """A rectangle where the radio is different. Both ends of `rows` and `columns` are in it."""

    rows: Position
    columns: Position
    loss: Probability

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for name, (first, last) in (("rows", self.rows), ("columns", self.columns)):
            if not 0 <= first <= last:
                raise ValueError(f"{name} must be [first, last], from 0, not [{first}, {last}]")
        return self


class RewardWeights(Options):
    """What each happening is worth to the robot that it happens to."""

    goal: float = Field(1.0, description="A goal reached, or an order delivered")
    pickup: float = Field(0.0, description="An order picked up")
    progress: float = Field(0.0, description="Each step nearer the goal; further costs the same")
    step: float = Field(0.0, description="Each step with work to do")
    safety_stop: float = Field(0.0, description="A move refused by robot safety")
    yielded: float = Field(0.0, description="A move given up behind a robot that did not leave")
    invalid_move: float = Field(0.0, description="A move into a wall or a closed cell")


Events = Annotated[
    tuple[Annotated[Event, BeforeValidator(_named)], ...],
    BeforeValidator(lambda events: () if not events or _is_none(events) else events),
]
DeadZones = Annotated[
    tuple[Annotated[DeadZone, BeforeValidator(_named)], ...], BeforeValidator(_zones)
]
Weighting = Annotated[
    RewardWeights, BeforeValidator(lambda weights: {} if _is_none(weights) else _named(weights))
]
_SHAPED = {"pickup": 0.5, "progress": 0.02, "step": -0.005, "safety_stop": -0.05}
REWARDS = {"sparse": {}, "shaped": _SHAPED | {"invalid_move": -0.02}}


class Settings(Options):
    """Everything that defines a warehouse, but the seed."""

    map: Annotated[str | os.PathLike[str] | Layout, PlainValidator(_map_source)] = Field(
        "warehouse_small", description="A built-in name, a file, the map's own text, or a `Layout`"
    )
    map_name: str | None = Field(None, description="Which map of a POGEMA file that holds several")
    task: Literal["orders", "goals", "one_shot"] = Field(
        "orders",
        description="`orders`: pickup, then dropoff. `goals`: a new goal the moment one is reached."
        " `one_shot`: one goal each",
    )
    instance: Path | None = Field(
        None,
        description="A MovingAI `.scen` or League `.json`. It sets the map, the task and, unless"
        " given, `robots`. Robots do not rotate here",
    )
    start_cells: Positions | None = Field(
        None,
        description="`[row, column]` pairs to draw starts from, or exactly one for each robot."
        " By default the map's marks, or the robots' homes for `orders`",
    )
    goal_cells: Positions | None = Field(
        None,
        description="`[row, column]` pairs to draw goals from; for `one_shot`, also exactly one for"
        " each robot. By default the map's marks",
    )
    goals_revealed: int = Field(
        1, ge=1, le=MAX_GOALS_REVEALED, description="Goals of each robot in the view"
    )
    robots: int = Field(10, ge=1, le=MAX_ROBOTS, description="The size of the fleet")
    max_cycles: Steps = Field(3600, ge=1, description="Steps in an episode; a step is one second")
    warmup_steps: Steps = Field(0, description="First steps, which rates and waits leave out")
    order_rate: float = Field(0.1, ge=0, le=1000, description="Poisson orders a step")
    service_steps: Steps = Field(2, description="Steps of work at each station")
    allocator: Annotated[str | Callable[..., Any], PlainValidator(check_allocator)] | None = Field(
        "hungarian",
        description="`nearest`, `hungarian`, `cost_aware`, `learned`, a function"
        " `cost(view, robots, orders)`, or none, to use `env.assign`",
    )
    congestion_weight: float = Field(
        0.5, ge=0, le=1000, description="Steps that `cost_aware` adds for each robot in the way"
    )
    starvation_steps: Steps | None = Field(
        600, description="Orders pending for longer are matched first; none turns the guard off"
    )
    miss_probability: Probability = Field(0.0, description="A robot misses a step")
    message_loss: Probability = Field(0.0, description="A command or a report is lost")
    burst_steps: float = Field(
        1.0,
        ge=1,
        le=1000,
        description="The mean length of an outage of a robot's link; 1 is independent loss",
    )
    dead_zones: DeadZones = Field(
        (),
        max_length=1000,
        description="Mappings of `rows`, `columns` (each `[first, last]`) and the `loss` there",
    )
    safety_stop_steps: Steps = Field(
        0, description="Further steps for which a robot stands after a safety stop"
    )
    control: Literal["central", "onboard"] = Field(
        "central",
        description="`central`: moves are sent by radio. `onboard`: each robot decides for itself",
    )
    message_size: int = Field(
        0, ge=0, le=256, description="With `onboard`, the numbers that a robot may broadcast"
    )
    route_length: int = Field(1, ge=1, le=32, description="Moves in one command")
    heartbeat_timeout_steps: Steps = Field(
        5, description="A robot that is silent for longer is declared dead"
    )
    rescue_steps: Steps = Field(120, description="From a death until the robot is taken away")
    fault_rate: Probability = Field(0.0, description="Deaths per robot-step")
    repair_steps: Steps | None = Field(
        None, description="From a rescue until the robot returns; none for never"
    )
    events: Events = Field(
        (),
        max_length=MAX_EVENTS,
        description="Mappings of a `step` and `block_cells`, `unblock_cells`, `kill_robot` or"
        " `order`",
    )
    observation: Annotated[
        str | Callable[..., Any], _name_or_function("observation", OBSERVATIONS)
    ] = Field(
        "flat",
        description="`flat`, `grid`, `dict`, `compact`, or a function from the view to an array"
        " with a row for each robot",
    )
    observation_space: Space[Any] | None = Field(
        None, description="One robot's space, for your own function; by default an unbounded `Box`"
    )
    view_radius: int = Field(5, ge=1, le=32, description="Cells seen in each direction")
    reward: Literal["sparse", "shaped"] = Field("sparse", description="`sparse` or `shaped`")
    reward_weights: Weighting = Field(
        RewardWeights.model_construct(), description="Weights that replace those of `reward`"
    )
    team_reward: bool = Field(False, description="Give every robot the sum over the fleet")
    curriculum: Callable[..., Any] | None = Field(
        None, description="A function from a NumPy generator to the settings to change at a reset"
    )
    distance_memory_mb: float | None = Field(
        None,
        gt=0,
        le=1 << 20,
        description="The budget for distance tables; by default 512, or up to 4,096 if the fleet"
        " needs it",
    )
    render_mode: Literal["ansi", "rgb_array", "human"] | None = Field(
        None, description="`ansi`, `rgb_array`, or `human` for a window (the `window` extra)"
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.warmup_steps >= self.max_cycles:
            raise ValueError(f"warmup_steps must be below max_cycles ({self.max_cycles})")
        if self.observation_space is not None and not callable(self.observation):
            raise ValueError("observation_space goes with your own observation function")
        return self

    @model_validator(mode="after")
    def _fit_the_control(self) -> Self:
        onboard = self.control == "onboard"
        if onboard and self.route_length > 1:
            raise ValueError(
                "route_length must be 1 with control='onboard': no move is sent by radio"
            )
        if onboard and callable(self.observation):
            raise ValueError(
                "an observation function reads the coordinator's view, which a robot with"
                " control='onboard' cannot know"
            )
        if self.message_size and not onboard:
            raise ValueError("message_size needs control='onboard'")
        if self.message_size and self.observation == "grid":
            raise ValueError("the grid observation has no room for messages: use 'dict' or 'flat'")
        return self

    def given(self) -> dict[str, Any]:
        """The settings that were not left to their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def changed(self, **changes: Any) -> Settings:
        return Settings(**self.given() | changes)

    def weights(self) -> RewardWeights:
        chosen = self.reward_weights.model_dump(exclude_unset=True)
        return RewardWeights(**REWARDS[self.reward] | chosen)
