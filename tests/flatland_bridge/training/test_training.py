"""What `rail_learned` is trained on, and the training itself."""

import csv

import numpy as np
import pytest

import flatland_bridge
from flatland_bridge.engine.view import RailAction, State
from flatland_bridge.learned.driver import linear_model
from flatland_bridge.settings import RailSettings, Recipe
from flatland_bridge.training import episodes, split
from flatland_bridge.training.fleets import draw_fleets
from flatland_bridge.training.simulator import advance


@pytest.mark.parametrize("seed", range(3))
def test_the_simulator_moves_and_charges_as_flatland_does(break_down, seed):
    env = flatland_bridge.parallel_env(Recipe(trains=12), malfunctions="off", map_seed=seed)
    rng, charged = np.random.default_rng(seed), 0.0
    env.reset(seed=0)
    view = env.view()
    while env.agents:
        actions = rng.choice(5, 12, p=(0.2, 0.25, 0.25, 0.25, 0.05))
        off_map = view.trains["node"] < 0
        actions[off_map & ((actions == RailAction.STOP) | (rng.random(12) < 0.95))] = (
            RailAction.NOTHING
        )
        sound = (view.trains["broken_steps"] == 0) & (view.trains["state"] != State.DONE)
        failures = rng.integers(1, 6, 12) * (sound & (rng.random(12) < 0.02))
        for number in np.flatnonzero(failures):
            break_down(env, number, int(failures[number]))
        env.step(dict(zip(view.agents, actions, strict=True)))
        view, paid = advance(view, actions, failures)
        charged += paid.sum()
        assert view.trains.tolist() == env.view().trains.tolist()
        assert view.served.tolist() == env.view().served.tolist()
    assert 0 < charged == pytest.approx(env.metrics()["penalty_halts"])


def test_no_map_is_in_two_parts_of_the_split():
    seeds = [each.map_seed for each in (*split.TRAINING, *split.VALIDATION, *split.TEST)]
    assert len(set(seeds)) == len(seeds)
    assert min(seeds) >= 1000  # clear of the built-in scenarios, as people usually seed them


def test_fleets_side_by_side_keep_their_own_rails_routes_and_stops(busy):
    maps = [busy.view(), flatland_bridge.parallel_env(Recipe(size=30, stops=2), map_seed=1).view()]
    view = draw_fleets(maps, 4, np.random.default_rng(0))
    assert len(view.network.nodes) == 2 * sum(len(each.network.nodes) for each in maps)
    assert len(set(view.network.nodes["resource"])) == 2 * sum(m.network.resources for m in maps)

    def journeys(view):
        nodes, (services, stops, distances) = view.network.nodes, view.timetable
        for service in services:
            places = [*stops["place"][service.first_stop : service.end_stop], service.target]
            yield (*nodes[service.origin].item()[:3], *distances[places, service.origin])

    assert set(journeys(view)) <= {journey for each in maps for journey in journeys(each)}
    assert view.timetable.services["latest_arrival"].max() < view.max_steps


def test_a_wreck_is_charged_to_the_last_decision_of_each_train(railway, train):
    trains = [train((1, 1, "E"), (1, 14), due=5), train((1, 14, "W"), (1, 1), departs=60)]
    keen, rng = linear_model(1000, detour=-9000), np.random.default_rng(0)
    apart = episodes.play(railway("siding", trains).view(), keen, rng)
    trains[1].departs = 0
    head_on = episodes.play(railway("siding", trains).view(), keen, rng)
    assert (apart.figures["delivered share"], head_on.figures["delivered share"]) == (1, 0)
    assert apart.costs.max() < 100 < 1000 < head_on.costs[head_on.last].min()
    assert apart.last.sum() == head_on.last.sum() == 2


@pytest.mark.slow
def test_a_short_training_learns_and_its_weights_drive(tmp_path, play):
    pytest.importorskip("torch", reason="needs the train extra")
    from baselines.training import catalogue, trainer

    class Short(catalogue.recipe_class("rail_learned")):
        maps = tuple(RailSettings(scenario=Recipe(size=30), map_seed=seed) for seed in range(3))

    weights = trainer.train(Short, tmp_path, rounds=30)
    with (tmp_path / "rail_learned-curve.csv").open() as curve:
        home = [float(row["delivered share"]) for row in csv.DictReader(curve)]
    assert np.mean(home[-3:]) > np.mean(home[:3]) + 0.1
    env = flatland_bridge.parallel_env()
    assert play(env, f"rail_learned(weights={str(weights)!r})")["delivered"] > 0
