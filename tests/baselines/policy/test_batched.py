import gymnasium
import numpy as np
import pytest

import baselines
import warehouse_env
from baselines.execution.executor import Executor
from baselines.planners.pibt import Pibt
from tests.support import EVERY_FAULT, STEPS

MODES = ["NextStep", "SameStep"]


def started(warehouses=3, **settings):
    envs = warehouse_env.vector_env(warehouses, **{"observation": "compact"} | settings)
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["pibt", "flow"])
def test_planners_solve_episode_after_episode(name, mode):
    def change_floor(rng):
        return {"map": f"random(height={rng.integers(6, 10)}, width=8, density=0)"}

    envs = started(task="one_shot", robots=6, curriculum=change_floor, autoreset_mode=mode)
    policy, solved = baselines.BatchedPolicy(envs, name, seed=0), np.zeros(18)
    for _ in range(80):
        solved += envs.step(policy.act())[2]
    assert solved.min() >= 3
    assert [(m["solved"], m["safety_stops"]) for m in envs.final_metrics] == [(True, 0)] * 3


class Recorder:
    def __init__(self, move=0):
        self.move, self.episodes, self.seeds = move, [], []

    def reset(self, view, seed=None):
        self.episodes.append([])
        self.seeds.append(seed)

    def act(self, observations, view):
        self.episodes[-1].append(view.step)
        self.seen = observations
        return {"robot_1": self.move}


@pytest.mark.parametrize(("mode", "steps"), [("NextStep", [0, 1, 2, 3]), ("SameStep", [0, 1, 2])])
def test_an_own_policy_is_reset_with_each_episode_and_sees_its_own_robots(mode, steps):
    envs = started(2, robots=2, task="goals", max_cycles=3, observation="dict", autoreset_mode=mode)
    policy = baselines.BatchedPolicy(gymnasium.vector.VectorWrapper(envs), Recorder, seed=0, move=4)
    for _ in range(2 * len(steps)):
        observations, _ = envs.observe()
        envs.step(actions := policy.act(observations))
        assert actions.tolist() == [0, 4, 0, 4]
        np.testing.assert_equal(policy.policies[1].seen["robot_0"]["grid"], observations["grid"][2])
    assert [each.episodes for each in policy.policies] == [[steps, steps]] * 2
    assert len({seed for each in policy.policies for seed in each.seeds}) == 4


def test_an_instance_is_copied_and_a_planners_own_act_is_used():
    class Still(Executor):
        def __init__(self):
            super().__init__(Pibt())

        def act(self, observations, view):
            return {}

    envs = started(task="goals")
    assert not baselines.BatchedPolicy(envs, Still).act().any()
    first, second, _ = baselines.BatchedPolicy(envs, Recorder()).policies
    assert first.episodes is not second.episodes


def test_a_seed_fixes_the_actions():
    def actions(seed):
        return baselines.BatchedPolicy(started(), "random", seed=seed).act().tolist()

    assert actions(1) == actions(1) != actions(2)


@pytest.mark.parametrize("name", ["pibt", "flow", "whca(window=8)"])
@pytest.mark.parametrize(
    ("settings", "most_clashes"),
    [({}, 0), (EVERY_FAULT, 0), ({"route_length": 3}, 48)],  # 2% of the labels
    ids=["clean", "faulty", "routes"],
)
def test_labels_suit_the_state_that_other_actions_led_to(name, settings, most_clashes):
    envs = started(1, task="goals", robots=30, **settings)
    teacher, rng, gained = baselines.BatchedPolicy(envs, name, seed=0), np.random.default_rng(0), []
    clashes = []
    for _ in range(80):
        labels, view = teacher.act(), envs.view()
        moves, heard = labels.reshape(30, -1)[:, 0], (view.report_age == 0) & (view.cells >= 0)
        assert view.action_masks[np.arange(30), moves].all()
        # With routes, moves that were released stand even if the learner did not send them.
        targets = (view.positions + STEPS[moves])[heard]
        clashes.append(len(targets) - len(np.unique(targets, axis=0)))
        after = view.distances(view.moves[view.cells, moves], view.goal)
        gained.append((view.distances(view.cells, view.goal) - after)[heard].mean())
        labels[rng.random(30) < 0.5] = rng.integers(5)
        envs.step(labels)
    assert sum(clashes) <= most_clashes
    assert np.mean(gained[40:]) > 0.25


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="needs a vector_env"):
        baselines.BatchedPolicy(warehouse_env.parallel_env(), "pibt")
    with pytest.raises(ValueError, match="call reset"):
        baselines.BatchedPolicy(warehouse_env.vector_env(1), "pibt").act()
    with pytest.raises(ValueError, match="window"):
        baselines.BatchedPolicy(started(), "pibt", window=0)
    with pytest.raises(ValueError, match=r"Policy Recorder, at step 0: .* robot_1 is nan"):
        baselines.BatchedPolicy(started(), Recorder, move=np.nan).act()
