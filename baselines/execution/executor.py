"""The loop that every planner shares: read the reports, replan if need be, release moves."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from baselines.execution.adg import commit, new_adg, released_trails, remaining_paths, with_capacity
from baselines.execution.back_off import BackOff
from baselines.execution.defaults import choose_interface, choose_rules, choose_setup
from baselines.execution.monitor import Need, new_execution_monitor, read_reports
from baselines.execution.options import DEFAULT_WINDOW
from baselines.execution.planner import Planner
from baselines.execution.progress import new_progress
from baselines.execution.queues import new_station_queues
from baselines.execution.recovery import GROUP_PATIENCE, around, merged, plan_stuck_groups
from baselines.execution.release import new_release, release_moves
from baselines.execution.targets import new_targets
from baselines.policy.protocol import ArrayPolicy, check_warehouse
from baselines.search.pibt.pockets import Pockets
from baselines.search.pibt.rollout import roll_out
from baselines.search.pibt.state import new_pibt_state
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import Lease, View
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array

_AWAITED_SHARE = 0.02  # of the fleet: a large one does not wait for a few
_NEVER = 1 << 31  # later than any step
# Reports lost, and the moves to release ahead from that share on. Long routes hold cells longer.
_ROUTE_MOVES = ((0.35, 5), (0.15, 4), (0.04, 3), (0.002, 2), (0.0, 1))


class Executor(ArrayPolicy):
    """A policy that holds a planner, and keeps its plans safe and current."""

    controls = ("central",)

    def __init__(self, planner: Planner) -> None:
        self.planner, self.options = planner, planner.options
        self.__name__ = type(planner).__name__
        self.interface = choose_interface(planner)
        self._shape: tuple[object, ...] = ()

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        options, cells, robots = self.options, view.layout.size, len(view.agents)
        self._setup = setup = choose_setup(self.planner, view, seed)
        self._rules = rules = choose_rules(self.planner, view, setup)
        looks_on = self.planner.looks_past_goal and not rules.piecemeal
        self._targets = new_targets(cells, robots, view.goals.shape[1] if looks_on else 1)
        self._queues = new_station_queues(view, options)
        self._adg = new_adg(cells, robots, view.route_length + 2)
        self._release = new_release(robots)
        self._progress = new_progress(robots)
        self._monitor = new_execution_monitor(robots)
        self._pockets = Pockets()
        self._pibt = new_pibt_state(cells, robots, setup.dead_ends)
        self._back_off = BackOff(view.step, setup.window != NO_WINDOW)
        self._next_call = view.step
        self._plans_single_steps = setup.period == 1 and options.window == "auto"
        self._counts = Counter(
            calls=0, unsolved=0, fallbacks=0, escapes=0, own_paths=0, fallback_paths=0
        )
        self._shape = _shape_of(view)
        self.planner.reset(view, setup)

    def routes(self, view: View) -> Array:
        if _shape_of(view) != self._shape:
            raise ValueError("Call policy.reset(env.view()) after each env.reset().")
        distances, rules, step = self.planner.tables.follow(view.access), self._rules, view.step
        parts = self._adg, self._targets, self._queues, self._progress
        due = (step >= self._next_call and not self._awaits_stuck(step)) or self._is_jammed()
        floor = distances, self._pockets.follow(distances.graph)
        need = read_reports(
            self._monitor, rules, *parts, view.robots, view.upcoming, *floor, step, due
        )
        if need:
            self._replan(view, distances, need)
        actions = np.zeros((len(view.agents), view.route_length), np.int64)
        plans = self._adg, self._targets.robots, self._progress.trips
        known = view.robots, view.action_masks, distances.graph
        release_moves(self._release, rules, *plans, *known, step, self._lookahead(view), actions)
        return actions

    def counters(self) -> dict[str, int]:
        """Planning calls and how they ended; robot-steps held by the traffic rule; its cycles."""
        if not self._shape:
            return {}
        held, held_cycles, _ = self._release.tally.item()
        return {**self._counts, **self.planner.counters(), "held": held, "held_cycles": held_cycles}

    def _awaits_stuck(self, step: int) -> bool:
        """A stuck robot moves last in its chain of pushes. Under delays, a new plan in every step
        would cut each chain short, and PIBT's promise of progress would be lost.
        """
        if not self._plans_single_steps or step >= self._next_call + GROUP_PATIENCE:
            return False
        if not np.count_nonzero(stuck := self._progress.trips["stuck"]):
            return False
        unsent = self._adg.cursors["released"] < self._adg.cursors["last"]
        return int(np.count_nonzero(stuck & unsent)) > _AWAITED_SHARE * len(stuck)

    def _is_jammed(self) -> bool:
        """Whether the traffic rule holds some robots for good."""
        return self._release.tally.item()[-1]

    def _lookahead(self, view: View) -> int:
        if not self._rules.routes:
            return 1
        silence = self._monitor.seen["silence"][0]
        fitted = next(moves for share, moves in _ROUTE_MOVES if silence >= share)
        return min(self.options.route_moves or fitted, view.route_length)

    def _replan(self, view: View, distances: Distances, need: int) -> None:
        if need == Need.SOME and view.step >= self._back_off.retry_step:
            query = self._query(view, everyone=False)
            if (paths := self._call(query, distances, view)) is not None:
                return self._commit(view, query, paths, everyone=False)
            if not self.options.recovery:
                return self._back_off.failed(view.step)
        if need == Need.SOME and not self.options.recovery:
            return None
        query = self._query(view, everyone=True)
        paths = self._plan_everyone(view, query, distances)
        if paths is None and need == Need.AT_ONCE:
            paths = query.starts[:, None]
        return None if paths is None else self._commit(view, query, paths, everyone=True)

    def _plan_everyone(self, view: View, query: Query, distances: Distances) -> Array | None:
        step, (window, period, *_) = view.step, self._setup
        self._next_call = step + period
        if step >= self._back_off.retry_step:
            if (paths := self._call_around_stuck(query, distances, view)) is not None:
                self._back_off.succeeded()
                targets = self._targets.robots["target"]
                if window == NO_WINDOW and (paths[:, -1] == targets[query.robots]).all():
                    self._next_call = _NEVER
                return paths
            if window == NO_WINDOW or self._setup.fallback:
                self._back_off.failed(step)
        if not self._setup.fallback:
            self._next_call = max(step + 1, self._back_off.retry_step)
            return None
        self._counts["fallbacks"] += 1
        self._counts["fallback_paths"] += len(query.starts)
        return roll_out(self._pibt, query, distances, max(min(window, DEFAULT_WINDOW), period))

    def _call_around_stuck(self, query: Query, distances: Distances, view: View) -> Array | None:
        """A search within a window may hold a group in place for ever. One to the goals cannot."""
        complete = query.window == NO_WINDOW and self.planner.coordinated
        if complete or self.planner.clears_ways or not query.stuck.any():
            return self._call(query, distances, view)
        self._counts["escapes"] += 1
        steps = min(self._setup.period + query.lookahead - 1, query.window)
        paths, group = plan_stuck_groups(self._pibt, query, distances, steps)
        rest = around(query, paths, group)
        self._counts["fallback_paths"] += len(query.starts) - len(rest.starts)
        others = self._call(rest, distances, view)
        return None if others is None else merged(paths, group, others)

    def _call(self, query: Query, distances: Distances, view: View) -> Array | None:
        if not len(query.starts):
            return query.starts[:, None]
        paths = self.planner.plan(query, distances, view)
        self._counts["calls"] += 1
        self._counts["unsolved"] += paths is None
        self._counts["own_paths"] += 0 if paths is None else len(paths)
        return paths

    def _query(self, view: View, everyone: bool) -> Query:
        aims = self._targets.robots
        planned = ~aims["pinned"]
        if not everyone:
            planned &= aims["target"] != self._adg.cursors["planned_for"]
        (robots,) = planned.nonzero()
        robots = robots[aims["rank"][robots].argsort(kind="stable")]
        starts = aims["start"]
        # A dead robot's cells are barred already, and another robot may be standing on one.
        (others,) = (
            ~planned & (view.lease == Lease.LIVE.value) & self._rules.coordinated
        ).nonzero()
        fixed = starts[others, None] if everyone else remaining_paths(self._adg, others, view.step)
        lookahead = self._lookahead(view)
        delays, trails = (
            np.zeros(len(robots), int),
            np.empty((len(robots), lookahead - 1), np.int32),
        )
        if lookahead > 1:
            released_trails(self._adg, robots, view.robots, delays, trails)
        return Query(
            robots=robots,
            starts=starts[robots],
            goals=self._targets.goals[robots],
            waited=view.step - self._progress.away_since[robots],
            rests=aims["rests"][robots],
            stuck=self._progress.trips["stuck"][robots],
            delays=delays,
            fixed=fixed,
            trails=trails,
            pockets=self._pockets.cells,
            crowded=self._rules.frees_stuck and len(robots) > self._pockets.core_size,
            window=self._rules.horizon,
            lookahead=lookahead,
            budget=self._setup.budget,
            key=self._setup.random.bit_generator.random_raw() >> 1,
        )

    def _commit(self, view: View, query: Query, paths: Array, everyone: bool) -> None:
        self._adg = with_capacity(self._adg, paths.shape[1] + view.route_length + 1)
        paths = np.ascontiguousarray(paths)
        commit(self._adg, query.robots, paths, self._targets.robots, everyone, view.step)


def executed(planner_class: type[Planner]) -> Callable[..., Executor]:
    """A maker of policies that hold such a planner. It takes the planner's options."""

    def make_policy(**options: Any) -> Executor:
        return Executor(planner_class(**options))

    for name in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(make_policy, name, getattr(planner_class, name))
    return make_policy


def _shape_of(view: View) -> tuple[object, ...]:
    """All that the arrays made at a reset depend on."""
    return view.layout.plan, view.upcoming.shape, view.route_length, view.task
