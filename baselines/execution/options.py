"""The rules of execution. Each of the published ablations is one keyword."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from warehouse_env.support.validation import Options

DEFAULT_WINDOW, DEFAULT_PERIOD = 20, 5


class ExecutionOptions(Options):
    window: Annotated[int, Field(ge=1, le=10_000)] | Literal["auto"] | None = Field(
        "auto",
        description="Steps for which a plan is free of conflicts; none plans all the way to the"
        " goals. `auto` is 20, or none for one-shot problems; but always 20 for `whca`, and"
        " `route_length` for policies that decide step by step",
    )
    replan_period: int | None = Field(
        None, ge=1, le=10_000, description="Steps between calls, at most `window`; by default 5"
    )
    budget: int | None = Field(
        None,
        ge=1,
        le=10**10,
        description="Low-level expansions in one call. By default 8,000 a robot and at least"
        " 200,000; at least 20 million for a one-shot problem with no window",
    )
    fallback: bool = Field(
        True,
        description="Use PIBT for a call that fails, and for robots that are stuck."
        " Off, a failed call keeps the old plans. Your own planner has none on one-shot problems",
    )
    traffic: Literal["auto", "graph", "reservations", "none"] = Field(
        "auto",
        description="`graph` keeps the planned order at every cell; `reservations` only keeps"
        " robots apart; `none` does neither. `auto` is `graph`, but `reservations` where robots"
        " are planned to their goals one by one",
    )
    recovery: bool = Field(
        True,
        description="Clear the way for stuck robots; replan everyone when reservations hold robots"
        " for good; and overrule `flow` and `learned` where they break the pocket rules",
    )
    station_turns: bool = Field(
        False,
        description="Queue for stations, one robot at a time. Off, the first to come is served",
    )
    waiting_cells: int = Field(
        8,
        ge=0,
        le=1000,
        description="Spare parking cells for each station's queue; the rest wait at home",
    )
    home_if_nearer: bool = Field(
        True, description="Wait at home when that is nearer the station than the free waiting cell"
    )
    endpoint_rule: bool = Field(
        True,
        description="Paths may end in a bay, but never cross one. `recovery` lifts this for orders"
        " on a floor that is one lane with no junction",
    )
    silent_robots: Literal["guard", "trust"] = Field(
        "guard",
        description="`guard` keeps clear of a silent robot's reach;"
        " `trust` takes its last report as true",
    )
    replan_on_change: bool = Field(
        True, description="Replan at once when cells close or open, for a closure or a dead robot"
    )
    route_moves: int | None = Field(
        None,
        ge=1,
        description="Moves released ahead where `route_length` allows;"
        " by default fitted to the loss seen",
    )
    dead_ends: Literal["auto", "corridors", "blind", "bays", "off"] = Field(
        "auto",
        description="Where PIBT keeps the pocket rules: in `bays`, in all `blind` ends and rooms,"
        " or `off`. `corridors` adds the swap operation. `auto` is `blind`, or `corridors` for"
        " one-shot problems",
    )

    @model_validator(mode="after")
    def _period_fits(self) -> Self:
        window = DEFAULT_WINDOW if self.window == "auto" else self.window
        if window is not None and (self.replan_period or 1) > window:
            raise ValueError(
                f"replan_period must be from 1 to window ({window}), not {self.replan_period}"
            )
        return self
