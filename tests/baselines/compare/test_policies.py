import time

import numba
import numpy as np
import pytest

import warehouse_env
from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.experiment.policies import policy_spec
from baselines.compare.running.episode import play_alone
from baselines.compare.running.stopwatch import Stopwatch
from warehouse_env.support.files.digests import file_digest

AGENTS = """
    import random

    def down(observations, action=2):
        return dict.fromkeys(observations, action)

    def with_view(observations, view):
        return dict.fromkeys(view.agents, 2)

    class Down:
        def __init__(self, action=2):
            self.action = action
        def reset(self, view, seed=None):
            pass
        def act(self, observations, view):
            return down(observations, self.action)

    def factory():
        return Down()

    built = Down()

    def dice(observations):
        return {agent: random.randrange(5) for agent in observations}
"""


def measure(policy, seed=0, **settings):
    settings = {"max_cycles": 20} | settings
    (run,) = plan_runs(Experiment(policies=[policy], seeds=[seed], settings=settings))
    return play_alone(run, record=False)[0]


def loop_hash(act, **settings):
    env = warehouse_env.parallel_env(max_cycles=20, **settings)
    observations, _ = env.reset(seed=0)
    while env.agents:
        observations, *_ = env.step(act(observations))
    return env.metrics()["trajectory_hash"]


@pytest.mark.parametrize(
    ("name", "action"),
    [
        *((name, 2) for name in ("down", "with_view", "Down", "factory", "built")),
        ("down(action=0)", 0),
        ("Down(action=0)", 0),
    ],
)
def test_every_form_of_policy_drives_as_the_plain_loop_does(here, name, action):
    here("my (old) code/agents.py", AGENTS)
    found = measure(f"my (old) code/agents.py:{name}")["trajectory_hash"]
    assert found == loop_hash(lambda observations: dict.fromkeys(observations, action))


def test_a_function_that_rolls_dice_repeats_under_one_seed(here):
    here("agents.py", AGENTS)
    hashes = [measure("agents.py:dice", seed)["trajectory_hash"] for seed in (1, 1, 2)]
    assert hashes[0] == hashes[1] != hashes[2]


def test_options_source_and_named_files_make_another_policy(here):
    here("agents.py", AGENTS)
    here("weights.txt", "1")
    name = "agents.py:Down(action='weights.txt')"
    digests = [policy_spec("agents.py:Down").digest, policy_spec(name).digest]
    here("weights.txt", "2")
    digests.append(policy_spec(name).digest)
    here("agents.py", AGENTS + "    # edited")
    digests.append(policy_spec(name).digest)
    assert len(set(digests)) == 4
    assert policy_spec(name).digest == digests[-1]


def test_compiling_is_left_out_of_decision_times(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def act():
        now[0] += 1
        with numba.core.compiler_lock.global_compiler_lock:
            now[0] += 100
        now[0] += 2

    with Stopwatch() as watch:
        watch.decide(act)
        watch.decide(act)
    assert list(watch.decisions) == [3, 3]


def test_free_flow_on_floors_small_enough_to_work_out():
    corridor = {"map": "...\n", "robots": 1}
    assert measure("random", task="goals", **corridor)["free_flow"] == pytest.approx(3 / 4)
    ends = {"start_cells": [[0, 0]], "goal_cells": [[0, 2]]}
    assert measure("random", task="one_shot", **corridor, **ends)["free_flow"] == 2
    shuttle = {"map": "P..D\n#R##\n", "robots": 1, "order_rate": 5}
    assert measure("random", **shuttle)["free_flow"] == pytest.approx(3600 / (3 + 3 + 2 * 2))


def test_a_zip_that_is_no_model_is_refused(here):
    with pytest.raises(ValueError, match="no saved Stable-Baselines3 model"):
        policy_spec(here("notes.zip", "not an archive"))


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["PPO", "DQN", "MaskablePPO"])
def test_a_saved_model_acts_as_it_did_before_saving(tmp_path, algorithm):
    package = "sb3_contrib" if algorithm == "MaskablePPO" else "stable_baselines3"
    library = pytest.importorskip(package, reason=f"needs {package}")
    import gymnasium

    env = warehouse_env.parallel_env(observation="compact")
    one_robot = gymnasium.Env()
    one_robot.observation_space = env.observation_space("robot_0")
    one_robot.action_space = env.action_space("robot_0")
    model = getattr(library, algorithm)("MlpPolicy", one_robot, device="cpu")
    model.save(path := tmp_path / "model (1).zip")

    found = measure(path, observation="compact")
    assert measure(model, observation="compact")["trajectory_hash"] == found["trajectory_hash"]
    if algorithm == "MaskablePPO":
        assert measure(f"{path}(deterministic=False)", observation="compact")["invalid_moves"] == 0
    else:

        def act(seen):
            actions, _ = model.predict(np.stack(list(seen.values())), deterministic=True)
            return dict(zip(seen, actions, strict=True))

        assert found["trajectory_hash"] == loop_hash(act, observation="compact")
    with pytest.raises(RuntimeError, match="as in training"):
        measure(path)


def test_a_file_whose_name_starts_with_a_tilde_has_a_digest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digests = set()
    for weights in ("old", "new"):
        (tmp_path / "~old.safetensors").write_text(weights)
        digests.add(file_digest("~old.safetensors"))
    assert len(digests) == 2


def test_own_options_take_true_false_and_none_as_values_unless_quoted(here):
    here("told.py", "def act(observations, view=None, **options):\n    return options, view\n")
    policy = policy_spec("told.py:act(a=false, b=TRUE, c=none, d='none', e=word)").build()
    options = {"a": False, "b": True, "c": None, "d": "none", "e": "word"}
    assert policy.act({}, "the view") == (options, "the view")


@pytest.mark.slow
def test_a_model_trained_under_vec_normalize_gets_its_statistics(tmp_path):
    library = pytest.importorskip("stable_baselines3", reason="needs Stable-Baselines3")
    from stable_baselines3.common.vec_env import VecNormalize

    from baselines.adapters.sb3 import SB3VecEnv

    envs = VecNormalize(SB3VecEnv(warehouse_env.vector_env(1, observation="compact", order_rate=1)))
    model = library.PPO("MlpPolicy", envs, n_steps=32, n_epochs=1, device="cpu", seed=0).learn(320)
    model.policy.action_net.bias.data.zero_()  # else it would wait, whatever it saw
    model.policy.action_net.weight.data.normal_()
    model.interface = {"observation": "compact"}
    model.save(path := tmp_path / "run_320_steps.zip")

    def acting_on(change):
        def act(seen):
            actions, _ = model.predict(change(np.stack(list(seen.values()))), deterministic=True)
            return dict(zip(seen, actions, strict=True))

        return loop_hash(act, observation="compact")

    right, raw = acting_on(envs.normalize_obs), acting_on(lambda rows: rows)
    assert measure(model)["trajectory_hash"] == right != raw
    with pytest.raises(RuntimeError, match="trained under VecNormalize"):
        measure(path)
    assert measure(f"{path}(normalize=False)")["trajectory_hash"] == raw
    envs.save(given := str(tmp_path / "statistics.bin"))
    assert measure(f"{path}(normalize={given!r})")["trajectory_hash"] == right
    envs.save(tmp_path / "run_vecnormalize_320_steps.pkl")  # as CheckpointCallback names it
    assert measure(path)["trajectory_hash"] == right
