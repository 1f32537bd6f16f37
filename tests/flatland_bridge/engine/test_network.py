import numpy as np
import pytest

import flatland_bridge
from flatland_bridge.engine.network import NO_NODE, UNREACHABLE


@pytest.fixture(params=["fleetgym", "flatland", "fork"])
def env(request, railway, train):
    if request.param == "fork":
        return railway("fork", [train((1, 1, "E"), (1, 12))], engine="flatland")
    return flatland_bridge.parallel_env(engine="flatland", generator=request.param)


def configurations(network):
    return [((int(n.row), int(n.column)), int(n.heading)) for n in network.nodes]


def test_moves_are_flatlands_own(env):
    from flatland.envs.rail_env_action import RailEnvActions

    network, rail = env.view().network, env._railway.episode.rail_env.rail
    named = configurations(network)
    for node, configuration in enumerate(named):
        ahead = {named[each] for each in network.moves[node] if each != NO_NODE}
        assert ahead == set(rail.get_successor_configurations(configuration))
        for turn in np.flatnonzero(network.moves[node] != NO_NODE):
            action = RailEnvActions.from_value(int(turn) + 1)
            reached, _ = rail.apply_action_independent(action, configuration)
            assert reached == named[network.moves[node, turn]]
        refused = rail.apply_action_independent(RailEnvActions.STOP_MOVING, configuration) is None
        assert refused == network.nodes[node].must_turn


def test_distances_are_flatlands_own(env):
    view = env.view()
    nodes = view.network.nodes
    theirs = env._railway.episode.rail_env.distance_map.get()[
        :, nodes["row"], nodes["column"], nodes["heading"]
    ]
    ours = view.timetable.distances[view.timetable.services["target"]]
    np.testing.assert_array_equal(ours, np.minimum(theirs, UNREACHABLE))


@pytest.mark.parametrize(("name", "resources"), [("bridge", 2), ("crossing", 1)])
def test_a_level_free_crossing_is_one_resource_an_axis(railway, train, name, resources):
    network = railway(name, [train((3, 1, "E"), (3, 5))]).view().network
    north, east, south, west = network.nodes["resource"][network.node_at[3, 3]]
    assert (north, east) == (south, west)
    assert len({north, east}) == resources
