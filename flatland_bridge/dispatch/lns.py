"""A dispatcher whose schedule is free of conflicts at every step, and improves while it runs."""

import numpy as np

from flatland_bridge.dispatch.expectation import expected_prices
from flatland_bridge.dispatch.neighbourhoods import neighbourhood
from flatland_bridge.dispatch.options import SippLnsOptions
from flatland_bridge.dispatch.retime import retimed
from flatland_bridge.dispatch.schedule import MOST_LABELS, NO_PLAN, Schedule
from flatland_bridge.dispatch.table import FOREVER
from flatland_bridge.engine.view import RailView
from warehouse_env.support.jit import Array

# Effort, in expansions for each train. A small fleet gets as much as one of _SMALL_FLEET.
_FIRST_EFFORT = 25_000
_STEP_EFFORT = 200
_ONLY_EFFORT = 75_000
_SMALL_FLEET = 50
_CROWDED_FLEET = 250  # in its place, once some train's plan ends after the episode does
_SAVED_STEPS = 20  # effort is saved up, or owed, for at most this many steps
_SEARCH_OVERHEAD = 400  # what setting a search up and booking its result is charged as

_SEARCH_BUDGET = 30_000  # expansions; a train with no plan at all gets a second, larger try
_SPAN = 32  # steps of departure time that are priced as one
_LEAST_GREED = 0.02  # see `search.QUERY`
_GREED = 0.6  # the share of a train's last regret that the search expects to meet again
_DESPERATE_GREED = 2.0
_SLOP = 2.0  # how far the search's estimate may be above the exact price

_WORTHWHILE = 1.0  # the least gain that counts as an improvement
_PATIENCE = 30  # failed neighbourhoods after which a train is left alone
_SOON = 100  # a train that departs in this many steps gets half the attention
_OVERTIME = 200  # plans may end this long after the episode, so that they can be improved into it
_RETRY_STEPS = 30


class LnsDispatcher:
    """Each step: absorb delays, find a path for each train without one, then improve.

    Every train on the map has a plan to its target at all times, and no two plans conflict.
    """

    def __init__(self, view: RailView, options: SippLnsOptions, seed: int) -> None:
        self.schedule = Schedule(view, expected_prices(view, options.caution))
        self.counts = {"retimings": 0, "neighbourhoods": 0, "improvements": 0}
        self._max_steps = view.max_steps
        self._random = np.random.default_rng(seed)
        self._risky = len(self.schedule.prices.outlasts) > 0

        trains = len(view.agents)
        # Without malfunctions the first schedule holds, so all effort goes into it.
        self._first_effort = options.effort * (_FIRST_EFFORT if view.hazards else _ONLY_EFFORT)
        self._step_effort = options.effort * _STEP_EFFORT if view.hazards else 0.0
        self._fleet = max(trains, _SMALL_FLEET)
        self._allowance = self._fleet * self._first_effort
        self._regret = np.zeros(trains)  # a plan's price above that on empty track
        self._failures = np.zeros(trains, np.int64)
        self._retry_at = np.zeros(trains, np.int64)

    def act(self, view: RailView) -> Array:
        schedule = self.schedule
        schedule.follow(view)
        self._on_map = schedule.starts["on_map"]
        self._running, self._least = schedule.outlook()
        self._check_obeyed(view)
        if schedule.plans.behind.any():
            self._absorb_delays()
        self._admit()

        if self._fleet < _CROWDED_FLEET and self._is_overdue():
            self._allowance += (_CROWDED_FLEET - self._fleet) * self._first_effort
            self._fleet = _CROWDED_FLEET
        self._allowance += (income := self._fleet * self._step_effort)
        while self._spent() < self._allowance and self._improve():
            pass
        if view.step == 0 and not view.hazards:
            self._spare_brakes()
        leeway = _SAVED_STEPS * income
        self._allowance = self._spent() + min(max(self._allowance - self._spent(), -leeway), leeway)
        self._cancel_hopeless()
        return schedule.actions()

    def counters(self) -> dict[str, int]:
        return self.schedule.effort() | self.counts

    def _is_overdue(self) -> bool:
        plans, (planned,) = self.schedule.plans, self.schedule.planned().nonzero()
        return bool(
            (plans.visits["enter"][planned, plans.end[planned] - 1] > self._max_steps).any()
        )

    def _spent(self) -> int:
        return self.schedule.expansions + _SEARCH_OVERHEAD * self.schedule.searches

    def _check_obeyed(self, view: RailView) -> None:
        """A train may be late. One that is early or elsewhere voids the order of trains."""
        schedule, plans = self.schedule, self.schedule.plans
        planned_entry = plans.visits["enter"][np.arange(len(plans.first)), plans.first]
        as_planned = schedule.planned() & (planned_entry == schedule.starts["entered"])
        astray = np.flatnonzero(self._on_map & ~as_planned)
        if len(astray):
            raise ValueError(
                f"{view.agents[astray[0]]} is not where sipp_lns sent it. This policy must drive "
                "every train from the first step; sipp can take over at any time."
            )

    def _spare_brakes(self) -> None:
        """Replan each train that halts until none of them has a cheaper way on its own."""
        gain = np.inf
        while gain > _WORTHWHILE:
            paths = enumerate(map(self.schedule.path, range(len(self._regret))))
            halting = [train for train, path in paths if (path["leave"] > path["ready"]).any()]
            gain = max((self._replan([train], MOST_LABELS) for train in halting), default=0.0)

    def _absorb_delays(self) -> None:
        """Keep the order of trains everywhere, then let each delayed one look for a better way."""
        self.counts["retimings"] += 1
        paths = retimed(self.schedule)
        self._put_back(paths)
        self._failures[list(paths)] = 0
        for train, path in paths.items():
            if len(path):
                self._replan([train])

    def _admit(self) -> None:
        """Plan the trains off the map that have no plan and could still arrive."""
        schedule = self.schedule
        starts = schedule.starts
        hopeful = ~starts["done"] & (starts["ready"] + self._running <= self._max_steps)
        waiting = np.flatnonzero(hopeful & ~schedule.planned() & (self._retry_at <= schedule.step))
        if not len(waiting):
            return
        # Long runs go first, as they are the hardest to fit in; then the early and the urgent.
        last_departure = schedule.timetable.services["latest_arrival"] - self._running
        rank = (starts["ready"] + last_departure) / 2 - self._running
        for train in waiting[np.argsort(rank[waiting], kind="stable")].tolist():
            path = self._search(train, _SEARCH_BUDGET)
            if not len(path):
                path = self._search(train, MOST_LABELS, greed=_DESPERATE_GREED)
            if len(path):
                self._adopt(train, path)
            else:
                self._retry_at[train] = schedule.step + _RETRY_STEPS

    def _cancel_hopeless(self) -> None:
        """A train is launched only to arrive, never to dodge the price of cancelling it."""
        schedule, plans = self.schedule, self.schedule.plans
        leaving = ~self._on_map & (plans.visits["enter"][:, 0] <= schedule.step + 1)
        for train in np.flatnonzero(leaving & schedule.planned()).tolist():
            if schedule.path(train)["enter"][-1] > self._max_steps:
                schedule.replace(train, NO_PLAN)
                self._retry_at[train] = schedule.step + _RETRY_STEPS

    def _improve(self) -> bool:
        """Replan one neighbourhood, around a train drawn by regret. False if none is worth it."""
        schedule = self.schedule
        worth_it = schedule.planned() & (self._failures < _PATIENCE)
        weights = worth_it * np.maximum(self._regret - _SLOP, 0) / (1 + self._failures)
        if self._risky:  # distant plans will be overturned anyway
            departs = schedule.plans.visits["enter"][:, 0]
            weights /= 1 + np.maximum(departs - schedule.step, 0) / _SOON
        totals = weights.cumsum()
        if totals[-1] <= 0:
            return False
        centre = int(np.searchsorted(totals, self._random.random() * totals[-1], side="right"))
        group = neighbourhood(schedule, centre, self._random)
        self.counts["neighbourhoods"] += 1
        if self._replan(group) > _WORTHWHILE:
            self.counts["improvements"] += 1
            self._failures[group] = 0
        else:
            self._failures[centre] += 1
        return True

    def _replan(self, group: list[int], budget: int = _SEARCH_BUDGET) -> float:
        """Plan these trains anew, in order, unless that costs more. Returns the gain."""
        schedule = self.schedule
        before = {train: schedule.path(train) for train in group}
        gain = 0.0
        for train in group:
            # Until its turn comes, a train on the map holds its cell for as long as it must.
            holds = self._on_map[train] and train != group[0]
            stub = schedule.stub(train, schedule.starts[train]["ready"]) if holds else NO_PLAN
            old, new = schedule.replace(train, stub)
            self._regret[train] = old - self._least[train]
            gain += old - new

        still_to_pay = self._least[group].sum()
        for train in group:
            still_to_pay -= self._least[train]
            if self._on_map[train] and train != group[0]:
                gain += schedule.replace(train, NO_PLAN)[0]
            path = self._search(train, budget, bound=gain - still_to_pay + _SLOP)
            if not len(path):
                break
            gain -= self._adopt(train, path)
        else:
            if gain > -1e-6:
                return gain
        self._put_back(before)
        return 0.0

    def _put_back(self, paths: dict[int, Array]) -> None:
        for train in paths:
            self.schedule.replace(train, NO_PLAN)
        for train, path in paths.items():
            if len(path):
                self._adopt(train, path)

    def _adopt(self, train: int, path: Array) -> float:
        _, price = self.schedule.replace(train, path)
        self._regret[train] = price - self._least[train]
        return price

    def _search(
        self, train: int, budget: int, bound: float = np.inf, greed: float = _LEAST_GREED
    ) -> Array:
        span = FOREVER
        if self._risky:
            # Risk is met all along the way, and an estimate blind to it would try every route.
            regret = max(0.0, min(self._regret[train], bound - self._least[train]))
            greed += _GREED * regret / (self._running[train] + _SPAN)
            span = _SPAN
        return self.schedule.search(
            train,
            budget=budget,
            deadline=FOREVER // 2 if self._on_map[train] else self._max_steps + _OVERTIME,
            bound=bound,
            greed=greed,
            span=span,
        )
