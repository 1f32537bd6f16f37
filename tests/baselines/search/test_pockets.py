"""Pockets, against removing each edge in turn; and the two rules, in small scenes."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import baselines
import warehouse_env
from baselines.search.pibt.pockets import Pockets
from tests.support import DOWN, LEFT, RIGHT, UP, WAIT, placed
from warehouse_env.layout.motion import Access, new_motion_graph, set_all_access


def parts(edges, size):
    matrix = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(size, size))
    return connected_components(matrix, directed=False)[1]


@pytest.mark.parametrize("seed", range(30))
def test_depth_counts_the_bridges_from_the_largest_bridgeless_part(seed):
    rng = np.random.default_rng(seed)
    layout = warehouse_env.layout.random_obstacles(7, 9, rng.choice([0.15, 0.3]), seed)
    graph, finder = new_motion_graph(layout), Pockets()
    finder.follow(graph)
    access = np.where(rng.random(layout.size) < 0.08, Access.CLOSED, Access.OPEN).astype(np.uint8)
    set_all_access(graph, access)
    pockets, is_open = finder.follow(graph), (layout.kinds.ravel() > 0) & (access == Access.OPEN)

    edges = np.array([(a, b) for a, row in enumerate(layout.neighbours) for b in row if b > a])
    edges = edges[is_open[edges].all(axis=1)]
    without = [parts(np.delete(edges, edge, axis=0), layout.size) for edge in range(len(edges))]
    bridges = np.array([part[a] != part[b] for part, (a, b) in zip(without, edges, strict=True)])
    floors, bridgeless = parts(edges, layout.size), parts(edges[~bridges], layout.size)
    sizes = np.bincount(bridgeless)[bridgeless]
    assert finder.core_size == sizes[is_open].max()
    for cell in np.flatnonzero(is_open):
        (core, *_) = np.flatnonzero((floors == floors[cell]) & (pockets["depth"] == 0) & is_open)
        assert sizes[core] == sizes[floors == floors[cell]].max()
        assert pockets[cell].depth == sum(part[cell] != part[core] for part in without)
        if pockets[cell].depth:
            mouth, outside = pockets[cell].mouth, pockets[cell].outside
            assert bridgeless[mouth] == bridgeless[cell]
            assert outside in layout.neighbours[mouth]
            assert pockets[outside].depth == pockets[cell].depth - 1


def test_the_core_of_a_tree_is_its_middle():
    graph = new_motion_graph(warehouse_env.load_layout("......."))
    assert Pockets().follow(graph)["depth"].tolist() == [3, 2, 1, 0, 1, 2, 3]


DEAD_END = "#.#\n#.#\n...\n...\n..."


def first_moves(name, starts, goals):
    env, policy = placed(DEAD_END, starts, goals), baselines.make(name, dead_ends="blind")
    policy.reset(env.view(), seed=0)
    return list(policy.act({}, env.view()).values())


@pytest.mark.parametrize("name", ["pibt", "flow", "learned", "lacam(improve=False)"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_leaver_pushes_out_one_that_is_coming_in(name, order):
    starts, goals = [[0, 1], [1, 1]][::order], [[4, 1], [0, 1]][::order]
    assert first_moves(name, starts, goals) == [DOWN, DOWN]


@pytest.mark.parametrize("seed", range(10))
def test_the_shield_never_pushes_a_robot_into_a_pocket_that_it_has_no_business_in(seed):
    env = placed(DEAD_END, [[2, 0], [2, 1]], [[2, 2], [4, 0]])
    wishes = np.zeros((2, 5))
    wishes[0, RIGHT], wishes[1, [LEFT, UP, WAIT]] = 1, (3, 2, 1)
    shield = baselines.Shield(lambda observations, view: wishes, dead_ends="blind")
    shield.reset(env.view(), seed=seed)
    assert list(shield.act({}, env.view()).values()) == [RIGHT, DOWN]
