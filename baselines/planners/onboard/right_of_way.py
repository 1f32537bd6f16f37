"""`right_of_way`: keep to one-way streets, and enter only a vacant cell where it has precedence.

A robot that is held up takes a longer way, so a queue drains through any exit. It steers away from
crowds, which would otherwise grow faster than they drain. It learns its way round closures and
dead robots by LRTA* (Korf, 1990).
"""

from typing import Any, NamedTuple

import numpy as np

from baselines.planners.flow.guidance_graph import learn_lanes
from baselines.planners.onboard.one_way import WRONG_WAY, one_way_streets
from baselines.planners.onboard.precedence import BEFORE, EVERY_SIDE, NOW, winner
from baselines.planners.onboard.senses import (
    MIDDLE,
    SHIFTS,
    SIDE,
    OnboardPolicy,
    may_move,
    sees_robot,
)
from warehouse_env import View
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.layout.motion import action_between
from warehouse_env.support.chance import uniform
from warehouse_env.support.jit import (
    Array,
    Record,
    inlined,
    kernel,
    records,
    routine,
    signed,
    unsigned,
)
from warehouse_env.support.validation import Options

NO_WAY = 1 << 30
OPPOSING = 14  # the lanes' price of opposing traffic: no PIBT parts a head-on pair
_LOAD = 2.5  # of the traffic on the lanes: a robot that never follows closely takes more room
_REMEMBERED = 251  # cells; a prime, so that the cells of a column do not all share an entry
# Prices are in moves on an empty floor. The lanes give the cost of one as that of waiting.
_PATIENCE = 4  # the detour that it accepts, for each step that it is held up
_CROWD_PRICE, _CROWD_RADIUS = 60, 2  # of a move towards a square that is full of robots
_SHY_STEPS = 60  # into a trip, it minds crowds half as much
_PARKED = (1 << 30) - 1  # the sightings of a robot that has stood so long that it counts as a wall
_GIVING_WAY = 0.15  # the chance, each step, that a resting robot makes room for a neighbour
SURCHARGE = records(cell=np.int32, goal=np.int32, extra=np.int32)
OPTION = records(
    cost=np.int32,  # to the goal by this move, with what the robot has learned; or NO_WAY
    safe=np.bool_,
)
TRIP = records(
    cell=np.int32,
    goal=np.int32,
    steps=np.int32,  # since it got that goal
    stood=np.int32,  # steps on that cell
    best=np.int32,  # its least cost to go so far
    stalled=np.int32,  # steps since that
)


class Recollection(NamedTuple):
    """Each robot's own."""

    surcharges: Array  # (robots, _REMEMBERED) SURCHARGE: what it has learned to add to the tables
    options: Array  # (robots, 5) OPTION, in this step
    sightings: Array  # (robots, SIDE * SIDE) around each, a bit for each recent step
    trips: Array  # (robots,) TRIP
    key: int


def new_recollection(robots: int, random: np.random.Generator) -> Recollection:
    surcharges, options = np.zeros((robots, _REMEMBERED), SURCHARGE), np.zeros((robots, 5), OPTION)
    sightings, trips = np.zeros((robots, SIDE * SIDE), np.uint32), np.zeros(robots, TRIP)
    trips["cell"] = NOWHERE
    return Recollection(surcharges, options, sightings, trips, int(random.integers(1 << 62)))


class RightOfWay(OnboardPolicy):
    """On board, with no learning: lanes, and a rule under which no two robots claim one cell."""

    name = "right_of_way"

    def __init__(self, /, **options: Any) -> None:
        self.options = Options(**options)

    def lanes(self, view: View) -> Array:
        return one_way_streets(view.layout, learn_lanes(view, 0, OPPOSING, _LOAD))

    def reset(self, view: View, seed: int | None = None) -> None:
        super().reset(view, seed)
        self._recollection = new_recollection(len(view.agents), self.random)

    def decide(self, rows: Array, own: Array, step: int) -> tuple[Array, None]:
        moves = np.zeros(len(own), np.int64)
        floor = self.tables.distances, self.pockets.cells
        choose_moves(self._recollection, *floor, rows, own, step, moves)
        return moves, None


@kernel
def choose_moves(
    recollection: Recollection,
    lanes: Distances,
    pockets: Array,
    rows: Array,
    own: Array,
    step: int,
    moves: Array,
) -> None:
    """Fill `moves`, which starts as all waits, and each robot's `options`."""
    for number, robot in enumerate(own):
        trip, row = recollection.trips[number], rows[number]
        trip.stood = (trip.stood + 1) * (trip.cell == robot.cell)
        trip.steps = (trip.steps + 1) * (trip.goal == robot.goal)
        last, trip.cell, trip.goal = trip.cell, robot.cell, robot.goal
        if robot.cell == NOWHERE:
            continue
        memory, options = recollection.surcharges[number], recollection.options[number]
        seen = recollection.sightings[number]
        _look(seen, row, action_between(lanes.graph.neighbours, max(last, 0), robot.cell))
        _weigh(memory, lanes, row, seen, trip, step, options)
        _note_progress(trip, steps_from(lanes, table_row(lanes, trip.goal), trip.cell))
        if last == NOWHERE and step > 0:  # just put down, it has not seen what the others have
            for option in options[1:]:
                option.safe = False
        if robot.cell != robot.goal:
            moves[number] = _drive(lanes, pockets, row, trip, options)
        elif not lanes.graph.is_bay[robot.cell]:
            luck = uniform(recollection.key, step, number)
            moves[number] = _make_room(row, options, luck)


@inlined
def _note_progress(trip: Record, to_go: int) -> None:
    trip.stalled += 1
    if trip.steps == 0 or to_go < trip.best:
        trip.best, trip.stalled = to_go, 0


@inlined
def _look(seen: Array, row: Array, came_by: int) -> None:
    """The last sightings become those of a step ago, shifted by the robot's own move."""
    shift = SHIFTS[came_by]
    for turn in range(len(seen)):
        place = turn if shift >= 0 else len(seen) - 1 - turn
        before = seen[place + shift] if 0 <= place + shift < len(seen) else 0
        seen[place] = BEFORE * signed(before) + NOW * sees_robot(row, place)


@routine
def _weigh(
    memory: Array,
    lanes: Distances,
    row: Array,
    seen: Array,
    trip: Record,
    step: int,
    options: Array,
) -> None:
    """Fill `options`, and learn if no way on is as cheap as this cell seemed."""
    table, least = table_row(lanes, trip.goal), NO_WAY
    shyness = 1 / (1 + (trip.steps / _SHY_STEPS) ** 2)  # its goal may lie in the crowd
    for action in range(1, 5):
        option, place = options[action], MIDDLE + SHIFTS[action]
        cell = lanes.graph.neighbours[trip.cell, action]
        option.cost, option.safe = NO_WAY, False
        if cell == NOWHERE or not may_move(row, action):
            continue
        if seen[place] & _PARKED == _PARKED and cell != trip.goal:
            continue
        cost = lanes.costs[trip.cell, action] + cost_to_go(memory, lanes, table, cell, trip.goal)
        least = min(least, cost)
        option.cost = cost + int(lanes.costs[cell, 0] * shyness * crowd_price(row, MIDDLE, action))
        option.safe = (
            not sees_robot(row, place)
            and winner(lanes, seen, cell, place, step, EVERY_SIDE) == OPPOSITE[action]
        )
    options[0].cost, options[0].safe = cost_to_go(memory, lanes, table, trip.cell, trip.goal), True
    if options[0].cost < least < NO_WAY and trip.cell != trip.goal:
        entry = memory[trip.cell % _REMEMBERED]
        entry.cell, entry.goal = trip.cell, trip.goal
        entry.extra = least - steps_from(lanes, table, trip.cell)


@inlined
def cost_to_go(memory: Array, lanes: Distances, table: int, cell: int, goal: int) -> int:
    entry = memory[cell % _REMEMBERED]
    learned = signed(entry.extra) if entry.cell == cell and entry.goal == goal else 0
    return steps_from(lanes, table, cell) + learned


@routine
def crowd_price(row: Array, place: int, action: int) -> float:
    """Of a move from a place in view, by the other robots in the square ahead of it."""
    robots, cells = 0, 1
    for down in range(-_CROWD_RADIUS, _CROWD_RADIUS + 1):
        for right in range(-_CROWD_RADIUS, _CROWD_RADIUS + 1):
            near = place + _CROWD_RADIUS * SHIFTS[action] + SIDE * down + right
            robots += sees_robot(row, near) & (near != MIDDLE)
            cells += row[unsigned(near)] < 1
    return _CROWD_PRICE * (robots / cells) ** 2


@routine
def _drive(lanes: Distances, pockets: Array, row: Array, trip: Record, options: Array) -> int:
    best = _cheapest(options)
    if best == 0:
        return 0  # it may not move at all
    neighbours, costs = lanes.graph.neighbours[trip.cell], lanes.costs[trip.cell]
    depth = pockets[trip.cell].depth
    wrong_way = costs[best] > signed(costs[0]) + lanes.costs[neighbours[best], OPPOSITE[best]]
    # Only against a street or into a pocket can it meet a robot head on. Then it gives way.
    blocked = sees_robot(row, MIDDLE + SHIFTS[best])
    gives_way = blocked and (wrong_way or pockets[neighbours[best]].depth > depth)
    detour = _PATIENCE * costs[0] * (1 + trip.stood)
    choice, least = 0, NO_WAY if gives_way else options[best].cost + detour
    for action in range(1, 5):
        if options[action].safe and options[action].cost <= least:
            siding = gives_way and lanes.graph.is_bay[neighbours[action]]
            inward = pockets[neighbours[action]].depth > depth and not siding
            if action == best or not (inward or (costs[action] == WRONG_WAY and not wrong_way)):
                choice, least = action, signed(options[action].cost)
    return choice


@inlined
def _cheapest(options: Array) -> int:
    best, least = 0, NO_WAY
    for action in range(1, 5):
        if options[action].cost < least:
            best, least = action, signed(options[action].cost)
    return best


@inlined
def _make_room(row: Array, options: Array, luck: float) -> int:
    """A neighbour may want to pass, or be resting too: this robot cannot tell."""
    company = False
    for action in range(1, 5):
        company |= sees_robot(row, MIDDLE + SHIFTS[action])
    if company and luck < _GIVING_WAY:
        for turn in range(4):
            action = 1 + (int(4 * luck / _GIVING_WAY) + turn) % 4
            if options[action].safe:
                return action
    return 0
