import pickle
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import flatland_bridge
from flatland_bridge.domain import RAIL
from flatland_bridge.engine.view import RailAction, State
from flatland_bridge.settings import Recipe

EAST_BOUND, WEST_BOUND = ((0, 1, "E"), (0, 14)), ((0, 14, "W"), (0, 1))


def drive(env, steps=10_000, action=RailAction.FORWARD):
    """Give every train the same action, and return each one's total reward."""
    totals = dict.fromkeys(env.possible_agents, 0.0)
    while env.agents and (steps := steps - 1) >= 0:
        for agent, reward in env.step(dict.fromkeys(env.agents, action))[1].items():
            totals[agent] += reward
    return totals


def day(env, seed):
    env.reset(seed=seed)
    drive(env, 80)
    return env.metrics()["trajectory_hash"]


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.filterwarnings("error::UserWarning:pettingzoo")
def test_pettingzoo_api_and_seeds(version, request):
    if version == "v0":
        request.getfixturevalue("flatland_version")

    def registered():
        return pettingzoo.make("parallel", f"fleetgym/rail-{version}")

    parallel_api_test(registered(), num_cycles=500)
    parallel_seed_test(registered, num_cycles=100)


def test_a_seed_fixes_the_day_and_every_reset_rewinds_it(busy):
    first, following = day(busy, 5), day(busy, None)
    assert len({first, following, day(busy, 6)}) == 3
    assert (day(busy, 5), day(busy, None)) == (first, following)


def test_a_file_obeys_the_seed_unless_its_saved_malfunctions_are_asked_for(
    scenario_file, train, flatland_version
):
    from flatland.envs.persistence import RailEnvPersister
    from flatland.envs.rewards import ECML2026Rewards

    path = scenario_file("line", [train(*EAST_BOUND, due=10)] * 3, breakdowns=(0.1, 2, 9))
    seeded, saved, off = (
        flatland_bridge.parallel_env(path, malfunctions=mode, rules=flatland_version)
        for mode in ("seeded", "saved", "off")
    )
    assert day(seeded, 1) != day(seeded, 2)
    assert day(saved, 1) == day(saved, 2) != day(off, 1) == day(off, 2)
    assert off.view().hazards == ()
    assert saved.view().hazards[0][1:] == (3, 10, False)

    plain, _ = RailEnvPersister.load_new(path, rewards=ECML2026Rewards())
    totals = np.zeros(3)
    while not plain.dones["__all__"]:
        totals += [float(r) for r in plain.step(dict.fromkeys(range(3), 2))[1].values()]
    saved.reset()
    assert list(drive(saved).values()) == totals.tolist()
    assert totals.sum() < 0


def test_dice_rolled_before_saving_do_not_override_the_seed(scenario_file, train):
    path = scenario_file("line", [train(*EAST_BOUND)], breakdowns=(0.2, 3, 3))
    saved = pickle.loads(path.read_bytes())
    dice = np.random.RandomState(3).get_state()
    saved["effects_generator"]["specs"]["kwargs"]["malfunction_cached_random_state"] = dice
    path.write_bytes(pickle.dumps(saved))
    env = flatland_bridge.parallel_env(path)
    assert day(env, 1) != day(env, 2)


def test_later_episodes_keep_bridges_speeds_and_a_clean_record(railway, train):
    stop = ([(3, 2, "E")], 50, 0)
    env = railway("bridge", [train((3, 1, "E"), (3, 5), stops=[stop]), train((1, 3, "S"), (4, 3))])
    drive(env, 3)
    drive(env, 2, RailAction.STOP)
    assert env.metrics()["stops_served"] == 1
    env.reset(seed=0)
    drive(env, 4)
    assert env.positions().tolist() == [[3, 3], [3, 3]]
    drive(env)
    metrics = env.metrics()
    assert (metrics["delivered"], metrics["penalty_halts"]) == (2, 0)
    assert metrics["penalty_stops_skipped"] == 50


def test_arrival_terminates_and_the_time_limit_truncates(railway, train):
    env = railway("line", [train((0, 10, "E"), (0, 12)), train(*EAST_BOUND)], steps=8)
    drive(env, 3)
    _, _, terminations, truncations, _ = env.step({})
    assert (terminations, env.agents) == ({"train_0": True, "train_1": False}, ["train_1"])
    assert not any(truncations.values())
    drive(env, 3)
    _, rewards, terminations, truncations, _ = env.step({})
    assert (rewards, terminations) == ({"train_1": -100}, {"train_1": False})
    assert (truncations, env.agents) == ({"train_1": True}, [])
    with pytest.raises(ValueError, match="reset"):
        env.step({})


def test_a_train_stranded_at_the_end_is_charged_from_where_it_stands(railway, train):
    env = railway("line", [train(*EAST_BOUND, due=0)], steps=150)
    drive(env, 7)
    drive(env, action=RailAction.STOP)
    assert env.positions().tolist() == [[0, 6]]
    assert env.metrics()["penalty_not_reached"] == 150 + 9  # columns 6 to 14


def test_metrics_account_for_every_reward(busy):
    busy.reset(seed=1)
    totals = np.array(list(drive(busy).values()))
    metrics, limit = busy.metrics(), busy.view().max_steps
    penalties = [metrics[key] for key in RAIL.columns(metrics) if key.startswith("penalty_")]
    assert sum(penalties) == pytest.approx(-totals.sum())
    assert totals.min() < -limit
    assert metrics["score"] == pytest.approx(1 + np.maximum(totals, -limit).mean() / limit)


def test_a_head_on_is_a_deadlock_and_so_is_the_queue_behind_it(railway, train):
    env = railway("line", [train(*EAST_BOUND), train(*WEST_BOUND), train(*EAST_BOUND)])
    drive(env, 5)
    drive(env, 1, RailAction.STOP)
    assert env.metrics()["deadlocked"] == 0
    drive(env, 20)
    assert env.metrics()["deadlocked"] == 3


def test_the_view_prices_a_brake_as_this_flatland_does(railway, train):
    env = railway("line", [train(*EAST_BOUND, speed="4/5")])
    drive(env, 4)
    charged = -drive(env, 3, RailAction.STOP)["train_0"]
    assert charged == env.view().penalties.own_brake * 0.8
    assert charged == {"4.2.6": 200, "4.3.0": 0}[env.metrics()["flatland_version"]]


@pytest.mark.parametrize("departs", [0, 1, 2, 7])
@pytest.mark.parametrize("broken", [0, 1, 5, 6, 9])
def test_earliest_entry_is_exact(railway, train, break_down, departs, broken):
    from flatland_bridge.engine.view import earliest_entry

    env = railway("line", [train(*EAST_BOUND, departs=departs)])
    if broken:
        break_down(env, 0, broken)
        env.step({})
    view = env.view()
    expected = earliest_entry(view.timetable.services[0], view.trains[0], view.step)
    drive(env, expected - view.step - 1)
    assert env.positions()[0, 0] == -1
    drive(env, 1)
    assert env.positions()[0].tolist() == [0, 1]


def test_a_repaired_train_does_not_enter_on_top_of_another(railway, train, break_down):
    env = railway("line", [train(*EAST_BOUND), train(*EAST_BOUND)])
    break_down(env, 1, 3)
    drive(env, 2)
    drive(env, 4, RailAction.STOP)
    assert env.positions().tolist() == [[0, 1], [-1, -1]]


def test_an_arrived_train_does_not_block_a_departure(railway, train):
    env = railway("line", [train((0, 1, "E"), (0, 3)), train((0, 3, "E"), (0, 9), departs=5)])
    drive(env)
    assert env.metrics()["score"] == 1


@pytest.mark.parametrize("action", [7, -1, None, 1.5, "2", np.array([1, 2])])
def test_a_bad_action_is_refused_before_anything_moves(railway, train, action):
    env = railway("line", [train(*EAST_BOUND), train(*WEST_BOUND)])
    with pytest.raises(ValueError, match="action of train_1"):
        env.step({"train_0": 2, "train_1": action})
    with pytest.raises(ValueError, match="Unknown agent 'train_2'"):
        env.step({"train_2": 2})
    env.step({"train_0": np.array(2), "train_1": np.int32(2)})
    assert env.view().step == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scenario": "rail_smal"}, "Did you mean 'rail_small'"),
        ({"scenario": "missing.pkl"}, "Cannot read missing.pkl"),
        ({"scenario": "some.pkl", "map_seed": 2}, "has its own map"),
        ({"malfunctions": "yes"}, "malfunctions"),
        ({"observation_builder": "tree"}, "observation_builder"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        flatland_bridge.parallel_env(**settings)


def test_the_view_is_a_read_only_snapshot_of_plain_data(busy):
    def leaves(value):
        return [x for part in value for x in leaves(part)] if isinstance(value, tuple) else [value]

    busy.reset(seed=0)
    view = busy.view()
    drive(busy, 100)
    assert (view.step, set(view.trains["state"])) == (0, {State.WAITING})
    for leaf in leaves(busy.view()):
        assert isinstance(leaf, int | float | str) or not leaf.flags.writeable
    assert busy.state_space.contains(busy.state())


@pytest.mark.parametrize("part", [{}, {"engine": "flatland"}, {"generator": "flatland"}])
def test_map_seed_picks_the_map_and_pickling_keeps_it(part, flatland_version):
    before = random.getstate()
    one, two = (
        flatland_bridge.parallel_env(Recipe(trains=2), map_seed=seed, **part) for seed in (1, 2)
    )
    assert random.getstate() == before
    assert (
        one.render("ansi") != two.render("ansi") == pickle.loads(pickle.dumps(two)).render("ansi")
    )


def test_flatlands_tree_observation_follows_each_episode(scenario_file, train):
    from flatland.envs.observations import TreeObsForRailEnv
    from flatland.envs.predictions import ShortestPathPredictorForRailEnv

    builder = TreeObsForRailEnv(2, ShortestPathPredictorForRailEnv(10))
    env = flatland_bridge.parallel_env(
        scenario_file("line", [train(*EAST_BOUND)]), observation_builder=builder
    )
    for _ in range(2):
        assert env.reset()[0]["train_0"].dist_min_to_target == 13
        drive(env, 4)
        assert env.step({})[0]["train_0"].dist_min_to_target == 10


def test_rendering_shows_each_train_where_it_is(railway, train, break_down):
    from flatland_bridge.render import COLOURS

    env = railway("siding", [train((1, 1, "E"), (1, 14)), train((1, 14, "W"), (1, 1))])
    drive(env, 3)
    break_down(env, 1, 5)
    drive(env, 1)
    assert env.render("ansi").splitlines() == ["     ......     ", "...>.+....+..x.."]
    frame = env.render("rgb_array")
    size = frame.shape[0] // 2
    for (row, column), state in zip(env.positions(), (State.MOVING, State.BROKEN), strict=True):
        assert tuple(frame[row * size + size // 2, column * size + size // 2]) == COLOURS[state]
