"""What `rail_learned` is trained on, and the training itself."""

import numpy as np
import pytest

import flatland_bridge
from baselines import make
from flatland_bridge.observations import observe
from flatland_bridge.settings import RailSettings, Recipe
from flatland_bridge.training import split
from flatland_bridge.training.simulator import advance
from flatland_bridge.view import Action, State


@pytest.mark.parametrize("seed", range(3))
def test_the_simulator_moves_and_charges_as_flatland_does(break_down, seed):
    env = flatland_bridge.parallel_env(Recipe(trains=12), malfunctions="off", map_seed=seed)
    rng, charged = np.random.default_rng(seed), 0.0
    env.reset(seed=0)
    view = env.view()
    while env.agents:
        actions = rng.choice(5, 12, p=(0.2, 0.25, 0.25, 0.25, 0.05))
        off_map = view.trains["node"] < 0
        actions[off_map & ((actions == Action.STOP) | (rng.random(12) < 0.95))] = Action.NOTHING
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
