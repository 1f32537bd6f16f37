import gymnasium
import numpy as np
import pytest

import baselines
import warehouse_env

pytestmark = pytest.mark.slow
SMALL = {"task": "goals", "robots": 4, "max_cycles": 6, "view_radius": 1, "reward": "shaped"}
SHORT = {"n_steps": 16, "batch_size": 64, "n_epochs": 1, "device": "cpu"}


@pytest.fixture
def adapt():
    pytest.importorskip("sb3_contrib")
    from baselines.adapters.sb3 import SB3VecEnv

    return SB3VecEnv


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("observation", ["flat", "dict"])
def test_it_shows_what_the_parallel_env_shows(adapt, mode, observation):
    settings = SMALL | {"observation": observation}
    envs = adapt(warehouse_env.vector_env(2, autoreset_mode=mode, **settings))
    env, rng = warehouse_env.parallel_env(**settings), np.random.default_rng(0)

    def last_slot(rows):
        return {k: part[-1] for k, part in rows.items()} if observation == "dict" else rows[-1]

    envs.seed(5)
    ours, (theirs, told) = envs.reset(), env.reset(seed=6)
    for _ in range(3):
        earned = 0.0
        while env.agents:
            np.testing.assert_equal(last_slot(ours), theirs["robot_3"])
            (mask,) = envs.env_method("action_masks", indices=7)
            assert mask.tolist() == told["robot_3"]["action_mask"].astype(bool).tolist()
            actions = rng.integers(0, 5, 8)
            ours, rewards, dones, infos = envs.step(actions)
            theirs, paid, _, _, told = env.step(dict(zip(env.agents, actions[4:], strict=True)))
            earned += paid["robot_3"]
            assert rewards[-1] == pytest.approx(paid["robot_3"])
            assert dones.tolist() == [bool(info) for info in infos] == [not env.agents] * 8
        np.testing.assert_equal(infos[-1]["terminal_observation"], theirs["robot_3"])
        assert infos[-1]["TimeLimit.truncated"] is True
        assert (infos[-1]["episode"]["r"], infos[-1]["episode"]["l"]) == (pytest.approx(earned), 6)
        theirs, told = env.reset()


def test_a_solved_warehouse_ends_alone_and_is_no_time_limit(adapt):
    settings = {"map": "random(height=8, width=8, density=0)", "task": "one_shot", "robots": 2}
    inner = warehouse_env.vector_env(4, autoreset_mode="SameStep", **settings)
    envs, planner = adapt(inner), baselines.BatchedPolicy(inner, "pibt", seed=0)
    envs.seed(0)
    envs.reset()
    dones = np.zeros(1, bool)
    while not dones.any():
        *_, dones, infos = envs.step(planner.act())
    assert not dones.all()
    assert [info.get("TimeLimit.truncated") for info in infos] == [
        False if done else None for done in dones
    ]
    with pytest.raises(ValueError, match="SameStep"):
        adapt(warehouse_env.vector_env(4, **settings))


class Watched(gymnasium.vector.VectorWrapper):
    """Counts the first moves that the last mask forbade."""

    illegal = 0

    def reset(self, **arguments):
        observations, self.infos = self.env.reset(**arguments)
        return observations, self.infos

    def step(self, actions):
        slots = np.arange(self.num_envs)
        masks = self.infos["action_mask"].reshape(self.num_envs, -1)
        self.illegal += np.count_nonzero(masks[slots, actions.reshape(len(slots), -1)[:, 0]] == 0)
        *results, self.infos = self.env.step(actions)
        return *results, self.infos


@pytest.mark.parametrize(
    "settings",
    [{}, {"observation": "dict"}, {"route_length": 3}, {"observation": "dict", "route_length": 2}],
    ids=str,
)
def test_maskable_ppo_never_breaks_a_mask_and_ppo_does(adapt, settings):
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import PPO

    def illegal(algorithm):
        inner = warehouse_env.vector_env(4, message_loss=0.3, **SMALL | settings)
        envs = adapt(Watched(inner))
        network = "MultiInputPolicy" if "observation" in settings else "MlpPolicy"
        algorithm(network, envs, seed=0, **SHORT).learn(512)
        return envs.get_attr("illegal")[0]

    assert illegal(MaskablePPO) == 0
    assert illegal(PPO) > 50


def test_a_seed_fixes_the_training(adapt):
    from stable_baselines3 import PPO

    def weights(seed):
        model = PPO("MlpPolicy", adapt(warehouse_env.vector_env(2, **SMALL)), seed=seed, **SHORT)
        return model.learn(256).policy.parameters_to_vector().tolist()

    assert weights(1) == weights(1) != weights(2)


def test_wrappers_of_both_libraries_apply_to_the_last_observation_too(adapt):
    from stable_baselines3.common.vec_env import VecFrameStack

    inner = warehouse_env.vector_env(1, render_mode="rgb_array", **SMALL)
    raised = gymnasium.wrappers.vector.TransformObservation(inner, lambda rows: rows + 10)
    envs = VecFrameStack(adapt(raised), 2)
    envs.set_options({"settings": {"max_cycles": 2}})
    envs.reset()
    *_, first = envs.step(np.zeros(4, int))
    first[0]["mine"] = True
    *_, infos = envs.step(np.zeros(4, int))
    assert infos[0]["terminal_observation"].min() >= 9
    assert envs.step(np.zeros(4, int))[3] == [{}] * 4
    assert envs.env_method("metrics")[0][0]["steps"] == 1
    assert envs.render().shape == inner.render()[0].shape


def test_bad_input_is_named(adapt):
    with pytest.raises(ValueError, match="vector_env"):
        adapt(warehouse_env.parallel_env())
    with pytest.raises(ValueError, match="reset"):
        adapt(warehouse_env.vector_env(1)).action_masks()
    lengths = iter(range(2, 99))
    envs = adapt(warehouse_env.vector_env(2, curriculum=lambda _: {"max_cycles": next(lengths)}))
    envs.reset()
    envs.step(np.zeros(20, int))
    with pytest.raises(ValueError, match="SameStep"):
        envs.step(np.zeros(20, int))


@pytest.mark.parametrize("name", ["Robot", "Dispatch"])
def test_maskable_ppo_trains_on_the_gymnasium_environments(adapt, name):
    from sb3_contrib import MaskablePPO

    env = gymnasium.make(f"fleetgym/{name}-v0", max_cycles=50, observation="dict")
    model = MaskablePPO("MultiInputPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(128)
    buffer = model.rollout_buffer
    assert buffer.action_masks[np.arange(128), buffer.actions.ravel().astype(int)].all()
    assert not buffer.action_masks.all()
