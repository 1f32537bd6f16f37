"""A run as pictures need it, whatever the environment."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from warehouse_env.render.image import CLOSED_COLOUR, CLOSING_COLOUR
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import Options

MAX_AGENT_STEPS = 10_000_000  # a browser holds them all, at about 40 bytes each
FIELDS = ("cell", "believed", "goal", "look", "loaded", "heading")  # then the stage's details
CELL, BELIEVED, GOAL, LOOK, LOADED, HEADING = range(len(FIELDS))
CLOSURE_COLOURS = {"closing": f"#{CLOSING_COLOUR}", "closed": f"#{CLOSED_COLOUR}"}
DEADLOCK_COLOUR = "#e6007e"


class Swatch(NamedTuple):
    label: str  # for the legend; empty leaves it out
    colour: Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")]


class Stage(Options):
    """What stays the same through a run."""

    agents: tuple[str, ...] = Field(min_length=1)
    grounds: list[Swatch] = Field(min_length=1, max_length=256)
    looks: list[Swatch] = Field(min_length=1, max_length=256)
    score: str  # what `Frame.score` counts
    details: dict[str, list[str]] = Field(default_factory=dict)  # name -> words for 0, 1, ...
    tracks: tuple[tuple[float, float, float, float, float, float], ...] = ()  # x, y of 3 points


class Frame(NamedTuple):
    """One step. A cell is `row * width + column`, and -1 is none."""

    agents: Mapping[str, Array]  # by FIELDS and details; -1 if left out. Heading 0 is north.
    score: float
    closure: Array | None = None  # (cells,) 0 open, 1 closing, 2 closed


class Camera(Protocol):
    """Looks at one environment for a `Recorder`."""

    stage: Stage
    ground: Array  # (height, width) indices of `stage.grounds`

    def frame(self) -> Frame:
        """The present step."""

    def deadlocks(self) -> Iterable[tuple[int, Sequence[int]]]:
        """For each so far, its first step and the agents of its cycle, in order."""


class Closure(NamedTuple):
    step: int
    closing: tuple[int, ...]
    closed: tuple[int, ...]


class Deadlock(NamedTuple):
    first: int
    last: int
    agents: tuple[int, ...]


class Mishap(NamedTuple):
    """Trouble with no cycle. A camera that knows of any has `mishaps()`."""

    step: int
    kind: str
    agents: tuple[int, ...]


class Story(Options):
    """All of a replay but its arrays."""

    policy: str
    scenario: str
    seed: int
    stage: Stage
    scores: list[float]
    closures: list[Closure]  # each holds until the next
    deadlocks: list[Deadlock]
    mishaps: list[Mishap] = Field(default_factory=list)  # none in format 1


class Replay(NamedTuple):
    story: Story
    ground: Array
    frames: Array  # (steps + 1, FIELDS and details, agents) int32

    def changes(self) -> Array:
        """Each frame less the one before, which compresses far better."""
        return np.diff(self.frames, axis=0, prepend=np.int32(0)).astype("<i4", copy=False)


def looks_seen(replays: Sequence[Replay]) -> list[Swatch]:
    """For a legend: those that some agent has while it is on the map."""
    seen = (each.frames[:, LOOK][each.frames[:, CELL] >= 0] for each in replays)
    counts = np.bincount(np.concatenate(list(seen)))
    return [
        look for look, count in zip(replays[0].story.stage.looks, counts, strict=False) if count
    ]


class Recorder:
    """Call `capture` after the reset and after each step."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._frames: list[Array] = []
        self._scores: list[float] = []
        self._closures = [Closure(0, (), ())]

    @property
    def full(self) -> bool:
        return (len(self._frames) + 1) * len(self._camera.stage.agents) > MAX_AGENT_STEPS

    def capture(self) -> None:
        """Does nothing once the recorder is full."""
        if self.full:
            return
        stage, frame = self._camera.stage, self._camera.frame()
        names = (*FIELDS, *stage.details)
        values = np.full((len(names), len(stage.agents)), -1, np.int32)
        for name, column in frame.agents.items():
            values[names.index(name)] = column
        if frame.closure is not None:
            closing, closed = (tuple(np.flatnonzero(frame.closure == n).tolist()) for n in (1, 2))
            if (closing, closed) != self._closures[-1][1:]:
                self._closures.append(Closure(len(self._frames), closing, closed))
        self._frames.append(values)
        self._scores.append(frame.score)

    def replay(self, policy: str, scenario: str, seed: int) -> Replay:
        frames = np.stack(self._frames)
        found = (each for each in self._camera.deadlocks() if each[0] < len(frames))
        mishaps: Iterable[Mishap] = getattr(self._camera, "mishaps", tuple)()
        story = Story(
            policy=policy,
            scenario=scenario,
            seed=seed,
            stage=self._camera.stage,
            scores=self._scores,
            closures=self._closures,
            deadlocks=sorted({_span(frames, step, agents) for step, agents in found}),
            mishaps=[each for each in mishaps if each.step < len(frames)],
        )
        return Replay(story, self._camera.ground.astype(np.uint8), frames)


def _span(frames: Array, step: int, agents: Sequence[int]) -> Deadlock:
    """A deadlock lasts for as long as none of its agents moves."""
    cells = frames[:, CELL, list(agents)]
    (elsewhere,) = np.nonzero((cells != cells[step]).any(axis=1))
    last = elsewhere[elsewhere > step].min(initial=len(frames)) - 1
    return Deadlock(step, int(last), tuple(agents))
