import numpy as np
import pytest

from flatland_bridge.observations import FEATURES, observe


def near(apart):
    return pytest.approx(8 / (8 + apart))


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
    assert (mine["left_opposing"], mine["forward_opposing"]) == (0, near(2))
    assert (mine["forward_head_on"], mine["left_head_on"], theirs["forward_head_on"]) == (1, 0, 1)
    assert (mine["forward_passable"], mine["left_passable"]) == (0, 1)
    assert (mine["forward_clear"], mine["left_clear"], mine["left_clear_detour"]) == (0, 1, 2 / 64)
    assert (mine["forward_exposed"], mine["left_exposed"], mine["in_the_way"]) == (1, 0, near(3))
    assert (mine["distance"], mine["slack"]) == (9 / 256, (40 - 3 - 9) / 256)


def test_an_oncoming_train_beyond_a_siding_is_no_head_on(railway, train):
    env = railway("siding", [train((1, 1, "E"), (1, 14)), train((1, 13, "W"), (1, 1))])
    (mine, _), _ = after(env, 2)
    assert (mine["forward_opposing_count"], mine["forward_head_on"]) == (1 / 4, 0)
    assert (mine["forward_switch"], mine["forward_merge"]) == (near(3), near(9))
    # On their shortest routes they meet at (1, 7), and either could turn off before.
    assert (mine["forward_meeting"], mine["forward_meeting_outranked"]) == (near(5), 0)
    assert mine["forward_meeting_switches"] == mine["forward_meeting_their_switches"] == 1 / 4
    assert (mine["forward_clear"], mine["forward_clear_detour"]) == (1, 2 / 64)


def test_a_broken_leader_is_seen_with_its_repair_time(railway, train, break_down):
    env = railway("line", [train((0, 1, "E"), (0, 14)), train((0, 6, "E"), (0, 14), speed="1/2")])
    after(env, 2)
    break_down(env, 1, 9)
    (mine, leader), masks = after(env, 1)
    assert mine["forward_stopped"] == mine["forward_leader"] == near(3)
    assert (mine["forward_stopped_steps"], mine["forward_leader_speed"]) == (8 / 64, 0.5)
    assert (mine["forward_opposing"], leader["held"], leader["follower"]) == (0, 8 / 64, near(4))
    assert (mine["forward_catching"], mine["forward_clear"]) == (near(3), 0)
    assert masks[1] == [1, 0, 0, 0, 0]


@pytest.mark.parametrize(("name", "rival"), [("crossing", near(1)), ("bridge", 0)])
def test_a_rival_for_a_crossing_is_seen_unless_it_is_level_free(railway, train, name, rival):
    env = railway(name, [train((3, 1, "E"), (3, 5)), train((1, 3, "S"), (4, 3))])
    (first, second), _ = after(env, 2)
    assert (first["forward_chased"], first["forward_catching"]) == (rival, 0)
    assert (second["forward_chased"], second["forward_catching"]) == (0, rival)


def test_a_train_off_the_map_looks_from_its_origin_and_counts_refuges(railway, train):
    env = railway("corridor", [train((1, 3, "E"), (1, 31)), train((1, 20, "W"), (0, 3))])
    (mine, _), _ = after(env, 2, train_0=0)
    assert (mine["off_map"], mine["forward_opposing"]) == (1, near(17))
    # It could wait on its origin: the other train turns off at the next cell.
    assert (mine["forward_meeting_refuges"], mine["forward_sidings"]) == (1 / 8, 1 / 8)
    assert (mine["forward_passable"], mine["forward_head_on"], mine["forward_exposed"]) == (0, 0, 0)


def test_track_beyond_the_meeting_is_no_refuge(railway, train):
    env = railway("line", [train((0, 1, "E"), (0, 14)), train((0, 14, "W"), (0, 1))])
    (mine, _), _ = after(env, 3)
    assert (mine["forward_head_on"], mine["forward_sidings"], mine["forward_refuges"]) == (1, 0, 0)


def test_some_trains_can_be_observed_alone(busy):
    busy.reset(seed=0)
    after(busy, 90)
    for some, whole in zip(observe(busy.view(), [7, 2]), observe(busy.view()), strict=True):
        assert np.array_equal(some, whole[[7, 2]])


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
