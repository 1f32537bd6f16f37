import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import baselines
import warehouse_env
from tests.support import EVERY_FAULT, LEFT, RIGHT, drive, run, started, step
from warehouse_env import Job
from warehouse_env.simulation.coordinator.assignment import Market, match

LINE = {"map": "P..D\n#RR#", "robots": 1, "order_rate": 0, "start_cells": [[0, 1]]}
ORDER = {"step": 0, "order": [[0, 0], [0, 3]]}


def walks(view):
    return view.distances(view.cells, view.goal)[view.jobs == Job.PICKUP].sum()


def test_an_order_from_arrival_to_delivery():
    env = started(**LINE, events=[ORDER], goals_revealed=2)
    assert env.view().goals.tolist() == [[0, 3]]
    log = []
    for action in [LEFT] + [RIGHT] * 7:
        _, rewards, _, _, infos = step(env, action)
        view, may_move = env.view(), infos["robot_0"]["action_mask"][1:].any()
        log.append(
            (view.cells[0], view.service_left[0], view.loaded[0], may_move, rewards["robot_0"])
        )
    assert log == [
        *[(0, 2, 0, 0, 0), (0, 1, 0, 0, 0), (0, 0, 1, 1, 0), (1, 0, 1, 1, 0), (2, 0, 1, 1, 0)],
        *[(3, 2, 1, 0, 0), (3, 1, 1, 0, 0), (3, 0, 0, 1, 1)],
    ]
    metrics = env.metrics()
    assert (metrics["delivered"], metrics["safety_stops"], metrics["invalid_moves"]) == (1, 0, 2)
    assert (metrics["pickup_wait_mean"], metrics["order_wait_p95"]) == (3, 8)
    assert (env.view().jobs[0], env.view().goal[0]) == (Job.IDLE, 5)


def test_orders_arrive_as_a_poisson_process():
    env, counts = started(order_rate=3, allocator=None, observation="compact"), []
    while env.agents:
        step(env)
    orders = env.view().orders
    counts = np.bincount(orders["created"])[1:]
    assert (counts.mean(), counts.var()) == pytest.approx((3, 3), rel=0.06)
    pairs = np.unique(orders[["pickup", "dropoff"]], return_counts=True)[1]
    assert pairs == pytest.approx([len(orders) / 16] * 16, rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_the_solver_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        robots, kinds, orders = rng.integers(1, 14, 3)
        cost = rng.integers(-3, 9, (robots, kinds)) if seed % 2 else rng.random((robots, kinds))
        cost = np.where(rng.random(cost.shape) < 0.3 * (seed > 1), np.inf, cost)
        market = Market(cost, rng.integers(0, kinds, orders), np.empty(robots, np.int64))
        match(market, 0)
        full = cost[:, market.kind_of]
        best = full[linear_sum_assignment(np.minimum(full, 1e6))]
        (matched,) = np.nonzero(market.order_of >= 0)
        assert len(set(market.order_of[matched])) == len(matched) == np.isfinite(best).sum()
        assert full[matched, market.order_of[matched]].sum() == pytest.approx(
            best[best < np.inf].sum()
        )


@pytest.mark.parametrize("seed", range(5))
def test_hungarian_is_optimal_over_the_whole_backlog(seed):
    settings = {"order_rate": 30, "robots": 8, "start_cells": [[4, 4 * c] for c in range(9)]}
    ours, by_hand = started(seed, **settings), started(seed, allocator=None, **settings)
    step(ours), step(by_hand)
    view = by_hand.view()
    cost = view.distances(view.cells[:, None], view.orders["pickup"])
    assert walks(ours.view()) == cost[linear_sum_assignment(cost)].sum()


def test_two_orders():
    assert walks(started(scenario="two_orders", allocator="nearest").view()) == 9
    assert walks(started(scenario="two_orders", allocator="hungarian").view()) == 5


def first_served(**settings):
    env, served = warehouse_env.parallel_env("backlog", **settings), []
    for _ in drive(env, baselines.make("pibt")):
        served += [order for order in env.view().order if order >= 0 and order not in served]
    return served


def test_backlog_and_the_starvation_guard():
    assert first_served(allocator="nearest") == [0, 1, 2, 3]
    assert first_served(allocator="hungarian") == [1, 2, 3, 0]
    assert first_served(allocator="hungarian", starvation_steps=5) == [1, 0, 2, 3]


def test_cost_aware_minimises_its_formula():
    settings = {"robots": 30, "order_rate": 0.15, "congestion_weight": 2, "max_cycles": 500}
    env, unlike_walks = warehouse_env.parallel_env(allocator="cost_aware", **settings), 0
    held = set()
    for _ in drive(env, baselines.make("pibt")):
        view = env.view()
        fresh = np.array([order >= 0 and order not in held for order in view.order])
        robots = np.flatnonzero(fresh | (view.jobs == Job.IDLE))
        orders = view.orders[~np.isin(view.orders["number"], list(held))]
        held |= set(view.order[fresh])
        ends = view.positions[robots, None], view.layout.positions(orders["pickup"])
        low, high = np.minimum(*ends)[:, :, None], np.maximum(*ends)[:, :, None]
        others = ((low <= view.positions) & (view.positions <= high)).all(axis=3).sum(axis=2) - 1
        bound = (view.goal[(view.jobs == Job.PICKUP) & ~fresh, None] == orders["pickup"]).sum(
            axis=0
        )
        walk = view.distances(view.cells[robots, None], orders["pickup"])
        cost = walk + 2 * (others + view.service_steps * bound)
        chosen = view.order[robots, None] == orders["number"]
        assert cost[chosen].sum() == cost[linear_sum_assignment(cost)].sum()
        unlike_walks += walk[chosen].sum() > walk[linear_sum_assignment(walk)].sum()
    assert unlike_walks > 0


def test_the_walk_as_a_users_cost_is_hungarian():
    def cost(view, robots, orders):
        return view.distances(view.cells[robots, None], orders["pickup"])

    settings = {"max_cycles": 500, "order_rate": 0.3, "starvation_steps": 100}
    theirs, ours = run("pibt", allocator=cost, **settings), run("pibt", **settings)
    assert theirs["delivered"] == pytest.approx(ours["delivered"], rel=0.1)
    far = started(scenario="two_orders", allocator=lambda *given: -cost(*given))
    assert walks(far.view()) == 9
    with pytest.raises(ValueError, match="2 x 2 array"):
        started(scenario="two_orders", allocator=lambda *_: [1, 2])


def test_assigning_by_hand():
    env = started(scenario="two_orders", allocator=None)
    for pairs, message in [
        ([(0, 0), (1, 0)], "Order 0 is not pending"),
        ([(0, 0), (0, 1)], "Robot 0 is not free"),
        ([(-1, 0)], "Robot -1 is not free"),
        ([("robot_9", 0)], "a robot and an order"),
        ([(0.5, 0)], "a robot and an order"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.assign(pairs)
    assert env.view().free_robots.tolist() == [0, 1]
    env.assign([("robot_1", 0)])
    assert env.view().orders["robot"].tolist() == [1, -1]
    assert env.view().goal[1] == 2
    with pytest.raises(ValueError, match="allocator=None"):
        started().assign([])


@pytest.mark.parametrize("allocator", ["nearest", "hungarian", "cost_aware"])
def test_no_order_is_ever_lost_or_counted_twice(allocator):
    faults = EVERY_FAULT | {"heartbeat_timeout_steps": 1, "message_loss": 0.3, "fault_rate": 0.001}
    floor = "warehouse(block_rows=3, block_columns=3, block_width=6)"
    env = warehouse_env.parallel_env(
        map=floor, robots=12, order_rate=0.25, allocator=allocator, observation="compact", **faults
    )
    closed, was_open, paid = set(), set(), 0
    for rewards in drive(env, baselines.make("pibt")):
        view, metrics = env.view(), env.metrics()
        now_open = set(view.orders["number"].tolist())
        closed |= was_open - now_open
        was_open, paid = now_open, paid + sum(rewards.values())
        assert now_open | closed == set(range(metrics["orders"]))
        assert not now_open & closed
        assert len(closed) <= metrics["delivered"] == paid
        held = view.order[view.order >= 0].tolist()
        assert len(set(held)) == len(held)
        assert set(held) <= now_open
    assert metrics["delivered"] + metrics["orders_open"] == metrics["orders"] > 800
    assert min(metrics["delivered"], metrics["false_deaths"]) > 50


def test_an_order_delivered_twice_counts_once():
    """Some robots deliver, go unheard and die, so their orders go out again."""
    settings = {"map": "P...D\n.....\nRRRRR", "robots": 4, "order_rate": 0.02, "service_steps": 0}
    faults = {"message_loss": 0.4, "fault_rate": 0.01, "rescue_steps": 0, "repair_steps": 150}
    metrics = run("pibt", max_cycles=40_000, **settings, **faults)
    assert metrics["duplicate_deliveries"] > 0
    assert metrics["delivered"] + metrics["orders_open"] == metrics["orders"]


def test_rates_leave_out_the_warm_up():
    early, late = (run("pibt", max_cycles=steps) for steps in (200, 500))
    rated = run("pibt", max_cycles=500, warmup_steps=200)
    assert rated["delivered"] == late["delivered"]
    assert rated["orders_per_hour"] == (late["delivered"] - early["delivered"]) * 12


@pytest.mark.parametrize(
    ("cost", "cause"), [(np.nan, "NaN"), (-np.inf, "a cost of -inf"), (1e308, "a cost of 1e.308")]
)
def test_a_cost_that_the_solver_cannot_add_up_is_refused(cost, cause):
    def allocator(view, robots, orders):
        return np.full((len(robots), len(orders)), cost)

    with pytest.raises(ValueError, match=f"it gave {cause}"):
        step(started(allocator=allocator, order_rate=20))


@pytest.mark.parametrize("rate", [0.05, 0.6])
def test_waits_count_open_orders_at_their_age(rate):
    env = warehouse_env.parallel_env(order_rate=rate, max_cycles=500)
    created, picked, delivered, held = {}, {}, {}, set()
    for _ in drive(env, baselines.make("pibt")):
        view = env.view()
        created |= dict(view.orders[["number", "created"]].tolist())
        for number in view.order[view.loaded].tolist():
            picked.setdefault(number, view.step)
        held, before = set(view.orders["number"].tolist()), held
        delivered |= dict.fromkeys(before - held, view.step)
    to_pickup, waits = (
        [ends.get(n, 500) - at for n, at in created.items()] for ends in (picked, delivered)
    )
    metrics = env.metrics()
    assert 0 < metrics["orders_open"] == len(created) - len(delivered)
    assert metrics["pickup_wait_mean"] == pytest.approx(np.mean(to_pickup))
    assert metrics["order_wait_mean"] == pytest.approx(np.mean(waits))
    assert metrics["order_wait_p95"] == np.percentile(waits, 95, method="inverted_cdf")
    assert metrics["order_wait_max"] == max(waits)
