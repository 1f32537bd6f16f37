"""`rail_learned`: the rules around the network, and what the shipped weights add to them."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

import flatland_bridge
from baselines import make
from flatland_bridge.engine.view import State
from flatland_bridge.learned.driver import OBSERVATION, linear_model
from flatland_bridge.training.split import TEST

EAST, WEST = ((1, 1, "E"), (1, 12)), ((1, 12, "W"), (1, 1))
ALONG_THE_LINE = ((0, 1, "E"), (0, 14))


@pytest.fixture
def rule(tmp_path):
    """The policy's name, with a weighted sum in place of the network."""

    def save(bias, shield=True, **weights):
        linear_model(bias, **weights).save(tmp_path / "règle 1.safetensors")
        return f"rail_learned(weights={str(tmp_path / 'règle 1.safetensors')!r}, shield={shield})"

    return save


def test_the_weights_decide_whether_to_leave_which_way_and_whether_to_halt(
    railway, train, play, rule
):
    env = railway("siding", [train(*EAST)])
    assert play(env, rule(-1))["penalty_cancelled"] > 0
    short, long = (play(env, rule(2, detour=sign))["steps"] for sign in (-1, 1))
    assert long == short + 2
    assert play(env, rule(1, moving=-2))["steps"] > short


def test_only_the_shield_rules_out_a_head_on(railway, train, play, rule):
    env = railway("siding", [train(*EAST), train(*WEST)])
    assert play(env, rule(2, shield=False, detour=-1))["deadlocked"] == 2
    assert play(env, rule(2, detour=-1))["delivered"] == 2
    assert play(env, "rail_learned")["delivered"] == 2


def test_no_answer_halts_on_a_symmetric_switch(railway, train, play, rule):
    env = railway("fork", [train(*EAST, speed="1/2")])
    halted_on = set()

    def note(_, view):
        if view.trains[0].state == State.STOPPED:
            halted_on.add(tuple(env.positions()[0]))

    assert play(env, rule(1, moving=-2), watch=note)["delivered"] == 1
    assert halted_on == {(1, 4), (0, 9)}  # before each junction


def test_a_train_brakes_once_rather_than_push_a_broken_one(railway, train, play, rule):
    env = railway("line", [train(*ALONG_THE_LINE), train(*ALONG_THE_LINE, departs=5)])
    metrics = play(env, rule(1), failures={10: (0, 30)})
    assert metrics["delivered"] == 2
    assert metrics["penalty_halts"] == env.view().penalties.own_brake


def test_a_train_that_cannot_arrive_is_not_launched(railway, train, play, rule):
    trains = [train((3, 1, "E"), (1, 3)), train((3, 1, "E"), (3, 5), speed="1/10")]
    metrics = play(railway("bridge", [*trains, train((3, 1, "E"), (3, 1))], steps=30), rule(1))
    assert (metrics["delivered"], metrics["penalty_not_reached"]) == (1, 0)


def test_it_can_take_over_at_any_step(busy, play):
    def start_afresh(policy, view):
        if view.step % 25 == 0:
            policy.reset(view)

    metrics = play(busy, "rail_learned", watch=start_afresh)
    assert (metrics["deadlocked"], metrics["delivered"] > 6) == (0, True)


def test_the_released_weights_still_drive(busy, play):
    weights = Path(__file__).with_name("released.safetensors")
    assert play(busy, make("rail_learned", weights=weights))["delivered"] > 6


def test_weights_for_other_inputs_and_damaged_ones_are_refused(tmp_path):
    path, reordered = tmp_path / "own.safetensors", OBSERVATION["inputs"][::-1]
    dataclasses.replace(linear_model(1), observation=OBSERVATION | {"inputs": reordered}).save(path)
    with pytest.raises(ValueError, match="another observation layout"):
        make("rail_learned", weights=path)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ValueError, match="damaged"):
        make("rail_learned", weights=path)


def test_the_shipped_weights_are_small_and_run_without_pytorch(scenario_file, train):
    assert make("rail_learned").options.weights.stat().st_size < 1 << 20
    code = (
        "import sys; sys.modules['torch'] = None; from baselines.cli import main;"
        "sys.argv[1:] = ['run', '--policy', 'rail_learned', '--scenario', sys.argv[1]]; main()"
    )
    path = scenario_file("siding", [train(*EAST)])
    shown = subprocess.check_output([sys.executable, "-c", code, path], cwd=path.parent, text=True)
    assert "delivered" in shown


@pytest.mark.slow
def test_on_held_out_maps_it_brings_far_more_home_than_shortest_routes_do(
    play, rule, flatland_version
):
    envs = [flatland_bridge.parallel_env(**dict(settings)) for settings in TEST[:5]]
    learned, shortest = (
        sum(play(env, name)["delivered_share"] for env in envs) / len(envs)
        for name in ("rail_learned", rule(2, shield=False, detour=-1))
    )
    assert learned > shortest + 0.25
