"""The guidance graph: move costs under which the expected traffic keeps out of its own way.

Trips to goals drawn from the view's goal weights are routed in turn, each under the costs that the
trips before it left. A move costs more with the traffic that comes the other way, and with all the
traffic through its target, so opposing streams part into one-way lanes.
"""

from typing import Any

import numpy as np

from warehouse_env import View
from warehouse_env.layout.distances import Distances, build_with_costs, new_distances
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.layout.motion import new_motion_graph, onward
from warehouse_env.sensing.observer import outgrows_16_bits
from warehouse_env.support.jit import Array, inlined, kernel, routine, signed

STEP = 16  # the cost of a move on an empty floor
WAIT_COST = STEP * 13 // 10
_MOST_CELLS_SEARCHED = 400_000_000  # for all goals together: a few seconds
_PRICINGS = 200
# Steps added to a move for each robot a step that opposes it, or passes through its target.
_OPPOSING, _THROUGH, _THROUGH_SQUARED = 2.5, 0.35, 0.5
_ALL_MOVES = 0  # the column of `flows` that sums the other four


def learn_lanes(view: View, seed: Any = None, opposing: float = _OPPOSING) -> Array:
    """(cells, 5) uint8: the cost of each move, where an empty floor costs STEP.

    A higher price for `opposing` traffic makes the lanes more strictly one-way.
    """
    layout, weights = view.layout, view.goal_weights
    costs = np.full((layout.size, 5), STEP, np.uint8)
    distances = new_distances(new_motion_graph(layout), 0, needs_wide_costs(view), costs)
    # A trip starts where the last one ended; with orders, at a station of the other kind.
    origins, group = np.stack([weights, weights]), np.zeros(layout.size, np.int64)
    if view.task == "orders":
        origins[0, layout.pickups] = origins[1, layout.dropoffs] = 0
        group[layout.dropoffs] = 1
    free = int(np.count_nonzero(layout.kinds))  # a larger floor needs more trips to even out
    goals = np.random.default_rng(seed).choice(
        layout.size, min(max(free // 5, 1000), _MOST_CELLS_SEARCHED // free), p=weights
    )
    flows, carried = np.zeros((layout.size, 5)), np.empty(layout.size)
    _learn(distances, goals, group, origins, len(view.agents), float(opposing), flows, carried)
    return costs


def needs_wide_costs(view: View) -> bool:
    return outgrows_16_bits(view, 3 * STEP)  # busy moves cost up to three times as much


@kernel
def _learn(
    distances: Distances,
    goals: Array,
    group: Array,
    origins: Array,
    robots: int,
    opposing: float,
    flows: Array,
    carried: Array,
) -> None:
    total = 0.0
    for turn, goal in enumerate(goals):
        weight = ((turn + 1) / len(goals)) ** 3  # early trips knew little, and count for little
        for cell in range(len(carried)):
            carried[cell] = weight * origins[group[goal], cell]
        total += _route(distances, goal, carried, flows, turn)
        if (turn + 1) % max(len(goals) // _PRICINGS, 1) == 0 and total > 0:
            _price(distances, flows, robots / total, opposing)


@routine
def _route(distances: Distances, goal: int, carried: Array, flows: Array, turn: int) -> float:
    """Send the trips from every origin down the tree of cheapest ways. Returns their moves."""
    steps, total = distances.steps[0], 0.0
    for place in range(build_with_costs(distances, steps, goal) - 1, 0, -1):
        cell = distances.queue[place]
        if carried[cell] > 0:
            action = _cheapest_move(distances, steps, cell, goal, turn)
            flows[cell, action] += carried[cell]
            flows[cell, _ALL_MOVES] += carried[cell]
            carried[distances.graph.moves[cell, action]] += carried[cell]
            total += carried[cell]
    return total


@inlined
def _cheapest_move(distances: Distances, steps: Array, cell: int, goal: int, turn: int) -> int:
    """Ties go to each direction in turn."""
    for offset in range(4):
        action = 1 + (turn + offset) % 4
        target = onward(distances.graph, cell, action, goal)
        if (
            target != NOWHERE
            and signed(steps[target]) + distances.costs[cell, action] == steps[cell]
        ):
            return action
    return 0


@routine
def _price(distances: Distances, flows: Array, to_robots_a_step: float, opposing: float) -> None:
    for cell in range(len(flows)):
        for action in range(1, 5):
            target = distances.graph.neighbours[cell, action]
            if target != NOWHERE:
                against = flows[target, OPPOSITE[action]] * to_robots_a_step
                through = flows[target, _ALL_MOVES] * to_robots_a_step
                steps = 1 + opposing * against + (_THROUGH + _THROUGH_SQUARED * through) * through
                distances.costs[cell, action] = min(STEP * steps + 0.5, 255)
