"""The track as a directed graph. A node is a cell together with the heading of a train in it."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from warehouse_env.support.jit import Array, frozen, records

NO_NODE = -1
UNREACHABLE = 1_000_000
HEADINGS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # north, east, south, west

NODE = records(
    row=np.int32,
    column=np.int32,
    heading=np.int32,
    resource=np.int32,  # holds one train: a cell, or one axis of a level-free crossing
    exits=np.int8,  # how many nodes follow this one
    entries=np.int8,  # how many lead to it
    junction=np.bool_,  # another track joins or crosses its resource
    must_turn=np.bool_,  # a symmetric switch: any action but left or right forces a stop
)


class Network(NamedTuple):
    nodes: Array  # (nodes,) NODE
    # (nodes, 3): where left, forward and right lead, or NO_NODE. A lone exit counts as forward.
    moves: Array
    node_at: Array  # (rows, columns, 4): the node of a cell and heading, or NO_NODE
    resources: int


def build_network(grid: Array, level_free: Iterable[tuple[int, int]] = ()) -> Network:
    """Decode Flatland's grid, in which a cell has one bit for each heading in and heading out."""
    bits = np.asarray(grid, np.int64)[..., None] >> np.arange(15, -1, -1) & 1
    allowed = bits.reshape(*bits.shape[:2], 4, 4).astype(bool)
    rows, columns, headings = np.nonzero(allowed.any(axis=3))
    node_at = np.full(allowed.shape[:3], NO_NODE, np.int32)
    node_at[rows, columns, headings] = np.arange(len(rows))

    ways_out = allowed[rows, columns, headings]
    lone = ways_out.sum(axis=1) == 1
    turned = (headings[:, None] + (-1, 0, 1)) % 4
    turned[lone, 1] = ways_out[lone].argmax(axis=1)
    laid = np.take_along_axis(ways_out, turned, axis=1)
    laid[lone] = (False, True, False)
    bordered = np.pad(node_at, ((1, 1), (1, 1), (0, 0)), constant_values=NO_NODE)
    beyond = bordered[
        rows[:, None] + 1 + HEADINGS[turned, 0], columns[:, None] + 1 + HEADINGS[turned, 1], turned
    ]
    moves = np.where(laid, beyond, NO_NODE).astype(np.int32)

    bridged = np.zeros(allowed.shape[:2], bool)
    for cell in level_free:
        bridged[tuple(cell)] = True
    places = 2 * (rows * allowed.shape[1] + columns) + bridged[rows, columns] * (headings % 2)
    distinct, resource = np.unique(places, return_inverse=True)

    nodes = np.zeros(len(rows), NODE)
    nodes["row"], nodes["column"], nodes["heading"] = rows, columns, headings
    nodes["resource"] = resource
    nodes["exits"] = (moves != NO_NODE).sum(axis=1)
    nodes["entries"] = np.bincount(moves[moves != NO_NODE], minlength=len(rows))
    nodes["junction"] = np.bincount(resource)[resource] > 2  # plain track has a node each way
    nodes["must_turn"] = moves[:, 1] == NO_NODE
    return Network(frozen(nodes), frozen(moves), frozen(node_at), len(distinct))


def edges(network: Network) -> tuple[Array, Array]:
    """The nodes at the tail and at the head of every move."""
    tails, turns = np.nonzero(network.moves != NO_NODE)
    return tails, network.moves[tails, turns]


def distances_to(network: Network, places: Sequence[Collection[int]]) -> Array:
    """(places, nodes): the moves from each node to the nearest node of each place."""
    tails, heads = edges(network)
    count = len(network.nodes)
    backwards = sparse.csr_matrix((np.ones(len(tails)), (heads, tails)), shape=(count, count))
    table = np.full((len(places), count), UNREACHABLE, np.int32)
    for row, place in zip(table, places, strict=True):
        if place:
            found = csgraph.dijkstra(backwards, indices=list(place), min_only=True)
            row[:] = np.minimum(found, UNREACHABLE)
    return frozen(table)
