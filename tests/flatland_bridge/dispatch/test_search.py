"""The search and the table, against slow references that share no code with them."""

import heapq
import itertools
from fractions import Fraction

import numpy as np
import pytest

from flatland_bridge.dispatch import table
from flatland_bridge.dispatch.locks import NO_LANE, new_locks, relock
from flatland_bridge.dispatch.prices import Prices, reward_tariffs
from flatland_bridge.dispatch.schedule import NO_PLAN, Schedule

HORIZON = 90


def schedule_of(view, brake, outlasts=(), shortest_lock=None):
    tariffs = reward_tariffs(view)
    tariffs["brake"], tariffs["forced_stop"], tariffs["due"] = brake, 2 * brake, 0
    return Schedule(view, Prices(tariffs, np.array(outlasts, float), 1.5), shortest_lock)


def cheapest(view, number, others, brake):
    """Dijkstra over single steps: the least arrival step plus the price of halts."""
    nodes, service = view.network.nodes, view.timetable.services[number]
    speed = Fraction(int(service.speed), int(service.cell_length))
    holder = {
        (nodes[visit.node].resource, step): owner
        for owner, path in enumerate(others)
        for visit in path
        for step in range(visit.enter, visit.leave)
    }
    steps = range(max(service.earliest_departure, 1) + 1, HORIZON)
    origin = nodes[service.origin].resource
    queue = [(t, t, service.origin, 0, True) for t in steps if (origin, t) not in holder]
    seen = set()
    while queue:
        cost, *state = heapq.heappop(queue)
        step, node, covered, moving = state
        if view.timetable.distances[service.target, node] == 0:
            return cost
        if tuple(state) in seen or step >= HORIZON:
            continue
        seen.add(tuple(state))
        here = nodes[node].resource
        halt = brake * moving * (2 if nodes[node].must_turn else 1)
        options = [(halt, node, covered, False)]
        if covered + speed < 1:
            options.append((0, node, covered + speed, True))
        else:
            ways = [ahead for ahead in view.network.moves[node] if ahead >= 0]
            options += [(0, ahead, covered + speed - 1, True) for ahead in ways]
        for price, ahead, *rest in options:
            there = nodes[ahead].resource
            swaps = holder.get((there, step), -1) == holder.get((here, step + 1), -2)
            if (there, step + 1) not in holder and not swaps:
                heapq.heappush(queue, (cost + 1 + price, step + 1, ahead, *rest))
    return None


def random_trains(train, row, random):
    ends = [((row, 1, "E"), (row, 12)), ((row, 12, "W"), (row, 1)), ((row, 3, "W"), (row, 11))]
    speeds = ["1", "4/5", "3/5", "1/2"]
    return [
        train(*ends[random.integers(3)], speed=random.choice(speeds), departs=random.integers(8))
        for _ in range(5)
    ]


@pytest.mark.parametrize("brake", [0, 3, 250])
@pytest.mark.parametrize("name", ["siding", "fork"])
@pytest.mark.parametrize("seed", range(3))
def test_each_path_is_the_cheapest_there_is(railway, train, name, brake, seed):
    view = railway(name, random_trains(train, 1, np.random.default_rng(seed))).view()
    schedule, paths = schedule_of(view, brake), []
    for number in range(5):
        path = schedule.search(number, deadline=HORIZON)
        price = schedule.replace(number, path)[1] if len(path) else None
        assert price == cheapest(view, number, paths, brake)
        paths.append(path)


def test_a_search_gives_up_at_its_budget_its_bound_and_its_deadline(railway, train):
    schedule = schedule_of(railway("line", [train((0, 1, "E"), (0, 14))]).view(), 250)
    assert len(schedule.search(0, budget=20, bound=15.5, deadline=15)) == 14
    for limit in ({"budget": 5}, {"bound": 15}, {"deadline": 14}):
        assert len(schedule.search(0, **limit)) == 0


def test_prices_add_up_the_same_in_any_order(railway, train):
    view = railway("siding", random_trains(train, 1, np.random.default_rng(0))).view()
    schedule = schedule_of(view, 50, outlasts=np.linspace(0.01, 0, 30))
    for number in range(5):
        schedule.replace(number, schedule.search(number, span=8))
    paths = [schedule.path(number) for number in range(5)]
    totals = []
    for order in itertools.islice(itertools.permutations(range(5)), 0, None, 17):
        totals.append(sum(schedule.replace(number, NO_PLAN)[0] for number in order))
        totals.append(sum(schedule.replace(number, paths[number])[1] for number in order))
    assert totals == pytest.approx([totals[0]] * len(totals))
    assert totals[0] > sum(path["enter"][-1] for path in paths) + 1


def test_gaps_are_exactly_the_free_steps_however_stays_overlap():
    random, rows, held = np.random.default_rng(0), table.new_table(1, 64), {}
    for number in range(300):
        if len(held) > random.integers(12):
            gone = int(random.choice(list(held)))
            table.remove(rows, 0, table.slot_of(rows, 0, gone, held.pop(gone).start))
        else:
            start = int(random.integers(80))
            held[number] = range(start, start + int(random.integers(1, 20)))
            table.add(rows, 0, start, held[number].stop, number)
        for step in range(0, 100, 3):
            slot = table.slot_after(rows, 0, step)
            free = table.gap_start(rows, 0, slot) <= step < table.gap_end(rows, 0, slot)
            assert free == all(step not in stay for stay in held.values())


def test_a_swap_is_seen_behind_a_stale_claim():
    rows = table.new_table(1, 4)
    table.add(rows, 0, 10, 40, train=0).onward = 7
    table.add(rows, 0, 20, 21, train=1).onward = 8
    assert table.leaves_for(rows, 0, slot=2, time=40, onward=7)
    assert not table.leaves_for(rows, 0, slot=2, time=40, onward=8)


def test_only_long_corridors_get_lanes(railway, train):
    network = railway("corridor", [train((1, 2, "E"), (1, 31))]).view().network
    locks = new_locks(network, 20, room=4)
    assert locks.length.tolist() == [24, 24]
    east, west = locks.lane[network.node_at[1, 5:29, 1]], locks.lane[network.node_at[1, 5:29, 3]]
    assert {*east}.isdisjoint(west)
    assert np.sum(locks.lane != NO_LANE) == 48
    assert len(new_locks(network, 25, room=4).length) == 0


@pytest.mark.parametrize(("shortest_lock", "waits"), [(20, True), (None, False)])
def test_a_lock_keeps_out_opposing_trains_only(railway, train, shortest_lock, waits):
    # The first train ends in the corridor, so its cells alone would let the second come in.
    trains = [train((1, 2, "E"), (1, 14)), train((1, 31, "W"), (1, 2)), train((1, 3, "E"), (1, 14))]
    schedule = schedule_of(railway("corridor", trains).view(), 250, shortest_lock=shortest_lock)
    schedule.replace(0, schedule.search(0))
    relock(schedule.locks, schedule.plans, 0)
    assert (schedule.search(1)["enter"][0] > 2) == waits
    assert schedule.search(2)["enter"][0] == 2
