"""The options of the two dispatchers."""

from pydantic import Field

from warehouse_env.support.validation import Options


class SippOptions(Options):
    overstay: bool = Field(
        default=True,
        description="A train may keep the cell it is in, and wakes all who claimed it.",
    )
    locks: bool = Field(default=True, description="Lock long corridors by direction.")
    lock_length: int = Field(default=20, ge=1, description="The fewest cells of a locked corridor.")
    serve_stops: bool = Field(default=False, description="Halt at every intermediate stop.")
    any_departure: bool | None = Field(
        default=None,
        description="Search all departure times, not just the first of each free interval. That "
        "packs trains closely, so by default it is done only where nothing can break down.",
    )
    step_expansions: int = Field(default=400_000, ge=1000, description="Search budget of one step.")
    total_expansions: int = Field(
        default=2_000_000_000,
        ge=0,
        description="After this many, the governor cuts the budget of a step.",
    )
    time_limit: float | None = Field(
        default=None,
        gt=0,
        description="Seconds of planning after which it does so too; not repeatable.",
    )


class SippLnsOptions(Options):
    effort: float = Field(
        default=1.0, ge=0, le=1000, description="Scales the expansions spent on improving plans."
    )
    caution: float = Field(
        default=1.0,
        ge=0,
        le=100,
        description="Scales the expected harm of breakdowns; 0 keeps no gaps.",
    )
