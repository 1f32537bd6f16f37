"""Sizes that are refused before they are allocated, and runs that go on for long."""

import pickle
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

import baselines
import warehouse_env
from tests.support import EVERY_FAULT, started
from warehouse_env.config.limits import bytes_needed
from warehouse_env.config.settings import MAX_STEPS

OPEN = {"map": "random(height=400, width=400, density=0)", "task": "goals"}
TOGGLES = [
    {"step": n, ("unblock_cells" if n % 2 else "block_cells"): [[5, 5]]} for n in range(1700)
]


@contextmanager
def traced():
    """Gives a function for the bytes allocated: now, and at the peak."""
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("warehouses", "settings", "message"),
    [
        (1, {"map": "random(height=99999, width=99999)"}, "1 to 4,194,304 cells"),
        (1, {"map": "type octile\nheight 1\nwidth 9999999999\nmap\n."}, "1 to 4,194,304 cells"),
        (1, {"map": ".\n" * 2_000_001}, "more than 2,000,000 lines"),
        (1, OPEN | {"robots": 100_000, "view_radius": 32}, "mostly for robots x view_radius"),
        (1, OPEN | {"robots": 100_000}, "100,000 goals at once .* Set distance_memory_mb"),
        (1, OPEN | {"events": TOGGLES}, "1,700 different steps; .* the limit is 1,677"),
        (1000, OPEN, "mostly for warehouses x map cells"),
        (50_000, {"order_rate": 1000}, "mostly for warehouses x order_rate"),
        (10**6, {"map": "PRD\n...", "robots": 1}, "the limit is 16 GB"),
    ],
    ids=range(9),
)
def test_too_much_is_refused_before_it_is_allocated(warehouses, settings, message):
    with traced() as memory:
        with pytest.raises(ValueError, match=message):
            warehouse_env.vector_env(warehouses, **settings)
        assert memory()[1] < 60 << 20


def test_a_reset_cannot_get_round_the_limits():
    envs = warehouse_env.vector_env(1000, robots=1)
    with pytest.raises(ValueError, match="warehouses x map cells"):
        envs.reset(options={"settings": OPEN})


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("big.map", 65 << 20, "larger than 64 MB"), ("big.json", 2 << 20, "larger than 1 MB")],
)
def test_large_files_are_not_read(tmp_path, name, size, message):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    with pytest.raises(ValueError, match=message):
        warehouse_env.parallel_env(tmp_path / name)


def test_an_instance_with_too_many_robots(tmp_path):
    (tmp_path / "big.scen").write_text("0 none.map 1 1 0 0 0 0 0\n" * 100_001)
    with pytest.raises(ValueError, match="100,001 starts; set robots to 100,000 or fewer"):
        warehouse_env.parallel_env(tmp_path / "big.scen")


@pytest.mark.parametrize(
    "settings",
    [
        {"robots": 1},
        {"robots": 76, "view_radius": 20},
        {"robots": 76, "route_length": 32, "observation": "compact"},
        {"order_rate": 1000},
        {"map": "random(height=200, width=200)", "task": "goals"},
    ],
)
def test_the_estimate_of_memory_is_close(settings):
    settings = settings | {"message_loss": 0.1}  # so that no two warehouses share their graph
    warehouse_env.vector_env(2, **settings).reset()  # loads the kernels
    with traced() as memory:
        envs = warehouse_env.vector_env(8, distance_memory_mb=0.01, **settings)
        _two_steps = envs.reset(seed=0), envs.observe()
        used = memory()[0]
    estimate = 8 * sum(bytes_needed(envs.settings, envs.view().layout).values())
    assert 0.7 < used / estimate < 1.3


def walk(view, robots, orders):
    return view.distances(view.cells[robots, None], orders["pickup"])


@pytest.mark.parametrize("allocator", ["nearest", "hungarian", "cost_aware", walk, None])
def test_no_step_touches_the_whole_backlog(allocator):
    """Walking it in Python would allocate at least a byte for each order."""
    env, policy = started(order_rate=1000, allocator=allocator), baselines.make("pibt")
    policy.reset(env.view(), seed=0)

    def step():
        free = env.view().free_robots
        if allocator is None:
            env.assign(zip(free, env.view().oldest_pending(len(free))["number"], strict=False))
        env.step(policy.act({}, env.view()))
        return env.metrics()

    for _ in range(300):
        before = step()
    peaks = []
    for _ in range(60):
        with traced() as memory:
            after = step()
            peaks.append(memory()[1])
    assert after["delivered"] > before["delivered"]
    assert sorted(peaks)[-2] < after["orders_open"] / 2  # now and then the book doubles


def test_your_allocator_is_offered_the_oldest_orders_of_each_pickup():
    def checked(view, robots, orders):
        pending, offers[:] = view.pending_orders, [len(orders)]
        queues = (pending[pending["pickup"] == cell][:64] for cell in view.layout.pickups)
        assert orders.tolist() == sorted(row for queue in queues for row in queue.tolist())
        return walk(view, robots, orders)

    offers = []
    env, policy = started(order_rate=5, allocator=checked), baselines.make("pibt")
    policy.reset(env.view(), seed=0)
    for _ in range(150):
        env.step(policy.act({}, env.view()))
    assert offers == [4 * 64]


def test_the_oldest_pending_orders_are_found_past_delivered_ones():
    env, policy = started(order_rate=1, allocator=None, robots=4), baselines.make("pibt")
    policy.reset(env.view(), seed=0)
    for _ in range(300):
        view, count = env.view(), env.view().step % 7
        assert view.oldest_pending(count).tolist() == view.pending_orders[:count].tolist()
        env.assign(zip(view.free_robots, view.pending_orders["number"][1:], strict=False))
        env.step(policy.act({}, env.view()))
    assert env.metrics()["delivered"] > 10


@pytest.mark.parametrize("name", ["whca", "prioritized(window=None)", "flow"])
def test_the_last_steps_of_the_longest_run(name):
    """With every count where a billion steps could leave it, and tickets about to wrap round."""
    faults = EVERY_FAULT | {"events": (), "route_length": 4}
    env, policy = started(max_cycles=MAX_STEPS, order_rate=0, **faults), baselines.make(name)
    snapshot, late, orders = env.snapshot(), MAX_STEPS - 900, 10**11
    world = snapshot.world._replace(rules=snapshot.world.rules._replace(order_rate=0.1))
    world.clock[0] = world.monitor.totals["moving_step"] = late
    world.orders.cursor["due"], world.orders.cursor["drawn"] = 0.1 * late, orders
    world.book.extent[["first", "oldest", "count"]] = orders
    world.monitor.totals["delivered"] = orders
    world.fleet.robots["moves"] = world.floor.robots["moves"] = late
    world.fleet.robots["ticket"] = np.iinfo(np.int32).max - 2
    env.restore(snapshot._replace(world=world))
    policy.reset(env.view(), seed=0)
    while env.agents:
        env.step(policy.act({}, env.view()))
    metrics = env.metrics()
    assert (metrics["steps"], metrics["frozen_from"]) == (MAX_STEPS, None)
    assert metrics["violations"] == metrics["safety_stops"] == 0
    assert metrics["delivered"] - orders > 30
    assert metrics["orders_open"] - len(env.view().orders) in range(-10, 1)
    assert 0 < metrics["order_wait_mean"] < metrics["order_wait_max"] < 900


@pytest.mark.slow
def test_memory_stays_flat_over_a_million_steps():
    faults = {"message_loss": 0.1, "fault_rate": 1e-4, "repair_steps": 60, "route_length": 4}
    env = started(max_cycles=10**6, order_rate=0.08, observation="compact", **faults)
    policy, sizes = baselines.make("pibt"), []
    policy.reset(env.view(), seed=0)
    while env.agents:
        env.step(policy.act({}, env.view()))
        if env.view().step % 250_000 == 0:
            sizes.append(len(pickle.dumps((env, policy))))
    metrics = env.metrics()
    assert max(sizes) < 1.1 * sizes[0]
    assert metrics["delivered"] > 0.99 * metrics["orders"] > 78_000
    assert metrics["violations"] == metrics["safety_stops"] == 0
