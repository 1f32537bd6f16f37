"""What `rail_learned` is trained on, and the training itself."""

import csv

import numpy as np
import pytest

import flatland_bridge
from flatland_bridge.learned.driver import linear_model
from flatland_bridge.training import episodes, split


def test_no_map_is_in_two_parts_of_the_split():
    seeds = [each.map_seed for each in (*split.VALIDATION, *split.TEST)]
    assert len(set(seeds)) == len(seeds)
    assert {each.generator for each in split.TEST} == {"flatland"}  # which training never uses


def test_a_train_that_never_sets_out_pays_for_it_and_a_punctual_one_pays_nothing(railway, train):
    env, rng = railway("siding", [train((1, 1, "E"), (1, 14))]), np.random.default_rng(0)
    twins = [env._railway.episode.copy() for _ in range(3)]
    bold = episodes.play(twins[:2], linear_model(1000, detour=-9000), rng)
    assert (bold.figures["delivered share"], bold.last.sum()) == (1, 2)
    assert abs(bold.costs).sum() < 0.01
    shy = episodes.play(twins[2:], linear_model(-1000), rng)
    assert shy.costs.sum() > 0.5 + 5 * 14 / 200


@pytest.mark.slow
def test_a_short_training_learns_and_its_weights_drive(tmp_path, play):
    pytest.importorskip("torch", reason="needs the train extra")
    from baselines.training import catalogue, trainer

    class Short(catalogue.recipe_class("rail_learned")):
        railways = 4

    weights = trainer.train(Short, tmp_path, rounds=20)
    with (tmp_path / "rail_learned-curve.csv").open() as curve:
        scores = [float(row["score"]) for row in csv.DictReader(curve)]
    assert np.mean(scores[-5:]) > np.mean(scores[:5]) + 0.03
    env = flatland_bridge.parallel_env()
    assert play(env, f"rail_learned(weights={str(weights)!r})")["delivered"] > 0
