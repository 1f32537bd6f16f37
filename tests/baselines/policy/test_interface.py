"""Each policy brings its own interface to a comparison."""

import gymnasium
import pytest

import baselines
import warehouse_env
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.experiment.suites import load_suite
from baselines.policy.interface import granted

SHORT = {"seeds": 1, "workers": 1, "max_cycles": 20, "progress": False}


def blind(observations, view):
    assert (len(view.cells), len(view.orders), view.backlog) == (0, 0, 0)
    assert not view.closed.any()
    assert view.goal_weights.sum() == pytest.approx(1)
    assert observations["robot_0"].shape == (31 + 6 * 4,)
    return {agent: {"move": 0, "message": [view.step]} for agent in observations}


blind.interface = {"control": "onboard", "observation": "compact", "message_size": 1}


class DecidesLate:
    def __init__(self):
        self.interface = {"view_radius": 2}

    def reset(self, view, seed=None):
        pass

    def act(self, observations, view):
        assert observations["robot_0"].shape == (3 * 25 + 15,)
        return {}


def test_central_and_onboard_policies_meet_in_one_table():
    closure = [{"step": 0, "block_cells": [[7, 16]]}]
    policies = ["pibt", "right_of_way", "random", blind, DecidesLate]
    results = baselines.evaluate(policies, "busy", order_rate=2, events=closure, **SHORT)
    assert results.failures == []
    assert [(row["control"], row["route_length"], row["view_radius"]) for row in results.rows] == [
        ("central", 8, 5),
        ("onboard", 1, 5),
        ("central", 1, 5),
        ("onboard", 1, 5),
        ("central", 1, 2),
    ]
    assert len({row["orders"] for row in results.rows}) == len(results.rankings) == 1
    assert "With routes: pibt." in str(results)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("flow", {"route_length": 1}, {}),
        ("whca(traffic=reservations)", {}, {}),
        ("astar", {}, {}),
        ("learned_local", {"control": "central"}, {"observation": "flat", "view_radius": 5}),
        ("learned_local", {"route_length": 4}, {"observation": "flat", "view_radius": 5}),
        ("learned_local", {"observation": "compact"}, {"view_radius": 5}),
        (
            "learned_local",
            {"message_size": 0, "view_radius": 5},
            {"control": "onboard", "observation": "flat"},
        ),
    ],
)
def test_what_the_user_gives_wins(name, given, expected):
    assert granted(baselines.make(name), given) == expected


@pytest.mark.parametrize("policy", ["flow", "whca", baselines.Shield("random")])
def test_a_central_policy_is_refused_on_board_before_anything_runs(policy):
    with pytest.raises(ValueError, match="cannot run with control='onboard'"):
        baselines.evaluate(["random", policy], control="onboard", **SHORT)
    env = warehouse_env.parallel_env(control="onboard")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="cannot run with control='onboard'"):
        (baselines.make(policy) if isinstance(policy, str) else policy).reset(env.view())


@pytest.mark.parametrize(
    ("interface", "cause"),
    [({"message_loss": 0}, "Unknown interface setting"), ({"view_radius": 99}, "view_radius")],
)
def test_a_policy_cannot_ask_for_another_world_or_for_nonsense(interface, cause):
    def greedy(observations):
        return {}

    greedy.interface = interface
    with pytest.raises(ValueError, match=cause):
        baselines.evaluate(greedy, **SHORT)


@pytest.mark.parametrize("suite", ["atlas-v1", "robustness-v1", "density-v1"])
def test_released_suites_keep_single_central_moves(suite):
    for run in plan_runs(load_suite(suite).changed(seeds=1)):
        settings = run.case.settings | dict(run.case.interface(run.policy.claims))
        assert (settings["control"], settings["route_length"]) == ("central", 1)


def test_onboard_policies_drive_the_vector_and_gymnasium_environments():
    interface = {**baselines.make("learned_local").interface, "safety_stop_steps": 5}
    envs = warehouse_env.vector_env(2, task="goals", max_cycles=100, **interface)
    policy, (observations, _) = (
        baselines.BatchedPolicy(envs, "learned_local", 0),
        envs.reset(seed=0),
    )
    for _ in range(100):
        observations, *_ = envs.step(policy.act(observations))
    assert min(metrics["goals"] for metrics in envs.final_metrics) > 20

    env = gymnasium.make("fleetgym/Robot-v0", teammates="right_of_way", task="goals", **interface)
    env.reset(seed=0)
    for _ in range(100):
        env.step(env.action_space.sample())
    assert env.unwrapped.metrics()["goals"] > 10
