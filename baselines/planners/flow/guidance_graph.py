"""The guidance graph: move costs under which the expected traffic keeps out of its own way.

Trips to goals drawn from the view's goal weights are routed in turn, each under the costs that the
trips before it left. A move costs more with the traffic that comes the other way, and with all the
traffic through its target, so opposing streams part into one-way lanes.
"""

from typing import Any

import numpy as np

from warehouse_env import View
from warehouse_env.config.settings import DeadZone
from warehouse_env.layout.distances import (
    Distances,
    build_with_costs,
    is_on_cheapest_way,
    new_distances,
)
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.layout.motion import new_motion_graph
from warehouse_env.sensing.own_tables import outgrows_16_bits
from warehouse_env.support.jit import Array, inlined, kernel, routine

STEP = 16  # the cost of a move on an empty floor
WAIT_COST = STEP * 13 // 10
# Cells searched, for all goals together. A small fleet has little traffic to sort out.
_CELLS_A_ROBOT, _LEAST_CELLS, _MOST_CELLS = 40_000, 20_000_000, 400_000_000
_PRICINGS = 200
# Steps added to a move for each robot a step that opposes it, or passes through its target.
_OPPOSING, _THROUGH, _THROUGH_SQUARED = 2.5, 0.35, 2.0
_NARROW = 5  # times the price of opposing traffic, in a corridor or door where none can pass
_ZONE_POWER = 1.5  # a move needs a command and a report, but a route shares them
_ALL_MOVES = 0  # the column of `flows` that sums the other four
_KEPT = 8
_recent: dict[Any, Array] = {}  # so that the episodes of one case share their lanes


def learn_lanes(
    view: View, seed: Any = None, opposing: float = _OPPOSING, load: float = 1
) -> Array:
    """(cells, 5) uint8: the cost of each move, where an empty floor costs STEP.

    Lanes for a whole-number `seed` are kept, and not learned again for the same map and fleet.
    A higher price for `opposing` traffic makes the lanes more strictly one-way. `load` multiplies
    the traffic expected, and so spreads it over more of the floor.
    """
    demand = view.layout.plan, view.goal_weights.tobytes(), view.task == "orders", len(view.agents)
    if not isinstance(seed, int):
        return _new_lanes(view, seed, opposing, load)
    key = demand, _zones(view), seed, opposing, load
    if (costs := _recent.get(key)) is None:
        costs = _recent[key] = _new_lanes(view, seed, opposing, load)
        for old in list(_recent)[:-_KEPT]:
            _recent.pop(old, None)
    return costs.copy()


def forget_lanes() -> None:
    _recent.clear()


def _zones(view: View) -> tuple[DeadZone, ...]:
    """On board, no move waits for the radio."""
    return view.dead_zones if view.control == "central" else ()


def _zone_factors(view: View) -> Array:
    """(cells, 5) How much longer each move takes, for want of the radio."""
    slowness = np.ones(view.layout.kinds.shape)
    for zone in sorted(_zones(view), key=lambda zone: zone.loss):
        (top, bottom), (left, right) = zone.rows, zone.columns
        slowness[top : bottom + 1, left : right + 1] = max(1 - zone.loss, 0.01) ** -_ZONE_POWER
    return slowness.ravel()[view.layout.neighbours]


def _new_lanes(view: View, seed: Any, opposing: float, load: float) -> Array:
    layout, weights, robots = view.layout, view.goal_weights, len(view.agents)
    factors = _zone_factors(view)
    costs = np.minimum(STEP * factors, 255).astype(np.uint8)
    wide = outgrows_16_bits(layout, 2 * np.minimum(costs, 127))  # about the price of a busy floor
    distances = new_distances(new_motion_graph(layout), lambda _: 1, wide, costs)
    # A trip starts where the last one ended; with orders, at a station of the other kind.
    origins, group = np.stack([weights, weights]), np.zeros(layout.size, np.int64)
    if view.task == "orders":
        origins[0, layout.pickups] = origins[1, layout.dropoffs] = 0
        group[layout.dropoffs] = 1
    free = int(np.count_nonzero(layout.kinds))  # a larger floor needs more trips to even out
    searched = min(max(_CELLS_A_ROBOT * robots, _LEAST_CELLS), _MOST_CELLS)
    trips = min(max(free // 5, 2000), searched // free)
    goals = np.random.default_rng(seed).choice(layout.size, trips, p=weights)
    flows, carried = np.zeros((layout.size, 5)), np.empty(layout.size)
    _learn(
        distances,
        goals,
        group,
        origins,
        round(load * robots),
        float(opposing),
        factors,
        flows,
        carried,
    )
    return costs


@kernel
def _learn(
    distances: Distances,
    goals: Array,
    group: Array,
    origins: Array,
    robots: int,
    opposing: float,
    factors: Array,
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
            _price(distances, flows, robots / total, opposing, factors)


@routine
def _route(distances: Distances, goal: int, carried: Array, flows: Array, turn: int) -> float:
    """Send the trips from every origin down the tree of cheapest ways. Returns their moves."""
    total = 0.0
    for place in range(build_with_costs(distances, distances.steps[0], goal) - 1, 0, -1):
        cell = distances.queue[place]
        if carried[cell] > 0:
            action = _cheapest_move(distances, cell, goal, turn)
            flows[cell, action] += carried[cell]
            flows[cell, _ALL_MOVES] += carried[cell]
            carried[distances.graph.moves[cell, action]] += carried[cell]
            total += carried[cell]
    return total


@inlined
def _cheapest_move(distances: Distances, cell: int, goal: int, turn: int) -> int:
    """Ties go to each direction in turn."""
    for offset in range(4):
        action = 1 + (turn + offset) % 4
        if is_on_cheapest_way(distances, 0, cell, action, goal):
            return action
    return 0


@routine
def _price(
    distances: Distances, flows: Array, to_robots_a_step: float, opposing: float, factors: Array
) -> None:
    for cell in range(len(flows)):
        for action in range(1, 5):
            target = distances.graph.neighbours[cell, action]
            if target != NOWHERE:
                against = flows[target, OPPOSITE[action]] * to_robots_a_step
                through = flows[target, _ALL_MOVES] * to_robots_a_step
                against *= _NARROW if _ways_out(distances, target) <= 2 else 1
                steps = 1 + opposing * against + (_THROUGH + _THROUGH_SQUARED * through) * through
                distances.costs[cell, action] = min(STEP * steps * factors[cell, action] + 0.5, 255)


@inlined
def _ways_out(distances: Distances, cell: int) -> int:
    ways = 0
    for beside in distances.graph.neighbours[cell, 1:]:
        ways += beside != NOWHERE
    return ways
