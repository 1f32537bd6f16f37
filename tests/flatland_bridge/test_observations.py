import numpy as np
import pytest

from flatland_bridge.observations import FEATURES


def after(env, steps, **actions):
    """Each train's named features and its mask, after running forward."""
    for _ in range(steps):
        seen, _, _, _, infos = env.step(dict.fromkeys(env.agents, 2) | actions)
    named = [dict(zip(FEATURES, row.tolist(), strict=True)) for row in seen.values()]
    return named, [info["action_mask"].tolist() for info in infos.values()]


def test_each_branch_shows_its_detour_and_the_oncoming_train(railway, train):
    env = railway("siding", [train((1, 4, "E"), (1, 14), due=40), train((1, 9, "W"), (1, 1))])
    (mine, theirs), masks = after(env, 3)
    assert env.positions().tolist() == [[1, 5], [1, 8]]
    assert masks == [[1, 1, 1, 0, 1], [1, 0, 1, 0, 1]]
    assert (mine["left_open"], mine["forward_open"], mine["right_open"]) == (1, 1, 0)
    assert (mine["left_detour"], mine["forward_detour"]) == (2 / 64, 0)
    assert (mine["left_opposing"], mine["forward_opposing"]) == (0, 1 - 2 / 64)
    assert (mine["forward_head_on"], theirs["forward_head_on"]) == (1, 0)  # mine can still turn
    assert (mine["distance"], mine["slack"]) == (9 / 256, (40 - 3 - 9) / 256)


def test_an_oncoming_train_beyond_a_siding_is_no_head_on(railway, train):
    env = railway("siding", [train((1, 1, "E"), (1, 14)), train((1, 13, "W"), (1, 1))])
    (mine, _), _ = after(env, 2)
    assert (mine["forward_opposing_count"], mine["forward_head_on"]) == (1 / 4, 0)
    assert (mine["forward_switch"], mine["forward_merge"]) == (1 - 3 / 64, 1 - 9 / 64)


def test_a_broken_leader_is_seen_with_its_repair_time(railway, train, break_down):
    env = railway("line", [train((0, 1, "E"), (0, 14)), train((0, 6, "E"), (0, 14), speed="1/2")])
    after(env, 2)
    break_down(env, 1, 9)
    (mine, leader), masks = after(env, 1)
    assert mine["forward_stopped"] == mine["forward_leader"] == 1 - 3 / 64
    assert (mine["forward_stopped_steps"], mine["forward_leader_speed"]) == (8 / 64, 0.5)
    assert (mine["forward_opposing"], leader["held"], leader["follower"]) == (0, 8 / 64, 1 - 3 / 64)
    assert masks[1] == [1, 0, 0, 0, 0]


@pytest.mark.parametrize(("name", "rival"), [("crossing", 1 - 1 / 64), ("bridge", 0)])
def test_a_rival_for_a_crossing_is_seen_unless_it_is_level_free(railway, train, name, rival):
    env = railway(name, [train((3, 1, "E"), (3, 5)), train((1, 3, "S"), (4, 3))])
    assert after(env, 2)[0][0]["forward_rival"] == rival


def test_a_stop_is_shown_until_it_is_served(railway, train):
    env = railway("line", [train((0, 1, "E"), (0, 14), stops=[([(0, 3, "E")], 20, 0)])])
    (mine,), _ = after(env, 4)
    assert (mine["at_stop"], mine["stop_slack"]) == (1, 16 / 256)
    (mine,), _ = after(env, 1, train_0=4)
    assert (mine["at_stop"], mine["forward_to_stop"], mine["standing"]) == (0, 1, 1)


def test_a_symmetric_switch_allows_only_turns(railway, train):
    assert after(railway("fork", [train((1, 4, "E"), (1, 12))]), 3)[1] == [[1, 1, 0, 1, 0]]


def test_random_play_stays_in_the_space_and_never_reuses_an_array(busy):
    random = np.random.default_rng(0)
    seen, infos = busy.reset(seed=3)
    kept = []
    for _ in range(200):
        assert all(busy.observation_space(agent).contains(row) for agent, row in seen.items())
        kept += [(row, row.copy()) for row in seen.values()]
        actions = {a: random.choice(np.flatnonzero(infos[a]["action_mask"])) for a in busy.agents}
        seen, _, _, _, infos = busy.step(actions)
    assert all(np.array_equal(*pair) for pair in kept)
