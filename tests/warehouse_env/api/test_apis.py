"""The PettingZoo and vector faces, seeds, snapshots, curricula and rendering."""

import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, state_test
from pettingzoo.utils import parallel_to_aec

import baselines
import warehouse_env
from tests.support import EVERY_FAULT, drive, random_actions, started, step

TASKS = ["orders", "goals", "one_shot"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("route_length", [1, 4])
def test_pettingzoos_own_tests(task, route_length):
    def make():
        return warehouse_env.parallel_env(
            task=task, route_length=route_length, max_cycles=90, **EVERY_FAULT
        )

    parallel_api_test(make(), num_cycles=120)
    parallel_seed_test(make)
    state_test(parallel_to_aec(make()), make(), num_cycles=60)


def test_the_turn_based_wrapper():
    api_test(
        parallel_to_aec(warehouse_env.parallel_env(max_cycles=30, **EVERY_FAULT)), num_cycles=50
    )


def test_the_registry():
    env = pettingzoo.make("parallel", "fleetgym/warehouse-v0", max_cycles=2, robots=3)
    env.reset(seed=0)
    assert isinstance(env, pettingzoo.ParallelEnv)
    step(env)
    _, _, terminations, truncations, _ = step(env)
    assert (any(terminations.values()), all(truncations.values()), env.agents) == (False, True, [])


@pytest.mark.parametrize("task", TASKS[:2])
def test_every_policy_meets_the_same_day(task):
    days = []
    for name in ("random", "pibt"):
        faults = EVERY_FAULT | {"repair_steps": None, "fault_rate": 0.0005}
        env = warehouse_env.parallel_env(
            task=task, robots=20, max_cycles=400, goals_revealed=30, **faults
        )
        orders, silences, goals = {}, [], []
        for _ in drive(env, baselines.make(name), seed=3):
            view = env.view()
            orders |= {order[0]: order[1:4] for order in view.orders.tolist()}
            silences.append((view.report_age.tolist(), view.lease.tolist()))
            goals.append(view.goals[0].tolist())
        totals = [env.metrics()[key] for key in ("messages_lost", "deaths", "false_deaths")]
        days.append((orders, silences, totals, goals[0] if task == "goals" else None))
    assert days[0] == days[1]


def test_a_robots_goals_do_not_depend_on_its_pace():
    env = warehouse_env.parallel_env(
        map="kiva", task="goals", robots=30, max_cycles=300, goals_revealed=40
    )
    env.reset(seed=1)
    promised, met = env.view().goals[7].tolist(), []
    for _ in drive(env, baselines.make("pibt"), seed=1):
        met += [goal for goal in env.view().goal[7:8].tolist() if met[-1:] != [goal]]
    assert len(met) > 4
    assert met == promised[: len(met)]
    assert set(promised) <= set(env.view().layout.goal_marks)


def test_seeds():
    env = warehouse_env.parallel_env(task="goals")
    starts = []
    for seed in (5, None, 5, None, 6):
        env.reset(seed=seed)
        starts.append(env.positions().tolist())
    assert starts[:2] == starts[2:4]
    assert starts[0] != starts[1] != starts[4] != starts[0]


def future(env, steps=80):
    rng = np.random.default_rng(1)
    seen = [env.step(random_actions(env, rng))[0]["robot_1"].tolist() for _ in range(steps)]
    return seen, env.metrics(), env.state().tolist(), env.reset()[0]["robot_1"].tolist()


@pytest.mark.parametrize("task", TASKS)
def test_snapshots_and_copies_have_the_same_future(task):
    settings = {"task": task, "route_length": 3, "order_rate": 9} | EVERY_FAULT
    env, rng = started(**settings), np.random.default_rng(0)
    for _ in range(12):
        env.step(random_actions(env, rng))
    snapshot, copies = env.snapshot(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = future(env)
    for other in (env, env, warehouse_env.parallel_env(**settings)):
        other.restore(pickle.loads(pickle.dumps(snapshot)) if other is not env else snapshot)
        assert future(other) == expected
    assert [future(other) for other in copies] == [expected] * 2
    with pytest.raises(ValueError, match="route_length is 1"):
        started().restore(snapshot)


def test_results_and_views_are_fresh_and_views_read_only():
    env, rng = started(order_rate=5, **EVERY_FAULT), np.random.default_rng(0)
    observations, _, _, _, infos = env.step(random_actions(env, rng))
    view, twin = env.view(), copy.deepcopy(env).view()
    kept = observations["robot_0"].copy(), infos["robot_0"]["action_mask"].copy()
    for _ in range(300):
        env.step(random_actions(env, rng))
    assert np.array_equal(observations["robot_0"], kept[0])
    assert np.array_equal(infos["robot_0"]["action_mask"], kept[1])
    for name in dir(view):
        if not name.startswith("_") and isinstance(field := getattr(view, name), np.ndarray):
            assert field.tolist() == getattr(twin, name).tolist(), name
            with pytest.raises(ValueError, match=r"WRITEABLE"):
                field.flags.writeable = True
    with pytest.raises(AttributeError):
        view.step = 3
    assert pickle.loads(pickle.dumps(view)).distances(38, 75) == 37


def test_a_curriculum_draws_the_map_and_the_fleet():
    def curriculum(rng):
        return {"map": f"random(width={rng.integers(8, 40)})", "robots": int(rng.integers(2, 9))}

    env, drawn = warehouse_env.parallel_env(task="goals", robots=8, curriculum=curriculum), []
    for seed in (0, 1, 2, 0):
        observations, _ = env.reset(seed=seed)
        assert list(observations) == env.agents == list(step(env)[1])
        assert env.state() in env.state_space
        drawn.append((env.view().layout.width, len(env.agents)))
    assert drawn[0] == drawn[3]
    assert len(set(drawn)) == 3
    env.reset(options={"settings": {"robots": 3, "max_cycles": 1}})
    assert step(env)[3] == dict.fromkeys(["robot_0", "robot_1", "robot_2"], True)
    with pytest.raises(ValueError, match="at most 8 robots"):
        env.reset(options={"settings": {"robots": 9}})


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("route_length", [1, 2])
def test_the_vector_face_is_the_parallel_one(task, route_length):
    settings = {
        "task": task,
        "robots": 6,
        "max_cycles": 40,
        "reward": "shaped",
        "order_rate": 20,
    } | EVERY_FAULT
    vector = warehouse_env.vector_env(warehouses=3, route_length=route_length, **settings)
    single = started(11, route_length=route_length, **settings)
    assert isinstance(vector, VectorEnv)
    assert vector.num_envs == 18
    vector.reset(seed=10)
    vector.action_space.seed(0)
    for _ in range(100):
        actions = vector.action_space.sample()
        observations, rewards, _, truncations, infos = vector.step(actions)
        if single.agents:
            theirs, paid, _, _, their_infos = step(single, *actions[6:12])
        else:
            assert vector.final_metrics[1] == single.metrics()
            (theirs, their_infos), paid = single.reset(), dict.fromkeys(range(6), 0)
        assert observations in vector.observation_space
        assert np.array_equal(observations[6:12], list(theirs.values()))
        assert np.array_equal(infos["action_mask"][7], their_infos["robot_1"]["action_mask"])
        assert rewards[6:12].tolist() == list(paid.values())
        assert truncations.all() == (not single.agents)
    assert np.array_equal(vector.state()[1], single.state())
    assert np.array_equal(vector.positions()[6:12], single.positions())


def test_warehouses_end_on_their_own():
    settings = {
        "map": "...",
        "task": "one_shot",
        "robots": 1,
        "max_cycles": 9,
        "observation": "dict",
    }
    vector = warehouse_env.vector_env(warehouses=5, autoreset_mode="SameStep", **settings)
    vector.reset(seed=0)
    rng, mixed = np.random.default_rng(0), False
    for _ in range(40):
        _, _, terminations, truncations, infos = vector.step(rng.integers(0, 5, 5))
        ended = terminations | truncations
        assert [metrics["steps"] == 0 for metrics in vector.metrics()] == ended.tolist()
        for slot in np.flatnonzero(terminations):
            assert infos["final_obs"][slot]["state"][2] == 0
            assert vector.final_metrics[slot]["solved"]
        mixed |= terminations.any() and not ended.all()
    assert mixed


def test_gymnasiums_vector_wrappers_and_pickling():
    vector = RecordEpisodeStatistics(warehouse_env.vector_env(warehouses=2, robots=2, max_cycles=3))
    vector.reset(seed=0)
    vector.step([2] * 4), vector.step([4] * 4)
    twin = pickle.loads(pickle.dumps(vector.unwrapped))
    observations, *_, infos = vector.step([4] * 4)
    assert infos["episode"]["l"].tolist() == [3] * 4
    assert np.array_equal(twin.step([4] * 4)[0], observations)


def test_rendering_needs_no_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = started(scenario="two_orders", render_mode="ansi")
    assert env.render().splitlines()[1:5] == ["P#P###D", "o....o.", ".......", "RR#####"]
    image = env.render("rgb_array")
    assert (image.dtype, image.shape[0] * 7, image.shape[2]) == (np.uint8, image.shape[1] * 4, 3)
    step(env, 4)
    assert not np.array_equal(image, env.render("rgb_array"))


def test_warehouses_that_shared_tables_part_when_cells_can_shut():
    settings = {"robots": 20, "task": "goals", "distance_memory_mb": 0.05}
    envs, rng = warehouse_env.vector_env(3, **settings), np.random.default_rng(0)
    for changes in ({}, EVERY_FAULT, {}):
        envs.reset(seed=4, options={"settings": changes})
        alone = started(5, **settings, **changes)
        for actions in rng.integers(5, size=(90, 60)):
            expected, *_ = alone.step(dict(zip(alone.agents, actions[20:40], strict=True)))
            assert (envs.step(actions)[0][20:40] == np.stack(list(expected.values()))).all()


@pytest.mark.parametrize("faults", [{}, EVERY_FAULT], ids=["shared tables", "faults"])
@pytest.mark.parametrize("threads", [2, 3, 9])
def test_threads_change_no_result(threads, faults):
    settings = {"robots": 20, "max_cycles": 60, "order_rate": 2} | faults
    one, many = (warehouse_env.vector_env(5, threads=n, **settings) for n in (1, threads))
    assert (one.reset(seed=1)[0] == many.reset(seed=1)[0]).all()
    for actions in np.random.default_rng(0).integers(5, size=(150, 100)):
        for ours, theirs in zip(one.step(actions)[:4], many.step(actions)[:4], strict=True):
            assert (ours == theirs).all()
    assert one.final_metrics == many.final_metrics


def test_a_reset_can_change_the_observation_function_but_not_the_render_mode():
    env = warehouse_env.parallel_env(observation=lambda view: np.zeros((10, 2)))
    changes = {"observation": lambda view: np.ones((10, 2))}
    assert env.reset(seed=0, options={"settings": changes})[0]["robot_3"].tolist() == [1, 1]
    assert env.reset(seed=0)[0]["robot_3"].tolist() == [0, 0]
    with pytest.raises(ValueError, match="render_mode is set when"):
        env.reset(options={"settings": {"render_mode": "ansi"}})


def test_max_cycles_given_at_a_reset_wins_over_the_attribute():
    env = warehouse_env.parallel_env(max_cycles=90, warmup_steps=5)
    env.max_cycles = 50
    env.reset(seed=0, options={"settings": {"max_cycles": 90}})
    assert env.max_cycles == 90
    env.reset(seed=0)
    assert env.max_cycles == 50
    with pytest.raises(ValueError, match=r"above warmup_steps \(5\)"):
        env.max_cycles = 5


def test_a_restart_gives_no_extra_turn_to_the_allocator_of_another_warehouse():
    asked = []

    def hold_back(view, robots, orders):
        asked.append(view.step)
        return np.full((len(robots), len(orders)), np.inf)

    lengths = iter([3, 50, 50])
    envs = warehouse_env.vector_env(
        2,
        autoreset_mode="SameStep",
        allocator=hold_back,
        order_rate=20,
        curriculum=lambda rng: {"max_cycles": next(lengths)},
    )
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(np.zeros(20, int))
    assert asked.count(3) == asked.count(2) == 2
