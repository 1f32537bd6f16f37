"""Bursts, dead zones, and the price of a safety stop."""

import numpy as np
import pytest

import warehouse_env
from tests.support import LEFT, RIGHT, WAIT, placed, random_actions, run, started, step
from warehouse_env import Outcome

OPEN = "\n".join(["." * 12] * 10)
ZONE = {"rows": [0, 4], "columns": [2, 11], "loss": 0.6}


def silences(moving=False, steps=3000, seed=0, **settings):
    """(steps, robots) Whether each report was lost, and the robots' true rows and columns."""
    world = {"map": OPEN, "task": "goals", "robots": 40, "observation": "compact"}
    env, rng = started(seed, max_cycles=steps, **world | settings), np.random.default_rng(0)
    lost, places = [], []
    while env.agents:
        env.step(random_actions(env, rng) if moving else {})
        lost.append(env.view().report_age > 0)
        places.append(env.positions())
    return np.array(lost), np.array(places)


def mean_run(lost):
    return lost.sum() / (lost[0].sum() + (lost[1:] & ~lost[:-1]).sum())


@pytest.mark.parametrize(
    ("loss", "burst", "length"), [(0.3, 1, 1 / 0.7), (0.1, 4, 4), (0.5, 12.5, 12.5), (0.8, 2, 5)]
)
def test_the_share_lost_and_the_length_of_outages_are_as_set(loss, burst, length):
    lost, _ = silences(message_loss=loss, burst_steps=burst)
    assert lost.mean() == pytest.approx(loss, rel=0.06)
    assert mean_run(lost) == pytest.approx(length, rel=0.06)


@pytest.mark.parametrize("burst", [1, 6])
def test_a_zone_has_its_own_loss_up_to_both_ends(burst):
    lost, places = silences(message_loss=0.1, burst_steps=burst, dead_zones=[ZONE])
    inside = (places[0, :, 0] <= 4) & (places[0, :, 1] >= 2)
    assert ((lost.mean(axis=0) > 0.35) == inside).all()
    assert lost[:, inside].mean() == pytest.approx(0.6, rel=0.06)
    assert lost[:, ~inside].mean() == pytest.approx(0.1, rel=0.15)
    assert mean_run(lost[:, inside]) == pytest.approx(max(burst, 2.5), rel=0.08)


@pytest.mark.parametrize("burst", [1, 6])
def test_one_seed_gives_every_policy_and_control_the_same_outages(burst):
    radio = {"message_loss": 0.2, "burst_steps": burst, "dead_zones": ZONE, "steps": 300}
    (still, here), (moving, there) = silences(**radio), silences(True, control="onboard", **radio)
    zoned = [(at[..., 0] <= 4) & (at[..., 1] >= 2) for at in (here, there)]
    alike = zoned[0] == zoned[1]
    assert 0.3 < alike.mean() < 0.9
    assert (still == moving)[alike].all()
    assert (still != silences(seed=1, **radio)[0]).any()


def test_where_zones_overlap_the_worst_counts_and_the_view_shows_them():
    zones = [ZONE | {"loss": 1}, {"rows": [0, 9], "columns": [0, 11], "loss": 0}]
    lost, places = silences(steps=5, message_loss=0.5, dead_zones=zones)
    assert (lost == ((places[..., 0] <= 4) & (places[..., 1] >= 2))).all()
    assert started(dead_zones=ZONE).view().dead_zones[0].loss == 0.6


@pytest.mark.parametrize("control", ["central", "onboard"])
@pytest.mark.parametrize("price", [0, 3])
def test_a_stopped_robot_stands_for_the_price(control, price):
    env = placed("......", [[0, 2], [0, 3]], control=control, safety_stop_steps=price)
    *_, infos = step(env, RIGHT, LEFT)
    for _ in range(price):
        assert infos["robot_0"]["action_mask"].tolist() == [1, 0, 0, 0, 0]
        *_, infos = step(env, LEFT, WAIT)
        assert (env.positions()[0, 1], env.outcomes()[0]) == (2, Outcome.WAITED)
    assert infos["robot_0"]["action_mask"][LEFT]
    step(env, LEFT, WAIT)
    assert (env.positions()[0, 1], env.metrics()["safety_stops"]) == (1, 2)


def test_driving_into_a_halted_robot_is_a_stop_whatever_that_one_is_told():
    env = placed("......", [[0, 2], [0, 3], [0, 4]], safety_stop_steps=3)
    step(env, RIGHT, LEFT, WAIT)
    step(env, LEFT, LEFT, LEFT)
    assert env.outcomes()[2] == Outcome.STOPPED


@pytest.mark.parametrize("name", ["flow", "pibt", "whca", "learned"])
@pytest.mark.parametrize("route_length", [1, 8])
def test_coordinated_planners_have_no_stop_on_any_radio(name, route_length):
    radio = {"message_loss": 0.3, "burst_steps": 5, "dead_zones": ZONE, "safety_stop_steps": 5}
    metrics = run(
        name, robots=25, order_rate=0.3, max_cycles=500, route_length=route_length, **radio
    )
    assert (metrics["safety_stops"], metrics["violations"]) == (0, 0)
    assert metrics["delivered"] > 5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"dead_zones": [ZONE | {"rows": [4, 15]}]}, "outside the 15 x 38 map"),
        ({"dead_zones": [ZONE | {"columns": [9, 4]}]}, r"\[first, last\]"),
        ({"dead_zones": [ZONE | {"rows": [-1, 4]}]}, r"\[first, last\]"),
        ({"dead_zones": [ZONE | {"loss": 1.5}]}, "less than or equal to 1"),
        ({"dead_zones": [{"rows": [1, 2], "loss": 1}]}, "columns"),
        ({"burst_steps": 0}, "burst_steps"),
        ({"safety_stop_steps": -1}, "safety_stop_steps"),
        ({"control": "onboard", "route_length": 4}, "route_length must be 1"),
        ({"message_size": 2}, "needs control='onboard'"),
        ({"control": "onboard", "message_size": 2, "observation": "grid"}, "no room"),
        ({"control": "onboard", "observation": lambda view: view.cells}, "cannot know"),
    ],
)
def test_bad_settings_name_the_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        warehouse_env.parallel_env(**settings)
