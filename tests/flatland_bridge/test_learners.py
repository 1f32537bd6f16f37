"""What learners use: the vector environment, shaping, curricula, snapshots and the shield."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import flatland_bridge
from baselines import make
from flatland_bridge.engine.episode import CompiledEpisode
from flatland_bridge.engine.view import RailAction, State, deadlocked
from flatland_bridge.observations import FEATURES, OWN_FEATURES, observe
from flatland_bridge.settings import Recipe

STORMY = Recipe(size=30, trains=6, breakdown_rate=0.01, departure_delay_rate=0.2)


def keen(rng, shape):
    return rng.choice(5, shape, p=(0.15, 0.27, 0.27, 0.27, 0.04))


def finish(env, seed=0):
    """Random actions to the end. Returns each train's sum of rewards."""
    rng, totals = np.random.default_rng(seed), dict.fromkeys(env.possible_agents, 0.0)
    while env.agents:
        actions = dict(zip(env.agents, keen(rng, len(env.agents)), strict=True))
        for agent, reward in env.step(actions)[1].items():
            totals[agent] += reward
    return np.array(list(totals.values()))


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_each_railway_of_a_vector_is_the_parallel_environment(mode):
    envs = flatland_bridge.vector_env(3, STORMY, autoreset_mode=mode, reward="shaped")
    env, rng = flatland_bridge.parallel_env(STORMY, reward="shaped"), np.random.default_rng(0)
    rows, infos = envs.reset(seed=4)
    for seed in (5, None):
        observations, own = env.reset(seed=seed)
        while env.agents:
            for agent in env.agents:
                slot = 6 + int(agent[6:])
                assert rows[slot].tolist() == observations[agent].tolist()
                assert infos["action_required"][slot] == own[agent]["action_required"]
                assert infos["action_mask"][slot].tolist() == own[agent]["action_mask"].tolist()
            actions = keen(rng, 18)
            rows, paid, terminated, truncated, infos = envs.step(actions)
            observations, rewards, *_, own = env.step(
                {a: actions[6 + int(a[6:])] for a in env.agents}
            )
            assert paid[6:12].sum() == pytest.approx(sum(rewards.values()))
            assert (terminated | truncated)[6:12].tolist() == [not env.agents] * 6
        assert envs.final_metrics[1] == env.metrics()
        assert envs.observation_space.contains(rows)
        if mode == "NextStep":
            rows, *_, infos = envs.step(actions)


def test_branches_are_described_at_decisions_and_action_0_is_sound_between_them(busy):
    env, policy = flatland_bridge.parallel_env(busy.settings.scenario, rules="4.2.6"), make("sipp")
    observations, infos = env.reset(seed=3)
    policy.reset(env.view())
    seen, own = set(), OWN_FEATURES.keys() - {"follower", "in_the_way"}
    always = np.isin(FEATURES, list(own))
    while env.agents:
        full, view = observe(env.view())[0], env.view()
        for agent, row in observations.items():
            number, required = int(agent[6:]), infos[agent]["action_required"]
            assert row.tolist() == (full[number] * (always | required)).tolist()
            train = view.trains[number]
            if train.state == State.MOVING and not required:
                at_exit = row[FEATURES.index("at_exit")]
                assert not view.network.nodes[train.node].must_turn
                assert not (at_exit and view.network.nodes[train.node].exits > 1)
            seen.add(required)
        observations, *_, infos = env.step(policy.act(observations, view))
    assert seen == {True, False}


@pytest.mark.parametrize("seed", range(3))
def test_shaping_adds_the_same_to_every_return(seed):
    official, shaped = (
        flatland_bridge.parallel_env(STORMY, reward=r) for r in ("official", "shaped")
    )
    for env in (official, shaped):
        env.reset(seed=1)
    services, _, distances = shaped.view().timetable
    cells = distances[services["target"], services["origin"]]
    running = np.ceil(cells * services["cell_length"] / services["speed"])
    assert finish(shaped, seed) - finish(official, seed) == pytest.approx(running)


def test_the_seed_draws_the_railway_unless_a_map_seed_fixes_it():
    env = flatland_bridge.parallel_env()

    def picture(seed, options=None):
        env.reset(seed=seed, options=options)
        return env.render("ansi")

    assert picture(1) != picture(2) == picture(1, {"map_seed": 2})
    assert picture(9, {"settings": {"map_seed": 1}}) == picture(1)
    with pytest.raises(ValueError, match="Unknown setting for one episode 'engine'"):
        picture(0, {"engine": "flatland"})


def test_a_curriculum_may_shrink_the_fleet_but_not_enlarge_it():
    def curriculum(rng):
        return {"scenario": Recipe(size=int(rng.integers(25, 40)), trains=int(rng.integers(1, 6)))}

    envs = flatland_bridge.vector_env(6, STORMY, curriculum=curriculum)
    rows, _ = envs.reset(seed=0)
    fleets = [len(envs.view(index).trains) for index in range(6)]
    assert (6 - rows[:, FEATURES.index("done")].reshape(6, 6).sum(axis=1)).tolist() == fleets
    assert len(set(fleets)) > 1
    for _ in range(400):
        envs.step(np.full(36, RailAction.FORWARD))
    assert (envs.state().shape, envs.positions().shape) == ((6, 37), (36, 2))
    with pytest.raises(ValueError, match="may only shrink"):
        envs.reset(options={"settings": {"scenario": "rail_small"}})


def test_a_snapshot_goes_on_alike_also_in_another_environment():
    env, other = (flatland_bridge.parallel_env(STORMY, reward="shaped") for _ in range(2))
    env.reset(seed=2)
    for _ in range(60):
        before, *_ = env.step(dict.fromkeys(env.agents, RailAction.FORWARD))
    snapshot = env.snapshot()
    expected = finish(env).tolist(), env.metrics(), env.reset()[0]
    for twin, saved in (
        (env, snapshot),
        (env, snapshot),
        (other, pickle.loads(pickle.dumps(snapshot))),
    ):
        observations, _ = twin.restore(saved)
        np.testing.assert_equal(observations, {agent: before[agent] for agent in twin.agents})
        np.testing.assert_equal((finish(twin).tolist(), twin.metrics(), twin.reset()[0]), expected)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (np.zeros(5, int), "12 whole numbers"),
        (np.zeros(12), "whole numbers"),
        (-np.eye(12, dtype=int)[3], "slot 3"),
    ],
)
def test_bad_actions_are_named(actions, cause):
    envs = flatland_bridge.vector_env(2, STORMY)
    with pytest.raises(ValueError, match="call reset"):
        envs.step(actions)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        envs.step(actions)


def crowded(seed):
    return STORMY.model_copy(
        update={"trains": 25, "tracks": 1 + seed % 2, "platforms": 1 + seed % 3 // 2}
    )


def test_random_trains_deadlock_unless_shielded():
    wrecks = []
    for wrap in (lambda envs: envs, flatland_bridge.VectorShield):
        railways, rng = flatland_bridge.vector_env(6, crowded(0)), np.random.default_rng(0)
        (envs := wrap(railways)).reset(seed=0)
        wrecks.append(0)
        for _ in range(300):
            envs.step(keen(rng, envs.num_envs))
            wrecks[-1] += sum(len(deadlocked(railways.view(index))) for index in range(6))
    assert wrecks[0] > wrecks[1] == 0


@pytest.mark.parametrize("seed", range(8))
def test_whatever_a_shielded_agent_did_all_trains_on_the_map_can_still_arrive(seed):
    """At random for a while, and then with no more departures, until the map is empty."""
    env, rng = flatland_bridge.parallel_env(crowded(seed)), np.random.default_rng(seed)
    observations, _ = env.reset(seed=seed)
    endless = env.snapshot().episode.scenario._replace(max_steps=20_000)
    env.restore(env.snapshot()._replace(episode=CompiledEpisode(endless, "4.3.0")))

    def agent(observations, view):
        departs = (view.trains["node"] >= 0) | (view.step < 150)
        return dict(zip(view.agents, keen(rng, 25) * departs, strict=True))

    policy = flatland_bridge.Shield(agent)
    policy.reset(env.view(), seed)
    while env.agents and (env.view().step < 160 or (env.positions() >= 0).any()):
        observations, *_ = env.step(policy.act(observations, env.view()))
    assert (env.positions() < 0).all()
    assert policy.counters()["refused"] > 0 < env.metrics()["delivered"]


def test_the_shield_lets_trains_meet_at_a_siding(railway, train, play):
    env = railway("siding", [train((1, 1, "E"), (1, 12)), train((1, 14, "W"), (1, 2))])
    policy = flatland_bridge.Shield(lambda seen: dict.fromkeys(seen, RailAction.FORWARD))
    metrics = play(env, policy)
    assert (metrics["delivered"], metrics["diverted"]) == (2, 1)
    assert metrics["steps"] < 22  # one after the other would take 26


def test_after_a_restore_the_shield_does_not_repeat_its_last_admission():
    class Told:
        def reset(self, view, seed): ...
        def act(self, observations, view):
            return {"train_0": self.action}

    env = flatland_bridge.parallel_env(Recipe(trains=1, breakdown_rate=0))
    shield, (observations, _) = flatland_bridge.Shield(Told), env.reset(seed=0)
    policy = shield.policy
    shield.reset(env.view())
    moved = 0
    while env.agents:
        snapshot, before = env.snapshot(), env.view().trains["node"][0]
        for policy.action in (RailAction.FORWARD, RailAction.STOP, RailAction.FORWARD):
            env.restore(snapshot)
            env.step(shield.act(observations, env.view()))
            assert policy.action != RailAction.STOP or env.view().trains["node"][0] == before
        moved += env.view().trains["node"][0] != before
    assert moved > 5


def test_rail_policies_have_an_empty_interface():
    policies = *map(make, ("sipp", "sipp_lns", "rail_learned")), flatland_bridge.Shield("sipp")
    assert [dict(each.interface) for each in policies] == [{}] * 4


def test_sipp_lns_takes_no_shield():
    with pytest.raises(ValueError, match="needs no shield"):
        flatland_bridge.Shield("sipp_lns")


def test_a_refused_reset_changes_nothing(tmp_path):
    envs = flatland_bridge.VectorShield(flatland_bridge.vector_env(2))
    seen, _ = envs.reset(seed=1)
    envs.save(tmp_path / "before.pkl")
    for bad in ({"seed": [5, -1]}, {"options": {"settings": {"scenario": Recipe(trains=20)}}}):
        with pytest.raises(ValueError, match=r"whole number|only shrink"):
            envs.reset(**bad)
    envs.save(tmp_path / "after.pkl")
    assert (tmp_path / "before.pkl").read_bytes() == (tmp_path / "after.pkl").read_bytes()
    assert (envs.observe()[0] == seen).all()


def test_a_snapshot_keeps_its_resets_changes_and_needs_no_file(tmp_path):
    flatland_bridge.parallel_env(Recipe(trains=3)).save(file := tmp_path / "three.pkl")
    envs = flatland_bridge.vector_env(1)
    envs.reset(seed=0, options={"settings": {"scenario": file}})
    snapshot = pickle.loads(pickle.dumps(envs.snapshot()))
    envs.reset(seed=5)
    file.unlink()
    flatland_bridge.vector_env(1).restore(snapshot)
    envs.restore(snapshot)
    while envs.final_metrics[0] is None:
        envs.step(np.zeros(10, int))
    assert len(envs.view().trains) == 3


def test_without_departure_delays_breakdowns_last_alike_for_every_policy():
    def repairs(action):
        env = flatland_bridge.parallel_env(Recipe(breakdown_rate=0.01))
        env.reset(seed=0)
        for _ in range(60):  # an action that takes trains onto the map is followed by stops
            waiting = env.view().trains["node"] < 0
            env.step({a: action if w else 4 for a, w in zip(env.agents, waiting, strict=True)})
            yield env.view().trains["broken_steps"].tolist()

    assert list(repairs(0)) == (entered := list(repairs(2)))
    assert np.any(entered)


@pytest.mark.slow
def test_the_adapters_drive_railways():
    ppo = pytest.importorskip("sb3_contrib").MaskablePPO
    check_env_specs = pytest.importorskip("torchrl.envs").check_env_specs
    from baselines.adapters.sb3 import SB3VecEnv
    from baselines.adapters.torchrl import TorchRLEnv

    envs = flatland_bridge.VectorShield(flatland_bridge.vector_env(2, STORMY))
    model = ppo(
        "MlpPolicy", SB3VecEnv(envs), n_steps=500, batch_size=2000, n_epochs=1, device="cpu"
    )
    assert len(model.learn(6000).ep_info_buffer) >= 12
    check_env_specs(batch := TorchRLEnv(flatland_bridge.vector_env(2, STORMY)))
    assert batch.rollout(500, break_when_any_done=False)["next", "done"].sum() >= 2


@pytest.mark.slow
def test_the_training_example_runs(capsys):
    pytest.importorskip("torch")
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "train_rail.py"))
    names["main"](names["Arguments"](railways=2, updates=2, seeds=2))
    assert "| trained |" in capsys.readouterr().out
