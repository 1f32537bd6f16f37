"""The plans of a whole fleet, with the operations that both dispatchers are built from."""

import numpy as np

from flatland_bridge.dispatch.locks import new_locks
from flatland_bridge.dispatch.plans import (
    VISIT,
    TrainPlans,
    drive,
    follow,
    new_plans,
    release,
    reserve,
)
from flatland_bridge.dispatch.prices import Prices, arrival_price, plan_price
from flatland_bridge.dispatch.search import find_path, new_workspace
from flatland_bridge.dispatch.table import FOREVER, IntervalTable, gap_start, new_table, slot_after
from flatland_bridge.engine.network import UNREACHABLE, Network
from flatland_bridge.engine.view import RailView, Timetable, steps_to_cover
from warehouse_env.support.jit import Array, kernel

NO_PLAN = np.zeros(0, VISIT)
MOST_LABELS = 400_000


class Schedule:
    def __init__(self, view: RailView, prices: Prices, shortest_lock: int | None = None) -> None:
        self.network, self.timetable, self.prices = view.network, view.timetable, prices
        self.step = view.step
        self.searches = self.expansions = 0

        services, distances = view.timetable.services, view.timetable.distances
        trains = len(services)
        farthest = int(distances.max(initial=0, where=distances < UNREACHABLE))
        calls = int((services["end_stop"] - services["first_stop"]).max())
        longest = (calls + 3) * (farthest + 1)
        # Each train may pass a resource twice on average, and the last third is kept for stubs.
        room = 3 * trains + 8
        self.table = new_table(view.network.resources, room)
        self.locks = new_locks(view.network, shortest_lock, room)
        self.plans = new_plans(trains, longest)
        self.starts = self.plans.starts
        self._work = new_workspace(view.network, view.timetable, MOST_LABELS, longest)
        self.follow(view)

    def follow(self, view: RailView) -> None:
        """Catch up with the real trains."""
        if view.timetable is not self.timetable or view.step < self.step:
            raise ValueError("This view is of another episode: call the policy's reset() first.")
        self.step = view.step
        follow(
            self.network,
            self.timetable,
            self.table,
            self.plans,
            view.trains,
            view.served,
            view.step,
        )

    def actions(self) -> Array:
        actions = np.empty(len(self.starts), np.int64)
        drive(self.network, self.plans, self.step, actions)
        return actions

    def path(self, train: int) -> Array:
        return self.plans.visits[train, self.plans.first[train] : self.plans.end[train]].copy()

    def stub(self, train: int, until: int = FOREVER) -> Array:
        """A path that only holds the train's cell."""
        start = self.starts[train]
        return np.array([(start["node"], start["entered"], start["ready"], until)], VISIT)

    def replace(self, train: int, path: Array) -> tuple[float, float]:
        """Give a train another path, or NO_PLAN. Returns the old price and the new."""
        return _replace(
            self.network, self.timetable, self.table, self.plans, self.prices, train, path
        )

    def search(
        self,
        train: int,
        *,
        budget: int = MOST_LABELS,
        deadline: int = FOREVER // 2,
        bound: float = np.inf,
        greed: float = 0.0,
        span: int = FOREVER,
        overstay: bool = False,
        any_departure: bool = True,
    ) -> Array:
        """The best path for a train that has none, or NO_PLAN. `search.QUERY` has the keywords."""
        work, budget = self._work, min(budget, MOST_LABELS)
        work.query[0] = (train, deadline, bound, greed, span, overstay, any_departure, budget, 0)
        length = find_path(
            self.network, self.timetable, self.table, self.locks, self.prices, self.starts, work
        )
        self.searches += 1
        self.expansions += int(work.query[0]["labels"])
        path = work.path[:length].copy()
        return path if _fits(self.network, self.table, path, len(self.starts)) else NO_PLAN

    def in_the_way(self, path: Array, near: int = 0) -> Array:
        """The trains with stays that overlap a path, or come within `near` steps of it."""
        return np.flatnonzero(_overlaps(self.network, self.table, path, near, len(self.starts)))

    def effort(self) -> dict[str, int]:
        return {"searches": self.searches, "expansions": self.expansions}

    def planned(self) -> Array:
        return np.asarray(self.plans.first < self.plans.end)

    def outlook(self) -> tuple[Array, Array]:
        """On empty track: the steps that each train has still to run, and its lowest price."""
        return _outlook(self.timetable, self.starts, self.prices.tariffs)


@kernel
def _outlook(timetable: Timetable, starts: Array, tariffs: Array) -> tuple[Array, Array]:
    running, least = np.zeros(len(starts), np.int64), np.zeros(len(starts))
    for train in range(len(starts)):
        start, service, tariff = starts[train], timetable.services[train], tariffs[train]
        cells = timetable.distances[service.target, start.node]
        running[train] = steps_to_cover(service, cells, start.progress)
        if start.on_map:  # it is out of its present cell when it is ready
            running[train] -= steps_to_cover(service, 1, start.progress)
        least[train] = (
            arrival_price(tariff, start.ready + running[train])
            + tariff.running * running[train]
            + min(tariff.brake, tariff.skipped_stop) * max(0, tariff.end_stop - start.next_stop)
        )
    return running, least


@kernel
def _replace(
    network: Network,
    timetable: Timetable,
    table: IntervalTable,
    plans: TrainPlans,
    prices: Prices,
    train: int,
    path: Array,
) -> tuple[float, float]:
    release(network, table, plans, train, plans.end[train])
    old = plan_price(network, timetable, table, plans, prices, train)
    plans.first[train], plans.end[train] = 0, len(path)
    for index in range(len(path)):
        plans.visits[train, index] = path[index]
    new = plan_price(network, timetable, table, plans, prices, train)
    reserve(network, table, plans, train)
    return old, new


@kernel
def _fits(network: Network, table: IntervalTable, path: Array, kept_for_stubs: int) -> bool:
    """Whether the table has room, even for a path that runs round a loop again and again."""
    fits = True
    for visit in path:
        resource = network.nodes[visit.node].resource
        table.counts[resource] += 1
        fits &= table.counts[resource] <= table.stays.shape[1] - kept_for_stubs
    for visit in path:
        table.counts[network.nodes[visit.node].resource] -= 1
    return fits


@kernel
def _overlaps(network: Network, table: IntervalTable, path: Array, near: int, trains: int) -> Array:
    found = np.zeros(trains, np.bool_)
    for visit in path:
        resource = network.nodes[visit.node].resource
        slot = slot_after(table, resource, visit.leave + near - 1)
        while slot > 0 and gap_start(table, resource, slot) > visit.enter - near:
            slot -= 1
            if table.stays[resource, slot].end > visit.enter - near:
                found[table.stays[resource, slot].train] = True
    return found
