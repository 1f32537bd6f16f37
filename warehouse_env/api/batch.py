"""Warehouses stepped together through the one kernel. The APIs are thin layers on this."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from warehouse_env.api import kernel
from warehouse_env.api.dispatch import checked_pairs, give_orders, match_by_cost
from warehouse_env.api.episode import (
    Episode,
    Snapshot,
    check_same_spaces,
    copy_without_tables,
    draw_problem,
    never_shuts,
    next_seed,
    same_tables,
    tables_for,
    with_tables,
)
from warehouse_env.config.observation_layout import observation_size
from warehouse_env.config.problem import CheckedProblem, build_problem
from warehouse_env.config.settings import MAX_STEPS, Settings
from warehouse_env.layout.distances import Distances, needs_wide_steps
from warehouse_env.layout.motion import set_all_access
from warehouse_env.sensing.messages import cells_in_view
from warehouse_env.sensing.observations import new_canvas
from warehouse_env.sensing.own_tables import ViewTables
from warehouse_env.sensing.view import MapState, View, map_state
from warehouse_env.simulation.streams import new_streams
from warehouse_env.simulation.world import new_world, with_order_room
from warehouse_env.support.jit import Array, listed
from warehouse_env.support.jit.threads import part_of, share_out

ENDED = kernel.SOLVED | kernel.OUT_OF_TIME
_NO_MESSAGES = np.empty((0, 0, 0), np.float32)


class EpisodeError(ValueError, RuntimeError):
    """A call that needs a running episode came before the first reset, or after the end."""


class Outputs(NamedTuple):
    """Fresh arrays, with a first axis of warehouses and a second of robots."""

    rows: Array  # observations, in the flat or compact form
    masks: Array
    rewards: Array  # of a step
    ended: bool  # whether the step ended any episode


class Batch:
    """Owns the episodes, and all that happens between two calls of the kernel."""

    def __init__(
        self, settings: Settings, warehouses: int, fixed_fleet: bool, threads: int = 1
    ) -> None:
        self.threads = min(threads, warehouses)
        self.given = settings
        self.base = build_problem(settings, warehouses=warehouses)
        self.fixed_fleet = fixed_fleet
        self.names = tuple(f"robot_{robot}" for robot in range(self.base.settings.robots))
        self.limits = np.full(warehouses, settings.max_cycles)
        self.flags = np.zeros(warehouses, np.int64)
        self.columns = 0
        if isinstance(settings.observation, str):
            self.columns = observation_size(
                settings.observation, settings.view_radius, settings.message_size
            )
        self._max_cycles = settings.max_cycles
        self._clear()

    def _clear(self) -> None:
        self._episodes: dict[int, Episode] = {}
        self._warehouses: kernel.Warehouses = None
        self._wide = False
        self._shared: dict[range, Distances] = {}
        self._priced: set[int] = set()  # warehouses whose allocator is a cost function
        self._views: dict[int, View] = {}
        self._shut: dict[int, MapState] = {}
        self._view_tables: dict[int, ViewTables] = {}
        self._open_tables: dict[int, Distances] = {}  # of the map with nothing closed

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        snapshots = [self.snapshot(index) for index in self._episodes]
        return kept | {"_max_cycles": self._max_cycles, "snapshots": snapshots}

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshots = state.pop("snapshots")
        vars(self).update(state)
        self._clear()
        self.restore(snapshots)

    @property
    def max_cycles(self) -> int:
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        if not isinstance(steps, int | np.integer) or not 1 <= steps <= MAX_STEPS:
            raise ValueError(f"max_cycles: must be from 1 to {MAX_STEPS}, not {steps!r}")
        if steps <= self.given.warmup_steps:
            raise ValueError(f"max_cycles: must be above warmup_steps ({self.given.warmup_steps})")
        self._max_cycles = self.limits[:] = int(steps)

    def episode(self, index: int) -> Episode:
        if not self._episodes:
            raise EpisodeError("There is no episode yet: call reset() first.")
        if index not in self._episodes:
            raise ValueError(f"Warehouses are numbered 0 to {len(self.flags) - 1}, not {index!r}.")
        return self._episodes[index]

    def reset(self, seeds: Mapping[int, Any], changes: Mapping[str, Any]) -> None:
        """Start new episodes in some warehouses. The next `step` or `begin` opens them."""
        drawn = []
        for index, given in seeds.items():
            last = self._episodes.get(index)
            seed = next_seed(last and last.seed, given)
            problem = draw_problem(self.base, self.given, seed, changes, len(self.flags))
            self._check_fleet(problem)
            drawn.append((index, seed, problem))
        for index, seed, problem in drawn:
            tables = self._tables(index, problem)
            set_all_access(tables.graph, np.zeros(problem.layout.size, np.uint8))
            self._install(
                index, Episode(problem, seed, new_world(problem, new_streams(*seed), tables))
            )
            cycles = problem.settings.max_cycles
            changed = "max_cycles" in changes or cycles != self.given.max_cycles
            self.limits[index] = cycles if changed else self._max_cycles

    def begin(self) -> Outputs:
        return self._advance(kernel.BEGIN_NEW)

    def step(self, actions: Array, messages: Array = _NO_MESSAGES) -> Outputs:
        """The actions must have been checked."""
        return self._advance(kernel.STEP_ALL, actions, messages)

    def observe(self) -> Outputs:
        self.episode(0)
        return self._advance(kernel.OBSERVE_ONLY)

    def view(self, index: int) -> View:
        if (view := self._views.get(index)) is None:
            problem, _, world = self.episode(index)
            shut = self._shut.get(index)
            if shut is None or shut.version != world.distances.graph.version[0]:
                shut = self._shut[index] = map_state(world)
            tables = self._view_tables[index]
            view = self._views[index] = View(
                problem, self.names[: self.robots], world, shut, tables
            )
        return view

    def assign(self, index: int, pairs: Iterable[Any]) -> None:
        if self.episode(index).problem.settings.allocator is not None:
            raise ValueError("assign needs an environment made with allocator=None.")
        if self.episode(index).problem.settings.task != "orders":
            raise ValueError("assign needs the orders task.")
        if self.flags[index] & ENDED:
            raise EpisodeError("The episode has ended: call reset().")
        self._give(index, checked_pairs(self.view(index), self.episode(index).world.book, pairs))

    def snapshot(self, index: int) -> Snapshot:
        problem, seed, world = self.episode(index)
        access = world.distances.graph.access.copy()
        limit, flags = int(self.limits[index]), int(self.flags[index])
        return Snapshot(problem, seed, copy_without_tables(world), access, limit, flags)

    def restore(self, snapshots: Sequence[Snapshot]) -> None:
        for snapshot in snapshots:
            if not isinstance(snapshot, Snapshot):
                raise ValueError("restore takes what snapshot() returned.")
            self._check_fleet(snapshot.problem)
            check_same_spaces(self.given, snapshot.problem.settings)
        for index, (problem, seed, world, access, limit, flags) in enumerate(snapshots):
            world = with_tables(copy_without_tables(world), self._tables(index, problem), access)
            self._install(index, Episode(problem, seed, world))
            self.limits[index], self.flags[index] = limit, flags

    def _check_fleet(self, problem: CheckedProblem) -> None:
        robots, most = problem.settings.robots, len(self.names)
        if robots > most or (self.fixed_fleet and robots != most):
            rule = "exactly" if self.fixed_fleet else "at most"
            raise ValueError(f"This environment has {rule} {most} robots, not {robots}.")

    def _tables(self, index: int, problem: CheckedProblem) -> Distances:
        if needs_wide_steps(problem.layout.neighbours) and not self._wide:
            self._widen()
        count, last = len(self.flags), self._episodes.get(index)
        if count > 1 and problem is self.base and never_shuts(problem.settings):
            # One set for each thread's warehouses: many sets would outgrow the processor's cache.
            part = part_of(index, count, self.threads)
            if part not in self._shared:
                self._shared[part] = tables_for(problem, None, self._wide, len(part))
            return self._shared[part]
        if last and any(last.world.distances is tables for tables in self._shared.values()):
            last = None
        return tables_for(problem, last, self._wide)

    def _widen(self) -> None:
        """The kernel takes worlds of one type, so one vast map widens every warehouse's tables."""
        self._wide, self._warehouses, self._shared, self._open_tables = True, None, {}, {}
        for index, (problem, seed, world) in self._episodes.items():
            tables = tables_for(problem, None, wide=True)
            world = with_tables(world, tables, world.distances.graph.access)
            self._install(index, Episode(problem, seed, world))

    def _install(self, index: int, episode: Episode) -> None:
        problem, _, world = episode
        last, self._episodes[index] = self._episodes.get(index), episode
        if last is None or not same_tables(last.problem, problem):
            self._view_tables[index] = ViewTables(problem.layout, problem.table_budget)
            self._open_tables.pop(index, None)
        settings = problem.settings
        self.robots = settings.robots
        compact, lease = settings.observation == "compact", settings.heartbeat_timeout_steps
        canvas = new_canvas(problem.layout, compact, settings.view_radius, lease, world.distances)
        observed = self._observed(index, episode)
        single = listed(kernel.Warehouse(world, canvas, problem.weights, observed))
        if self._warehouses is None:
            self._warehouses = single
        else:
            kernel.put(self._warehouses, index, single)
        self._views.pop(index, None)
        self._shut.pop(index, None)
        self._priced.discard(index)
        if episode.problem.cost is not None:
            self._priced.add(index)

    def _observed(self, index: int, episode: Episode) -> Distances:
        """On board, costs to go must not tell of a closure that is out of sight."""
        problem, _, world = episode
        if problem.settings.control == "central" or never_shuts(problem.settings):
            return world.distances
        if index not in self._open_tables:
            self._open_tables[index] = tables_for(problem, None, self._wide)
        return self._open_tables[index]

    def _advance(
        self, mode: int, actions: Array | None = None, messages: Array = _NO_MESSAGES
    ) -> Outputs:
        shape = len(self.flags), self.robots
        if actions is None:
            actions = np.zeros((*shape, self.given.route_length), np.int64)
        rewards, masks = np.empty(shape), np.empty((*shape, 5), np.int8)
        rows = np.empty((*shape, self.columns), np.float32)
        arguments = self._warehouses, mode, actions, self.limits, self.flags, rewards, rows, masks
        if self.threads == 1:
            flagged = kernel.advance(*arguments, 0, len(self.flags))
        else:
            flagged = any(
                share_out(partial(kernel.advance, *arguments), len(self.flags), self.threads)
            )
        if self.given.message_size:
            offsets = cells_in_view(self.given.view_radius)
            kernel.pass_messages(self._warehouses, messages, offsets, rows)
        if mode == kernel.OBSERVE_ONLY:
            return Outputs(rows, masks, rewards, False)
        self._views = {}
        if flagged:
            self._make_room()
        priced = self._priced
        if mode == kernel.BEGIN_NEW:  # the others have had their turn in this step
            priced = {index for index in priced if self._episodes[index].world.clock[0] == 0}
        if priced and sum(map(self._allocate_by_cost, priced)):
            rows, masks, *_ = self.observe()
        return Outputs(rows, masks, rewards, flagged and bool(self.flags.any()))

    def _make_room(self) -> None:
        for index in np.flatnonzero(self.flags == kernel.BOOK_FULL).tolist():
            episode = self._episodes[index]
            self._install(index, episode._replace(world=with_order_room(episode.world)))
            self.flags[index] = 0

    def _allocate_by_cost(self, index: int) -> bool:
        """Returns whether any order was given out."""
        problem, _, world = self._episodes[index]
        if not world.book.extent["pending"][0] or problem.cost is None:
            return False
        pairs = match_by_cost(
            self.view(index), world.book, problem.cost, world.rules.starvation_steps
        )
        self._give(index, pairs)
        return len(pairs) > 0

    def _give(self, index: int, pairs: Array) -> None:
        if len(pairs):
            world = self._episodes[index].world
            give_orders(world.fleet, world.book, pairs)
            self._views.pop(index, None)
