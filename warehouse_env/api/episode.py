"""Drawing an episode: its settings, its seed, and the tables that it inherits."""

import copy
import operator
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from warehouse_env.config.problem import CheckedProblem, build_problem
from warehouse_env.config.settings import INTERFACE, Settings
from warehouse_env.config.table_budget import observed_window
from warehouse_env.layout.distances import Distances, new_distances
from warehouse_env.layout.motion import new_motion_graph, set_all_access
from warehouse_env.simulation.streams import generator, new_streams
from warehouse_env.simulation.world import World
from warehouse_env.support.jit import Array


class EpisodeSeed(NamedTuple):
    """Names all the randomness of an episode."""

    given: int
    episode: int  # resets since the seed was given


class Episode(NamedTuple):
    problem: CheckedProblem
    seed: EpisodeSeed
    world: World


class Snapshot(NamedTuple):
    """An episode at one step, future randomness included. It can be restored many times."""

    problem: CheckedProblem
    seed: EpisodeSeed
    world: World  # without distance tables: they can be gigabytes, and come back the same
    access: Array
    max_cycles: int
    flags: int


def next_seed(last: EpisodeSeed | None, seed: Any) -> EpisodeSeed:
    if seed is None:
        return (
            EpisodeSeed(last.given, last.episode + 1)
            if last
            else EpisodeSeed(secrets.randbits(128), 0)
        )
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"A seed is a whole number of at least 0, not {seed!r}.")
    return EpisodeSeed(operator.index(seed), 0)


def changes_in(options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Of a reset's options. Unknown ones pass, since libraries send their own."""
    for name in options or ():
        if name in Settings.model_fields or name == "setting":
            raise ValueError(f"options: {name!r} does nothing; write {{'settings': {{...}}}}.")
    if not isinstance(changes := (options or {}).get("settings", {}) or {}, Mapping):
        raise ValueError(f"options: 'settings' must be a dict, not {changes!r:.60}.")
    return changes


def draw_problem(
    base: CheckedProblem,
    given: Settings,
    seed: EpisodeSeed,
    changes: Mapping[str, Any],
    warehouses: int,
) -> CheckedProblem:
    """The base problem, or one with the curriculum's changes and then the caller's."""
    if given.curriculum is not None:
        drawn = given.curriculum(generator(new_streams(*seed).curriculum))
        if not isinstance(drawn, Mapping):
            raise ValueError(f"A curriculum returns a dict of settings, not {drawn!r:.60}.")
        changes = {**drawn, **changes}
    if not changes:
        return base
    settings = given.changed(**changes)
    check_same_spaces(given, settings)
    if settings.render_mode != given.render_mode:
        raise ValueError("render_mode is set when the environment is made, not at a reset.")
    same_map = not {"map", "map_name", "instance"} & changes.keys()
    return build_problem(settings, base.layout if same_map else None, warehouses)


def check_same_spaces(first: Settings, later: Settings) -> None:
    """A learner reads the spaces once."""
    for name in INTERFACE:
        was, now = getattr(first, name), getattr(later, name)
        if was != now and not (callable(was) and callable(now)):
            raise ValueError(f"{name} is {was!r} in this environment, and cannot become {now!r}.")


def never_shuts(settings: Settings) -> bool:
    """Whether every cell is sure to stay open: none is closed, and no robot is declared dead."""
    silences = settings.fault_rate or settings.message_loss or settings.dead_zones
    return not (settings.events or (silences and settings.control == "central"))


def tables_for(
    problem: CheckedProblem, last: Episode | None, wide: bool, users: int = 1
) -> Distances:
    """The last episode's tables if they fit; else new ones, with a share of the budget a user."""
    same_type = last is not None and (last.world.distances.steps.itemsize == 4) == wide
    if last is not None and same_type and same_tables(last.problem, problem):
        return last.world.distances
    return new_distances(
        new_motion_graph(problem.layout),
        lambda table_bytes: users * problem.table_budget.tables_that_fit(table_bytes),
        wide,
        window=observed_window(problem.settings),
    )


def same_tables(one: CheckedProblem, other: CheckedProblem) -> bool:
    return one is other or (one.layout.plan, one.table_budget) == (
        other.layout.plan,
        other.table_budget,
    )


def copy_without_tables(world: World) -> World:
    return copy.deepcopy(world._replace(distances=None))  # type: ignore[arg-type]


def with_tables(world: World, distances: Distances, access: Array) -> World:
    """The world on these tables, whose motion graph is made to match `access`."""
    set_all_access(distances.graph, access)
    return world._replace(distances=distances)
