"""The loop that every planner shares."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from baselines.execution.escape import Escapes
from baselines.execution.options import DEFAULT_PERIOD, DEFAULT_WINDOW, ExecutionOptions
from baselines.execution.permits import issue_permits
from baselines.execution.plans import (
    Rules,
    Traffic,
    commit,
    new_plans,
    remaining_paths,
    with_capacity,
)
from baselines.execution.survey import Need, survey
from baselines.execution.tables import Tables, needs_sidings
from baselines.execution.turns import new_turns
from baselines.policy import as_actions, check_warehouse
from baselines.search.crowd import DeadEnds, new_crowd
from baselines.search.query import NO_WINDOW, Query
from baselines.search.rollout import roll_out
from warehouse_env import Lease, View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.roads import Roads

_NEVER = 1 << 31  # later than any step
_ONE_SHOT_BUDGET = 20_000_000
_WINDOW_PATIENCE = 7  # failures in a row, after which a windowed search is tried less often
_WINDOW_DOUBLINGS = 5
# Reports lost, and the moves to release ahead from that share on. Long routes hold cells longer.
_ROUTE_MOVES = ((0.35, 5), (0.15, 4), (0.04, 3), (0.002, 2), (0.0, 1))
_COUNTERS = ("calls", "unsolved", "fallbacks", "escapes", "expansions")


class Executor:
    """A policy made of a planner. Subclasses give `plan`; this keeps its plans safe and current."""

    Options: ClassVar[type[ExecutionOptions]] = ExecutionOptions
    coordinated: ClassVar[bool] = True  # its paths avoid one another
    avoids_moving_robots: ClassVar[bool] = False  # so it can plan a few robots around the rest
    shares_goals: ClassVar[bool] = False  # it copes with two robots bound for one cell
    searches_past_window: ClassVar[bool] = False
    looks_past_goal: ClassVar[bool] = True  # to the further goals that the view reveals

    def __init__(self, /, **options: Any) -> None:
        self.options: Any = self.Options(**options)
        self._counts: Counter[str] = Counter()
        self._shape: tuple[object, ...] = ()

    def plan(self, query: Query, distances: Distances) -> Array | None:
        """(agents, steps) int32 cells from each start on, or None if no plan was found."""
        raise NotImplementedError

    def default_window(self, view: View) -> int | None:
        return None if view.task == "one_shot" else DEFAULT_WINDOW

    def default_period(self, view: View) -> int:
        return min(DEFAULT_PERIOD, self.window)

    def prepare(self, view: View) -> None:
        """Called at the end of `reset`, for a planner's own set-up."""

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        options, cells, robots = self.options, view.layout.size, len(view.agents)
        window = options.window
        if window == "auto" and (window := self.default_window(view)) is not None:
            window = max(window, options.replan_period or 1)
        self.window = window or NO_WINDOW
        self.period = options.replan_period or self.default_period(view)
        whole_problem = view.task == "one_shot" and window is None
        self.budget = options.budget or max(
            8000 * robots, _ONE_SHOT_BUDGET if whole_problem else 200_000
        )
        usual = "corridors" if view.task == "one_shot" else "blind"
        self.dead_ends = DeadEnds[
            (usual if options.dead_ends == "auto" else options.dead_ends).upper()
        ]
        self.crowd = new_crowd(cells, robots, self.dead_ends)
        self._rules = self._choose_rules(view)
        revealed = view.goals.shape[1] if self.looks_past_goal and not self._rules.piecemeal else 1
        self._plans = new_plans(cells, robots, revealed, view.route_length + 2)
        self._turns = new_turns(view, options)
        lifted = self.coordinated and options.recovery and needs_sidings(view)
        self.endpoint_rule = options.endpoint_rule and not lifted
        self._tables = Tables(view, self.endpoint_rule)
        self.random = np.random.default_rng(seed)
        self._next_call = self._retry_step = view.step
        self._failures = 0
        self._escapes = Escapes(self.crowd, options.fallback and options.recovery)
        self._counts = Counter(dict.fromkeys(_COUNTERS, 0))
        self._shape = _shape_of(view)
        self.prepare(view)

    def act(self, observations: Mapping[str, Any], view: View) -> dict[str, Any]:
        return as_actions(view, self.routes(view))

    def routes(self, view: View) -> Array:
        """(robots, route_length) This step's actions as an array."""
        if _shape_of(view) != self._shape:
            raise ValueError("Call policy.reset(env.view()) after each env.reset().")
        self.view = view
        distances, rules = self.tables(view), self._rules
        due = view.step >= self._next_call
        need = survey(
            self._plans, rules, self._turns, view.robots, view.upcoming, distances, view.step, due
        )
        if need:
            self._replan(view, distances, need)
        actions = np.zeros((len(view.agents), view.route_length), np.int64)
        ahead = self.moves_ahead(view)
        issue_permits(
            self._plans,
            rules,
            view.robots,
            view.action_masks,
            distances.roads,
            view.step,
            ahead,
            actions,
        )
        return actions

    def counters(self) -> dict[str, int]:
        """Planning calls and how they ended; robot-steps held by the traffic rule; its cycles."""
        if not self._shape:
            return {}
        tally = self._plans.tally[0]
        return {
            **self._counts,
            "held": int(tally["held"]),
            "held_cycles": int(tally["held_cycles"]),
        }

    def tables(self, view: View) -> Distances:
        return self._tables.of(view)

    def own_roads(self) -> Roads:
        """For a planner's own tables. They show the closures of the latest view."""
        return self._tables.roads

    def count(self, name: str, amount: int = 1) -> None:
        self._counts[name] += int(amount)

    def moves_ahead(self, view: View) -> int:
        if not self._rules.routes:
            return 1
        silence = self._plans.tally["silence"][0]
        fitted = next(moves for share, moves in _ROUTE_MOVES if silence >= share)
        return min(self.options.route_moves or fitted, view.route_length)

    def _choose_rules(self, view: View) -> Rules:
        options, traffic = self.options, self.options.traffic
        one_by_one = self.window == NO_WINDOW and self.avoids_moving_robots
        if traffic == "auto":
            joint = not one_by_one or view.task == "one_shot" or view.route_length > 1
            traffic = "graph" if joint else "reservations"
        if traffic == "reservations" and view.route_length > 1:
            raise ValueError(
                "traffic='reservations' gives one-step permits: it needs route_length=1."
            )
        return Rules(
            window=self.window,
            horizon=NO_WINDOW if self.searches_past_window else self.window,
            traffic=Traffic[traffic.upper()].value,
            routes=view.route_length > 1 and traffic == "graph",
            coordinated=self.coordinated,
            share_goals=self.shares_goals,
            piecemeal=one_by_one and traffic != "graph",
            trust_silent=options.silent_robots == "trust",
            replan_on_change=options.replan_on_change,
            recovery=options.recovery,
            one_shot=view.task == "one_shot",
            lease_steps=view.heartbeat_timeout_steps,
        )

    def _replan(self, view: View, distances: Distances, need: int) -> None:
        if need == Need.SOME and view.step >= self._retry_step:
            query = self._query(view, everyone=False)
            if (paths := self._call(query, distances)) is not None:
                return self._commit(view, query, paths, everyone=False)
            if not self.options.recovery:
                return self._back_off(view.step)
        if need == Need.SOME and not self.options.recovery:
            return None
        if need != Need.AT_ONCE and self._escapes.under_way(view, self._plans, distances):
            return None
        query = self._query(view, everyone=True)
        paths = self._plan_everyone(view, query, distances)
        if paths is None and need == Need.AT_ONCE:
            paths = query.starts[:, None]
        return None if paths is None else self._commit(view, query, paths, everyone=True)

    def _plan_everyone(self, view: View, query: Query, distances: Distances) -> Array | None:
        step, rolling = view.step, self.window != NO_WINDOW
        self._next_call = step + self.period
        if (paths := self._escapes.plan(view, self._plans, query, distances)) is not None:
            self.count("escapes")
            return paths
        if step >= self._retry_step:
            if (paths := self._call(query, distances)) is not None:
                self._failures = 0
                targets = self._plans.tracks["target"]
                if not rolling and (paths[:, -1] == targets[query.robots]).all():
                    self._next_call = _NEVER
                return paths
            if not rolling or self.options.fallback:
                self._back_off(step)
        if not self.options.fallback:
            self._next_call = max(step + 1, self._retry_step)
            return None
        self.count("fallbacks")
        return roll_out(
            self.crowd, query, distances, max(min(self.window, DEFAULT_WINDOW), self.period)
        )

    def _back_off(self, step: int) -> None:
        """A search that failed would soon fail again, at the full budget."""
        doublings = min(self._failures, 20)
        if self.window != NO_WINDOW:  # a window moves on, and often past the trouble
            doublings = min(self._failures - _WINDOW_PATIENCE, _WINDOW_DOUBLINGS)
        if doublings >= 0:
            self._retry_step = step + (DEFAULT_PERIOD << doublings)
        self._failures += 1

    def _call(self, query: Query, distances: Distances) -> Array | None:
        if not len(query.starts):
            return query.starts[:, None]
        paths = self.plan(query, distances)
        self._counts["calls"] += 1
        self._counts["unsolved"] += paths is None
        return paths

    def _query(self, view: View, everyone: bool) -> Query:
        tracks = self._plans.tracks
        planned = ~tracks["pinned"]
        if not everyone:
            planned &= tracks["target"] != tracks["planned_for"]
        (robots,) = planned.nonzero()
        robots = robots[tracks["rank"][robots].argsort(kind="stable")]
        starts = tracks["start"]
        # A dead robot's cells are barred already, and another robot may be standing on one.
        (others,) = (~planned & (view.lease == Lease.LIVE.value) & self.coordinated).nonzero()
        return Query(
            robots=robots,
            starts=starts[robots],
            goals=self._plans.goals[robots],
            waited=view.step - tracks["away_since"][robots],
            stalled=view.step - tracks["best_step"][robots],
            fixed=starts[others, None]
            if everyone
            else remaining_paths(self._plans, others, view.step),
            window=self._rules.horizon,
            budget=self.budget,
            key=self.random.bit_generator.random_raw() >> 1,
        )

    def _commit(self, view: View, query: Query, paths: Array, everyone: bool) -> None:
        self._plans = with_capacity(self._plans, paths.shape[1] + view.route_length + 1)
        commit(self._plans, query.robots, np.ascontiguousarray(paths), everyone, view.step)


def _shape_of(view: View) -> tuple[object, ...]:
    """All that the arrays made at a reset depend on."""
    return view.layout.plan, view.upcoming.shape, view.route_length, view.task
