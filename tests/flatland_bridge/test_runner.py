import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import flatland_bridge

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def path(scenario_file, train):
    stop = ([(1, 7, "E"), (0, 7, "E")], 30, 12)
    east = [train((1, 1, "E"), (1, 14), speed=v, due=25, stops=[stop]) for v in (1, "3/5")]
    west = [train((1, 14, "W"), (1, 1), speed=v, due=25) for v in ("4/5", "1/2")]
    return scenario_file("siding", east + west, steps=600, breakdowns=(0.03, 3, 12))


def as_scored(path):
    rules = flatland_bridge.require_flatland()
    return flatland_bridge.parallel_env(path, malfunctions="saved", rules=rules)


def evaluated_score(folder):
    """The score of a recorded run, once Flatland's evaluator has replayed and checked each step."""
    from flatland.core.grid.grid4_utils import get_new_position
    from flatland.envs.rewards import ECML2026Rewards
    from flatland.evaluators.trajectory_evaluator import TrajectoryEvaluator
    from flatland.trajectories.trajectories import Trajectory

    get_new_position.cache_clear()  # other tests run Flatland's generators, which spoil it
    trajectory = Trajectory.load_existing(data_dir=folder, ep_id="run")
    TrajectoryEvaluator(trajectory).evaluate(rewards=ECML2026Rewards())
    return trajectory.trains_arrived_lookup()["normalized_reward"]


@pytest.mark.parametrize(
    ("name", "wrapper"),
    [("sipp", "Sipp"), ("sipp_lns", "SippLns"), ("rail_learned", "RailLearned")],
)
def test_flatlands_runner_and_evaluator_agree_with_metrics(path, tmp_path, play, name, wrapper):
    from flatland.trajectories.policy_runner import generate_trajectory_from_policy

    arguments = {
        "--data-dir": tmp_path,
        "--env-path": path,
        "--ep-id": "run",
        "--policy": f"flatland_bridge.runner.{wrapper}",
        "--obs-builder": "flatland_bridge.runner.ViewBuilder",
        "--rewards": "flatland.envs.rewards.ECML2026Rewards",
        "--snapshot-interval": 0,
    }
    words = [f"{flag}={value}" for flag, value in arguments.items()]
    generate_trajectory_from_policy(words, standalone_mode=False)
    ours = play(as_scored(path), name)["score"]
    assert 0 < ours < 1
    assert evaluated_score(tmp_path) == pytest.approx(ours)


@pytest.mark.slow
def test_the_dockerfiles_command_scores_a_competition_file_as_we_do(data, tmp_path, play):
    recipe = (EXAMPLES / "flatland_submission" / "Dockerfile").read_text()
    variables = dict(word.split("=") for word in recipe.split() if "=flatland" in word)
    path = data / "flatland" / "curriculum" / "24_scene_1_ll-4_a-25.pkl"
    command = Path(sys.executable).with_name("flatland-trajectory-generate-from-policy")
    arguments = ["--data-dir", tmp_path, "--env-path", path, "--ep-id", "run"]
    subprocess.run(
        [command, "--snapshot-interval", "0", *arguments], env=os.environ | variables, check=True
    )
    ours = play(as_scored(path), "sipp_lns")["score"]
    assert evaluated_score(tmp_path) == pytest.approx(ours)


def test_another_observation_builder_is_refused():
    from flatland_bridge.runner import FlatlandPolicy

    with pytest.raises(ValueError, match="ViewBuilder"):
        FlatlandPolicy("sipp").act_many([0], [True])


def test_the_example_runs(path, tmp_path, capsys):
    example = runpy.run_path(str(EXAMPLES / "flatland_dispatch.py"))
    example["main"](example["Arguments"](scenario=str(path), picture=str(tmp_path / "it.png")))
    assert "delivered_share        1.0" in capsys.readouterr().out
    assert (tmp_path / "it.png").read_bytes().startswith(b"\x89PNG")


def test_the_manuals_sample_runs(capsys):
    manual = (EXAMPLES.parent / "docs" / "flatland.md").read_text(encoding="utf-8")
    exec(manual.split("```python\n")[1].split("```")[0], {})
    score, delivered = map(float, capsys.readouterr().out.split())
    assert 0.5 < score <= delivered == 1
