"""The dispatcher that won the ECML 2026 Flatland challenge, rebuilt from its write-up."""

import time

import numpy as np

from flatland_bridge.dispatch.locks import relock
from flatland_bridge.dispatch.options import SippOptions
from flatland_bridge.dispatch.plans import TrainPlans
from flatland_bridge.dispatch.prices import Prices, reward_tariffs
from flatland_bridge.dispatch.schedule import NO_PLAN, Schedule
from flatland_bridge.dispatch.table import FOREVER, IntervalTable, slot_after
from flatland_bridge.engine.network import Network
from flatland_bridge.engine.view import RailAction, RailView, facing
from warehouse_env.support.jit import Array, kernel

_RETRY_STEPS = 4  # between searches for a train that found no path
_MUST_SERVE = 10_000.0  # a price for skipping a stop that outweighs any halt or detour
_GOVERNED_SHARE = 8  # once over its limit, the governor leaves one part in this many of each budget


class PrioritizedDispatcher:
    """Plans trains one by one, least slack first, and searches again for any that falls behind."""

    def __init__(self, view: RailView, options: SippOptions) -> None:
        self._options, self._max_steps = options, view.max_steps
        tariffs = reward_tariffs(view)
        tariffs["due"], tariffs["haste"] = FOREVER, 1.0  # every step of delay counts
        tariffs["skipped_stop"] = _MUST_SERVE
        if not options.serve_stops:
            tariffs["end_stop"] = 0
        locked = options.lock_length if options.locks else None
        self.schedule = Schedule(view, Prices(tariffs, np.zeros(0), 1.0), locked)
        chosen = options.any_departure
        self._any_departure = not view.hazards if chosen is None else chosen
        trains = len(tariffs)
        self._search_at = np.zeros(trains, np.int64)  # FOREVER while a train's plan is good
        self._dead = np.zeros(trains, bool)
        self._seconds = 0.0
        self.counts = {"failed_searches": 0, "owner_holds": 0, "dead_trains": 0}

    def act(self, view: RailView) -> Array:
        began, schedule = time.perf_counter(), self.schedule
        schedule.follow(view)
        self._search_at[schedule.plans.behind] = view.step
        self._bury_dead_pairs(view)
        self._replan(everyone=schedule.searches == 0)
        actions = schedule.actions()
        self._check_owners(actions)
        self._seconds += time.perf_counter() - began
        return actions

    def counters(self) -> dict[str, int]:
        return self.schedule.effort() | self.counts

    def _replan(self, everyone: bool) -> None:
        schedule, options, starts = self.schedule, self._options, self.schedule.starts
        tired = schedule.expansions > options.total_expansions or (
            options.time_limit is not None and self._seconds > options.time_limit
        )
        budget = options.step_expansions // (_GOVERNED_SHARE if tired else 1)
        stop_at = schedule.expansions + (FOREVER if everyone else budget)
        tried = starts["done"] | self._dead
        slack = (
            schedule.timetable.services["latest_arrival"] - starts["ready"] - schedule.outlook()[0]
        )
        while schedule.expansions < stop_at:
            waiting = np.flatnonzero((self._search_at <= schedule.step) & ~tried)
            if not len(waiting):
                return
            # Trains on the map come first: one off it can wait for nothing.
            train = int(waiting[np.lexsort((slack[waiting], ~starts["on_map"][waiting]))[0]])
            tried[train] = True
            self._plan(train, budget)

    def _plan(self, train: int, budget: int) -> None:
        schedule, options = self.schedule, self._options
        on_map = schedule.starts["on_map"][train]
        schedule.replace(train, NO_PLAN)
        path = schedule.search(
            train,
            budget=budget,
            deadline=FOREVER // 2 if on_map else self._max_steps,
            greed=1e-3,
            overstay=options.overstay,
            any_departure=self._any_departure,
        )
        self._search_at[train] = FOREVER
        if not len(path):
            self.counts["failed_searches"] += 1
            self._search_at[train] = schedule.step + _RETRY_STEPS
            path = schedule.stub(train) if on_map else NO_PLAN
        if on_map and options.overstay:
            self._search_at[schedule.in_the_way(path[:1])] = schedule.step
        self._adopt(train, path)

    def _adopt(self, train: int, path: Array) -> None:
        self.schedule.replace(train, path)
        relock(self.schedule.locks, self.schedule.plans, train)

    def _bury_dead_pairs(self, view: RailView) -> None:
        """Two trains, each with the other's cell as its only way on, will never move again."""
        for train in facing(view):
            if not self._dead[train]:
                self._dead[train] = True
                self.counts["dead_trains"] += 1
                self._adopt(train, NO_PLAN)
                stub = self.schedule.stub(train)
                self._search_at[self.schedule.in_the_way(stub)] = view.step
                self._adopt(train, stub)

    def _check_owners(self, actions: Array) -> None:
        """Hold a train that is about to enter a slot which an oncoming train has claimed."""
        schedule, starts, plans = self.schedule, self.schedule.starts, self.schedule.plans
        moving = (actions != RailAction.NOTHING) & (actions != RailAction.STOP)
        held = _contested(
            schedule.network,
            schedule.table,
            plans,
            np.flatnonzero(moving & starts["on_map"] & (starts["ready"] == schedule.step + 1)),
        )
        actions[held] = RailAction.STOP
        self.counts["owner_holds"] += int(held.sum())


@kernel
def _contested(network: Network, table: IntervalTable, plans: TrainPlans, entering: Array) -> Array:
    held = np.zeros(len(plans.first), np.bool_)
    for train in entering:
        start = plans.starts[train]
        here = network.nodes[start.node].resource
        ahead = network.nodes[plans.visits[train, plans.first[train] + 1].node].resource
        for slot in range(slot_after(table, ahead, start.ready)):
            stay = table.stays[ahead, slot]
            held[train] |= stay.train != train and stay.end > start.ready and stay.onward == here
    return held
