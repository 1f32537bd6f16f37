import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from baselines.cli import main
from tests.support import run
from warehouse_env import load_layout

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow

from baselines.training import trainer  # noqa: E402
from baselines.training.catalogue import recipe_class  # noqa: E402
from baselines.training.reinforcement import _sum_nearby  # noqa: E402

KIVA = {"map": "kiva", "task": "goals", "robots": 60, "max_cycles": 200}


def train(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(["train", *map(str, arguments)])
    return ending.value.code


@pytest.mark.parametrize(("name", "rounds"), [("learned", 1), ("learned_local", 6)])
def test_a_few_rounds_from_nothing_beat_pibt_or_come_near(name, rounds, tmp_path):
    assert train(name, "--rounds", rounds, "--out", tmp_path) == 0
    trained = run(f"{name}(weights={str(tmp_path / f'{name}.safetensors')!r})", **KIVA)
    assert trained["goals"] > 0.8 * run("pibt", **KIVA)["goals"]
    assert (tmp_path / f"{name}-curve.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    recipe, played = recipe_class("learned_local"), []

    class Interrupted(recipe):
        def train_round(self, done, rng):
            played.append(done)
            figures = super().train_round(done, rng)
            if len(played) == 2:
                raise KeyboardInterrupt
            return figures

    with pytest.raises(KeyboardInterrupt):
        trainer.train(Interrupted, tmp_path / "stopped", rounds=2)
    resumed = trainer.train(Interrupted, tmp_path / "stopped", rounds=2)
    assert played == [0, 0.5, 0.5]
    assert resumed.read_bytes() == trainer.train(recipe, tmp_path, rounds=2).read_bytes()
    with (tmp_path / "stopped" / "learned_local-curve.csv").open() as file:
        assert [row["round"] for row in csv.DictReader(file)] == ["1", "2"]


def test_nothing_is_overwritten_or_resumed_wrongly(tmp_path, capsys):
    def refused(*arguments):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        assert train("learned_allocation", "--out", tmp_path, *arguments) == 2
        assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
        return capsys.readouterr().err

    assert train("learned_allocation", "--rounds", 1, "--out", tmp_path) == 0
    assert "--rounds 1 --seed 0`. Run that" in refused("--rounds", 2)
    assert "cannot use 'abacus'" in refused("--device", "abacus")
    checkpoint = tmp_path / "learned_allocation.checkpoint"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    assert "damaged" in refused("--rounds", 1)
    checkpoint.unlink()
    assert "exists already" in refused("--rounds", 1)


def test_numpy_runs_a_network_as_pytorch_does():
    recipe = recipe_class("learned")(torch.device("cpu"))
    rows = torch.randn(7, recipe.observation["size"])
    expected = recipe.network.double()(rows.double()).detach().numpy()
    assert recipe.model()(rows.numpy()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("critic", ["--no-central-critic", "--central-critic"])
def test_the_single_file_ppo_learns(critic, tmp_path):
    example = Path(__file__).parents[3] / "examples" / "train_ppo.py"
    command = [sys.executable, example, critic, "--updates=24", "--warehouses=4", "--seeds=1"]
    output = subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=tmp_path
    ).stdout
    curve = np.array(re.findall(r"([\d.]+) goals a step", output), float)
    assert curve[-1] > 2 * curve[0]
    assert all(f"| {name} |" in output for name in ("ppo", "pibt", "flow"))


def test_a_robot_taken_away_adds_nothing_to_the_advantages_of_others():
    layout = load_layout("....\n....")
    sums = _sum_nearby(np.array([[1.0, 10.0, 100.0, 1000.0]]), np.array([[0, 2, -1, 6]]), layout)
    assert sums[0, [0, 1, 3]].tolist() == [11, 1011, 1010]
