import numpy as np
import pytest

import baselines
import warehouse_env

pytestmark = pytest.mark.slow
SMALL = {"task": "goals", "robots": 3, "max_cycles": 5, "view_radius": 1, "reward": "shaped"}


@pytest.fixture
def adapt():
    pytest.importorskip("torchrl")
    from baselines.adapters.torchrl import TorchRLEnv

    return TorchRLEnv


@pytest.mark.parametrize(
    "settings",
    [{}, {"observation": "dict", "route_length": 3}, {"control": "onboard", "message_size": 2}],
    ids=str,
)
def test_its_specs_hold(adapt, settings):
    from torchrl.envs import check_env_specs

    check_env_specs(adapt(warehouse_env.vector_env(2, **SMALL | settings)))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_rollout_shows_what_the_parallel_env_shows(adapt, mode):
    ours = adapt(warehouse_env.vector_env(2, autoreset_mode=mode, **SMALL))
    ours.set_seed(3)
    rollout = ours.rollout(12, break_when_any_done=False)[1]
    env = warehouse_env.parallel_env(**SMALL)

    def check(group, observations, infos):
        np.testing.assert_equal(group["observation"].numpy(), list(observations.values()))
        masks = [info["action_mask"] for info in infos.values()]
        np.testing.assert_equal(group["action_mask"].numpy(), masks)

    observations, infos = env.reset(seed=4)
    for frame in rollout:
        check(frame["agents"], observations, infos)
        actions = dict(zip(env.agents, frame["agents", "action"].tolist(), strict=True))
        observations, rewards, *_, infos = env.step(actions)
        after = frame["next"]
        check(after["agents"], observations, infos)
        assert after["agents", "reward"].ravel().tolist() == pytest.approx(list(rewards.values()))
        assert (after["truncated"].item(), after["terminated"].item()) == (not env.agents, False)
        if not env.agents:
            observations, infos = env.reset()


def test_one_warehouse_restarts_while_the_others_go_on(adapt):
    import torch

    settings = {"map": "random(height=8, width=8, density=0)", "task": "one_shot", "robots": 2}
    inner = warehouse_env.vector_env(4, autoreset_mode="SameStep", **settings)
    env, planner = adapt(inner), baselines.BatchedPolicy(inner, "pibt", seed=0)
    env.set_seed(0)
    state, apart = env.reset(), 0
    distance = warehouse_env.observation_layout()["goal_distance"]
    for _ in range(30):
        state["agents", "action"] = torch.from_numpy(planner.act()).reshape(4, 2)
        stepped, state = env.step_and_maybe_reset(state)
        solved = stepped["next", "terminated"].ravel()
        apart += 0 < solved.sum() < 4
        assert not stepped["next", "agents", "observation"][solved][..., distance].any()
        np.testing.assert_equal(
            state["agents", "observation"].flatten(0, 1).numpy(), inner.observe()[0]
        )
    assert apart > 2
    env.reset()
    with pytest.raises(ValueError, match="Reset every warehouse"):
        env.reset(state.set("_reset", torch.tensor([[True], [False], [False], [False]])))
