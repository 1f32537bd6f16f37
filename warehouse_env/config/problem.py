"""Settings, checked against their map and turned into cells: all that a seed does not change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from warehouse_env.config.allocators import Cost, cost_function
from warehouse_env.config.limits import check_closures, check_memory
from warehouse_env.config.schedule import EventSchedule, build_schedule, main_part, stranded
from warehouse_env.config.settings import Positions, Settings
from warehouse_env.config.table_budget import TableBudget, check_tables, table_budget
from warehouse_env.layout.grid import Kind, Layout
from warehouse_env.layout.instances import read_instance
from warehouse_env.layout.maps import load_layout
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.jit import Array, frozen

_NO_CELLS = np.empty(0, np.int32)


class Weights(NamedTuple):
    """The reward weights, as the kernel reads them."""

    goal: float
    pickup: float
    progress: float
    step: float
    safety_stop: float
    yielded: float
    invalid_move: float
    team: bool


@dataclass(frozen=True)
class CheckedProblem:
    settings: Settings  # with the task and fleet size that an instance implies
    layout: Layout
    starts: Array  # one for each robot if `fixed_starts`, else a pool
    fixed_starts: bool
    goals: Array  # the stops of listed tasks, else a pool
    task_offsets: Array  # (tasks + 1,) into `goals`; empty for a pool
    depots: Array  # where a repaired robot may return; robot i tries them from index i on
    goal_weights: Array  # (cells,)
    losses: Array  # (cells,) of messages; empty without dead zones
    schedule: EventSchedule
    cost: Cost | None  # of an allocator that runs outside the kernel
    warehouses: int  # that are stepped side by side

    @cached_property
    def weights(self) -> Weights:
        return Weights(**dict(self.settings.weights()), team=self.settings.team_reward)

    @cached_property
    def table_budget(self) -> TableBudget:
        return table_budget(self.settings, self.goal_weights, self.warehouses)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, goal_weights=frozen(state["goal_weights"]))


def build_problem(
    settings: Settings, layout: Layout | None = None, warehouses: int = 1
) -> CheckedProblem:
    """A `layout` saves reading the map again. It must fit in memory in so many `warehouses`."""
    given = settings.model_fields_set
    if layout is None and (settings.instance is None or "map" in given):
        layout = load_layout(settings.map, settings.map_name)
    if settings.instance is not None:
        robots = settings.robots if "robots" in given else None
        path = user_path(settings.instance)
        task, layout, starts, goals, offsets = read_instance(path, robots, layout)
        if settings.start_cells or settings.goal_cells:
            raise ValueError(
                "An instance fixes the starts and goals: drop start_cells, goal_cells."
            )
        if "task" in given and settings.task != task:
            raise ValueError(f"{settings.instance} is a {task!r} task, not {settings.task!r}.")
        settings = settings.changed(task=task, robots=len(starts))
        fixed_starts = True
    else:
        assert layout is not None
        starts, fixed_starts = _starts(settings, layout)
        goals, offsets = _goals(settings, layout)
    # A one-shot problem may be unsolvable; in the other tasks any robot may be sent anywhere.
    listed_one_shot = settings.task == "one_shot" and len(offsets) > 0
    depots = layout.parking if settings.task == "orders" else starts
    bays = np.flatnonzero(layout.is_bay) if settings.task == "orders" else _NO_CELLS
    if not listed_one_shot:
        _check_connected(layout, np.unique(np.concatenate([bays, goals, starts])))
    weights = _goal_weights(layout, goals, settings.task)
    check_memory(settings, layout, warehouses)
    check_tables(settings, layout, weights, warehouses)
    check_closures(settings, layout)
    schedule = build_schedule(settings, layout, np.union1d(goals, np.flatnonzero(layout.is_bay)))
    cost = cost_function(settings.allocator)
    return CheckedProblem(
        settings,
        layout,
        starts,
        fixed_starts,
        goals,
        offsets,
        depots,
        weights,
        _losses(settings, layout),
        schedule,
        cost,
        int(warehouses),
    )


def _starts(settings: Settings, layout: Layout) -> tuple[Array, bool]:
    if settings.task == "orders":
        _check_stations(layout)
        _check_room(settings.robots, layout.parking, "parking cells")
        if settings.start_cells is None:
            return layout.parking[: settings.robots], True
    cells = _chosen(layout, "start_cells", settings.start_cells, layout.start_marks)
    unique, counts = np.unique(cells, return_counts=True)
    if len(unique) < len(cells):
        raise ValueError(f"start_cells: the {layout.describe(unique[counts.argmax()])} comes twice")
    _check_room(settings.robots, cells, "start cells")
    return cells, settings.start_cells is not None and len(cells) == settings.robots


def _goals(settings: Settings, layout: Layout) -> tuple[Array, Array]:
    if settings.task == "orders":
        if settings.goal_cells is not None:
            raise ValueError("goal_cells: orders go to stations; set task to 'goals' or 'one_shot'")
        return np.concatenate([layout.pickups, layout.dropoffs]), _NO_CELLS
    cells = _chosen(layout, "goal_cells", settings.goal_cells, layout.goal_marks)
    if settings.task == "one_shot" and len(settings.goal_cells or ()) == settings.robots:
        return cells, np.arange(len(cells) + 1, dtype=np.int32)
    cells = np.unique(cells)
    if settings.task == "one_shot":
        _check_room(settings.robots, cells, "goal cells")
    if not len(cells):
        raise ValueError("goal_cells: there are none")
    return cells, _NO_CELLS


def _chosen(layout: Layout, name: str, positions: Positions | None, marks: Array) -> Array:
    if positions is None:
        return marks if len(marks) else layout.largest_part
    try:
        return np.array([layout.cell(*position) for position in positions], np.int32)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _check_stations(layout: Layout) -> None:
    for kind, letter in ((Kind.PICKUP, "P"), (Kind.DROPOFF, "D"), (Kind.PARKING, "R")):
        if kind not in layout.kinds:
            raise ValueError(
                f"The orders task needs a {kind.name.lower()} cell ({letter}), and {layout.name}"
                " has none. For a map without stations, set task to 'goals' or 'one_shot'."
            )


def _check_room(robots: int, cells: Array, what: str) -> None:
    if robots > len(cells):
        raise ValueError(f"Too many robots: {robots}, with only {len(cells)} {what}.")


def _check_connected(layout: Layout, places: Array) -> None:
    lost = stranded(layout, places, main_part(layout, places))
    if len(lost):
        raise ValueError(f"The {layout.describe(lost[0])} is unreachable from the main floor.")


def _losses(settings: Settings, layout: Layout) -> Array:
    """Where zones overlap, the worst counts."""
    if not settings.dead_zones:
        return np.empty(0)
    losses = np.full(layout.kinds.shape, settings.message_loss)
    for zone in sorted(settings.dead_zones, key=lambda zone: zone.loss):
        (top, bottom), (left, right) = zone.rows, zone.columns
        if bottom >= layout.height or right >= layout.width:
            raise ValueError(
                f"dead_zones: rows {list(zone.rows)} and columns {list(zone.columns)} reach outside"
                f" the {layout.height} x {layout.width} map"
            )
        losses[top : bottom + 1, left : right + 1] = zone.loss
    return losses.ravel()


def _goal_weights(layout: Layout, goals: Array, task: str) -> Array:
    weights = np.bincount(goals, minlength=layout.size).astype(np.float64)
    if task == "orders":
        weights[layout.pickups] /= len(layout.pickups)
        weights[layout.dropoffs] /= len(layout.dropoffs)
    return frozen(weights / weights.sum())
