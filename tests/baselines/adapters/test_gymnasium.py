import copy
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import baselines
from tests.support import DOWN, EVERY_FAULT, RIGHT, WAIT, run, walks_to
from warehouse_env import EpisodeError, Lease


def robot_env(**settings):
    return gymnasium.make("fleetgym/Robot-v0", **settings).unwrapped


def dispatch_env(**settings):
    return gymnasium.make("fleetgym/Dispatch-v0", **settings).unwrapped


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (robot_env, {}),
        (robot_env, {"teammates": "pibt", "observation": "dict", "route_length": 3, "robot": 4}),
        (dispatch_env, {}),
        (dispatch_env, {"driver": "random", "order_rate": 3, "offers": 2}),
    ],
)
def test_gymnasium_accepts_it(make, settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(**settings))


def test_importing_baselines_registers_them_and_loads_no_library():
    heavy = {"torch", "minari", "matplotlib", "loky", "baselines.compare"}
    code = f"""import sys, gymnasium, baselines
assert not {heavy} & sys.modules.keys()
assert gymnasium.spec("fleetgym/Robot-v0") and gymnasium.spec("fleetgym/Dispatch-v0")"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_learner_that_obeys_the_plan_repeats_the_planners_run():
    settings = {"max_cycles": 150, "order_rate": 0.5} | EVERY_FAULT
    env, twin = (
        robot_env(teammates="pibt", robot=2, give_way=False, **settings),
        baselines.make("pibt"),
    )
    env.reset(seed=3)
    twin.reset(env.view(), seed=3)
    for _ in range(150):
        *_, truncated, _ = env.step(twin.routes(env.view())[2, 0])
    assert truncated
    assert env.metrics()["trajectory_hash"] == run("pibt", 3, **settings)["trajectory_hash"]
    with pytest.raises(EpisodeError, match="has ended"):
        env.step(WAIT)


@pytest.mark.parametrize("route_length", [1, 3])
@pytest.mark.parametrize("teammates", ["pibt", "flow"])
def test_teammates_go_round_a_learner_that_blocks_their_way(teammates, route_length):
    def solved(give_way):
        env = robot_env(
            teammates=teammates,
            give_way=give_way,
            map=".....\n.###.\n.....",
            task="one_shot",
            robots=2,
            start_cells=[[0, 1], [0, 0]],
            goal_cells=[[0, 4], [0, 3]],
            route_length=route_length,
        )
        env.reset(seed=0)
        for action in [RIGHT] + [WAIT] * 14:
            env.step(action)
        return env.view().positions[1].tolist() == [0, 3]

    assert solved(give_way=True)
    assert not solved(give_way=False)


def test_teammates_see_the_learner_and_its_route_barred_and_nothing_else_changed():
    seen = []

    def teammates(observations, view):
        seen.append(view)
        return {}

    env = robot_env(teammates=teammates, route_length=2, order_rate=0)
    env.reset(seed=0)
    true = env.view()
    assert 0 in true.free_robots
    env.step(np.array([DOWN, RIGHT]))
    (shown,) = seen
    assert shown.layout.positions(np.flatnonzero(shown.barred)).tolist() == [[0, 0], [1, 0], [1, 1]]
    assert shown.lease.tolist() == [Lease.DEAD] + [Lease.LIVE] * 9
    assert 0 not in shown.free_robots
    assert (shown.action_masks[1, DOWN], true.action_masks[1, DOWN]) == (0, 1)
    assert shown.distances(shown.cells[1], shown.layout.pickups[0]) == -1
    assert true.distances(true.cells[1], true.layout.pickups[0]) > 0
    assert not true.barred.any()


@pytest.mark.parametrize("teammates", ["pibt", "flow"])
def test_a_learner_that_keeps_off_occupied_cells_causes_no_safety_stop(teammates):
    settings = {"robots": 25, "order_rate": 1, "max_cycles": 300} | EVERY_FAULT
    env, rng = robot_env(teammates=teammates, **settings), np.random.default_rng(0)
    _, info = env.reset(seed=0)
    for _ in range(300):
        view = env.view()
        allowed = info["action_mask"] * ~np.isin(view.moves[view.cells[0]], view.cells[1:])
        observation, *_, info = env.step((rng.random(5) * allowed).argmax())
        assert observation in env.observation_space
    assert env.view().move_counts[0] > 30
    assert env.metrics()["delivered"] > 3
    assert env.metrics()["safety_stops"] == 0


def play(env, choose, seed=0):
    """Returns the rewards, and the steps of the warehouse."""
    (observation, info), ended, earned, steps = env.reset(seed=seed), False, 0, 0
    while not ended:
        assert observation in env.observation_space
        observation, reward, _, ended, info = env.step(choose(observation, info["action_mask"]))
        earned, steps = earned + reward, steps + info["steps"]
    return earned, steps


@pytest.mark.parametrize("faults", [{}, EVERY_FAULT], ids=["clean", "faulty"])
def test_a_dispatcher_that_copies_nearest_repeats_its_run(faults):
    settings = {"max_cycles": 250, "order_rate": 0.15} | faults
    env = dispatch_env(driver="pibt", offers=64, team_reward=True, **settings)

    def nearest(observation, mask):
        pairs = mask[1:].reshape(10, 64).astype(bool)
        if not pairs.any():
            return 0
        slot = np.where(pairs.any(axis=0)[: len(env.offered)], env.offered["number"], 1e9).argmin()
        view = env.view()
        walks = view.distances(view.cells, env.offered["pickup"][slot])
        return 1 + np.where(pairs[:, slot], walks, 1e9).argmin() * 64 + slot

    earned, steps = play(env, nearest)
    theirs = run("pibt", allocator="nearest", **settings)
    assert env.metrics()["trajectory_hash"] == theirs["trajectory_hash"]
    assert (earned, steps) == (theirs["delivered"], 250)
    assert earned > 2


def test_the_slots_offer_each_pickup_before_any_twice():
    places = [[2, 0], [2, 0], [2, 0], [12, 0], [5, 0], [12, 0]]
    events = [{"step": 0, "order": [pickup, [2, 37]]} for pickup in places]
    env = dispatch_env(offers=4, robots=2, order_rate=0, events=events)
    observation, info = env.reset(seed=0)
    assert env.offered["number"].tolist() == [0, 3, 4, 1]
    walk = walks_to(env.view().layout.text().split(), (12, 0))[0, 1]
    assert observation["walks"][1, 1] == pytest.approx(walk / (15 + 38))
    observation, _, _, _, info = env.step(1 + 1 * 4 + 1)
    assert (env.view().order.tolist(), info["steps"]) == ([-1, 3], 0)
    assert info["action_mask"].tolist() == [1] * 5 + [0] * 4
    *_, info = env.step(8)  # masked
    assert (env.view().order.tolist(), info["steps"]) == ([-1, 3], 1)


def test_waiting_orders_cost_and_an_empty_day_ends():
    order = {"step": 0, "order": [[2, 0], [2, 37]]}
    env = dispatch_env(waiting_cost=0.5, order_rate=0, max_cycles=20, events=[order] * 3)
    assert play(env, lambda *_: 0) == (-30, 20)
    assert play(dispatch_env(order_rate=0, max_cycles=20), lambda *_: 0) == (0, 20)


def test_a_driver_sees_the_goal_that_was_just_given_out():
    seen = []

    def driver(observations):
        seen.append(copy.deepcopy(observations["robot_0"]["state"]))
        return {}

    order = {"step": 0, "order": [[2, 0], [2, 37]]}
    env = dispatch_env(
        driver=driver, observation="dict", order_rate=0, max_cycles=2, events=[order]
    )
    env.reset(seed=0)
    env.step(1)
    assert seen[0][3] == 1  # has_work


@pytest.mark.parametrize(
    ("make", "settings", "cause"),
    [
        (robot_env, {"robot": 10}, "robot: must be from 0 to 9"),
        (robot_env, {"teammates": "pbit"}, "Did you mean 'pibt'"),
        (robot_env, {"teammates": 3}, "is no policy"),
        (robot_env, {"warehouses": 2}, "make_vec"),
        (dispatch_env, {"task": "goals"}, "orders task"),
        (dispatch_env, {"allocator": "nearest"}, "the learner allocates"),
        (dispatch_env, {"offers": 0}, "offers"),
    ],
)
def test_bad_arguments_are_named(make, settings, cause):
    with pytest.raises(ValueError, match=cause):
        make(**settings)


@pytest.mark.parametrize("make", [robot_env, dispatch_env])
def test_bad_actions_are_refused(make):
    env = make()
    with pytest.raises(EpisodeError, match="reset"):
        env.step(0)
    env.reset(seed=0)
    for action in (-1, 999, 1.5, np.nan, [1, 2], None):
        with pytest.raises(ValueError, match="an integer from 0"):
            env.step(action)
    assert env.view().step == 0


def test_a_team_reward_that_a_reset_turns_on_is_counted_once():
    env = dispatch_env(driver="pibt", max_cycles=150, order_rate=0.15, waiting_cost=0)
    _, info = env.reset(seed=0, options={"settings": {"team_reward": True}})
    earned, ended = 0, False
    while not ended:
        _, reward, _, ended, info = env.step(np.flatnonzero(info["action_mask"])[-1])
        earned += reward
    assert earned == env.unwrapped.metrics()["delivered"] > 0
