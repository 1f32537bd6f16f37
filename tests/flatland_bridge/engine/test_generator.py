import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from flatland_bridge.engine.generator import generate
from flatland_bridge.engine.network import edges
from flatland_bridge.settings import Recipe


def draw(seed):
    rng = np.random.default_rng(seed)
    ranges = {
        "size": (25, 70),
        "cities": (2, 14),
        "tracks": (1, 5),
        "platforms": (1, 5),
        "stops": (0, 7),
    }
    return Recipe(**{name: rng.integers(*ends) for name, ends in ranges.items()})


@pytest.mark.parametrize("seed", range(40))
def test_every_train_can_call_at_its_stops_and_arrive_in_time(seed):
    recipe = draw(seed)
    grid, _, network, (services, stops, distances), max_steps, *_ = generate(recipe, seed)
    assert (grid.shape, len(stops)) == ((recipe.size,) * 2, recipe.trains * recipe.stops)
    assert network.nodes["exits"].min() == network.nodes["entries"].min() == 1
    graph = sparse.csr_array((np.ones(len(edges(network)[0])), edges(network)))
    for service in services:
        cells = csgraph.dijkstra(graph, indices=service.origin)
        for place in (*stops["place"][service.first_stop : service.end_stop], service.target):
            assert distances[place, service.origin] == cells[distances[place] == 0].min() < np.inf
        called = distances[stops["place"][service.first_stop : service.end_stop]] == 0
        assert not (called & (distances[service.target] == 0)).any()  # it would leave the map
        running = distances[service.target, service.origin] * service.cell_length / service.speed
        assert 0 < running < service.latest_arrival - service.earliest_departure
        assert service.latest_arrival <= max_steps


@pytest.mark.usefixtures("flatland_version")
def test_all_track_is_of_flatlands_own_kinds():
    from flatland.envs.grid.rail_env_grid import RailEnvTransitions

    kinds = np.unique(
        np.concatenate([generate(draw(seed), seed).grid.ravel() for seed in range(40)])
    )
    assert all(map(RailEnvTransitions().is_valid, kinds.tolist()))
    assert len(kinds) > 12


def test_a_seed_gives_one_railway_and_another_seed_another():
    first, again, other = (generate(Recipe(), seed) for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first.grid, other.grid)
