import dataclasses
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy

import baselines
from baselines.learned.model import SHIPPED, Model

FILE = SHIPPED / "learned_local.safetensors"


def test_a_model_comes_back_and_computes_what_its_layers_say(tmp_path):
    layers = ((np.array([[1.0, -1]]), np.array([0, 0.5])), (np.array([[2.0], [4]]), np.ones(1)))
    Model("tiny", {"size": 1}, layers, "made so").save(tmp_path / "é a.safetensors")
    model = Model.load(tmp_path / "é a.safetensors", "tiny", {"size": 1})
    assert model(np.array([[3], [-1]], np.float32)).tolist() == [[7], [7]]
    assert model.command == "made so"


def test_any_damage_is_refused(tmp_path):
    content, rng, path = FILE.read_bytes(), np.random.default_rng(0), tmp_path / "w.safetensors"
    header = len(content[8 : 8 + int.from_bytes(content[:8], "little")].rstrip())
    for place in [*rng.integers(header, size=60), *rng.integers(len(content), size=20)]:
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        for damaged in (flipped, content[:place]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"w\.safetensors: (damaged|has format)"):
                baselines.make("learned_local", weights=path)


def test_a_pickle_is_refused_and_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "w.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="no safetensors file"):
        baselines.make("learned", weights=tmp_path / "w.pt")
    assert not (tmp_path / "ran").exists()


def test_weights_for_something_else_are_refused_with_the_reason(tmp_path):
    with pytest.raises(ValueError, match="made for 'learned_local', not for 'learned'"):
        baselines.make("learned", weights=FILE)
    model, path = baselines.make("learned_local").model, tmp_path / "w.safetensors"
    dataclasses.replace(model, observation={**model.observation, "view_radius": 3}).save(path)
    with pytest.raises(ValueError, match="another observation layout: its view_radius is 3"):
        baselines.make("learned_local", weights=path)
    newer = {"fleetgym": json.dumps({"format": 2, "about": {}, "sha256": ""})}
    safetensors.numpy.save_file({"a": np.zeros(1)}, path, newer)
    with pytest.raises(ValueError, match="has format 2; this fleetgym reads format 1"):
        baselines.make("learned_local", weights=path)
