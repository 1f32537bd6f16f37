"""The track as a directed graph. A node is a cell together with the heading of a train in it."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from warehouse_env.support.jit import Array, frozen, kernel, records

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
    # (nodes, 3): where the actions lead. A turn that is not laid goes forward instead.
    steered: Array


def build_network(grid: Array, level_free: Iterable[tuple[int, int]] = ()) -> Network:
    """Decode Flatland's grid, in which a cell has one bit for each heading in and heading out."""
    grid = np.asarray(grid, np.int64)
    exits = grid[..., None] >> np.arange(12, -1, -4) & 15  # for each heading
    rows, columns, headings = np.nonzero(exits)
    node_at = np.full(exits.shape, NO_NODE, np.int32)
    node_at[rows, columns, headings] = np.arange(len(rows))

    ways_out = (exits[rows, columns, headings, None] >> np.arange(3, -1, -1) & 1).astype(bool)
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

    steered = np.where(laid, moves, moves[:, 1:2])

    bridged = np.zeros(grid.shape, bool)
    for cell in level_free:
        bridged[tuple(cell)] = True
    places = 2 * (rows * grid.shape[1] + columns) + bridged[rows, columns] * (headings % 2)
    distinct, resource = np.unique(places, return_inverse=True)

    nodes = np.zeros(len(rows), NODE)
    nodes["row"], nodes["column"], nodes["heading"] = rows, columns, headings
    nodes["resource"] = resource
    nodes["exits"] = (moves != NO_NODE).sum(axis=1)
    nodes["entries"] = np.bincount(moves[moves != NO_NODE], minlength=len(rows))
    nodes["junction"] = np.bincount(resource)[resource] > 2  # plain track has a node each way
    nodes["must_turn"] = moves[:, 1] == NO_NODE
    return Network(frozen(nodes), frozen(moves), frozen(node_at), len(distinct), frozen(steered))


def edges(network: Network) -> tuple[Array, Array]:
    """The nodes at the tail and at the head of every move."""
    tails, turns = np.nonzero(network.moves != NO_NODE)
    return tails, network.moves[tails, turns]


def distances_to(network: Network, places: Sequence[Collection[int]]) -> Array:
    """(places, nodes): the moves from each node to the nearest node of each place."""
    table = np.full((len(places), len(network.nodes)), UNREACHABLE, np.int32)
    for row, place in zip(table, places, strict=True):
        row[list(place)] = 0
    tails, heads = edges(network)
    firsts = np.concatenate([[0], network.nodes["entries"].cumsum(dtype=np.int64)])
    _spread(table, tails[heads.argsort()], firsts, np.empty(len(network.nodes), np.int64))
    return frozen(table)


@kernel
def _spread(table: Array, tails: Array, firsts: Array, queue: Array) -> None:
    """Breadth first, backwards from each row's zeros. `firsts` index the `tails` by head."""
    for row in table:
        count = 0
        for node in range(len(row)):
            if row[node] == 0:
                queue[count], count = node, count + 1
        done = 0
        while done < count:
            node, done = queue[done], done + 1
            for tail in tails[firsts[node] : firsts[node + 1]]:
                if row[tail] == UNREACHABLE:
                    row[tail], queue[count], count = row[node] + 1, tail, count + 1
