"""The inputs that only a coordinator can give: where the other robots would like to go.

Every robot is expected to follow its cheapest way under the guidance, as if it were alone.
"""

from typing import NamedTuple

import numpy as np

from baselines.learned.surroundings import ACTIONS, SIZE, Frames, best_move, window_cell, within
from baselines.search.query import RESTS, Query
from warehouse_env import Job
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.layout.motion import onward
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, signed, unsigned

# Along a way, steps are summed in these spans.
_SPAN_OF_STEP = np.array([0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6])
_HORIZON, _SPANS = len(_SPAN_OF_STEP), int(_SPAN_OF_STEP[-1]) + 1
_JAM_MEMORY, _JAM_RISE = 0.85, 0.4
_NOW_CELLS, _SOON_CELLS, _JAM_CELLS = within(3), within(4), within(5)
_MOVES_AWAY = np.searchsorted([within(moves) for moves in range(5)], range(_SOON_CELLS), "right")
# The parts of the inputs, in order.
_NOW_FIGURES, _SOON_FIGURES, _WAY_FIGURES = 6, 6, 4
_SOON_AT = _NOW_FIGURES * _NOW_CELLS
_WAYS_AT = _SOON_AT + _SOON_FIGURES * _SOON_CELLS
_JAMS_AT = _WAYS_AT + 5 * _SPANS * _WAY_FIGURES
_LAST_AT = _JAMS_AT + _JAM_CELLS
TRAFFIC_SIZE = _LAST_AT + 5
_ANY = 5  # the column of `counts` that sums the five actions
WAYPOINT = records(cell=np.int32, action=np.int32)


class ExpectedTraffic(NamedTuple):
    counts: Array  # (cells, _HORIZON + 1, 6) robots there at each step, by their next action
    ways: Array  # (robots, _HORIZON + 1) WAYPOINT; NOWHERE once the robot has a goal unknown now
    turns: Array  # (cells,) when the robot there chooses, in PIBT's order
    jams: Array  # (cells,) how often of late a robot there got no nearer
    noted_cells: Array  # (robots,) when jams were last noted
    last_cells: Array  # (robots,) one step before the step being planned
    service_steps: int


def new_traffic(cells: int, robots: int, service_steps: int) -> ExpectedTraffic:
    return ExpectedTraffic(
        counts=np.zeros((cells, _HORIZON + 1, 6), np.uint8),
        ways=np.zeros((robots, _HORIZON + 1), WAYPOINT),
        turns=np.zeros(cells, np.int32),
        jams=np.zeros(cells, np.float32),
        noted_cells=np.full(robots, NOWHERE),
        last_cells=np.full(robots, NOWHERE),
        service_steps=service_steps,
    )


@kernel
def write_traffic(
    traffic: ExpectedTraffic,
    frames: Frames,
    guidance: Distances,
    query: Query,
    order: Array,
    robots: Array,
    inputs: Array,
) -> None:
    """Fill TRAFFIC_SIZE columns, which hold zeros, for the query's robots. Others stand."""
    agents = query.robots
    for number, known in enumerate(robots):
        _expect_to_stand(traffic, number, known)
    for turn, agent in enumerate(order[: len(agents)]):
        known = robots[agents[agent]]
        traffic.turns[known.cell] = turn
        dwell = RESTS if query.rests[agent] else traffic.service_steps * (known.job != Job.GOAL)
        _expect_to_drive(traffic, guidance, agents[agent], known, dwell)
    for number in range(len(robots)):
        _count(traffic, number, 1)
    for number in agents:
        known, out = robots[number], inputs[number, SIZE:]
        actions = ACTIONS[frames.of_robot[number]]
        _count(traffic, number, -1)  # a robot is not its own traffic
        _write_window(traffic, frames, number, known.cell, inputs)
        _write_ways(traffic, guidance, known, actions, out[_WAYS_AT:])
        _count(traffic, number, 1)
        for action in range(5):
            beside = guidance.graph.neighbours[known.cell, actions[action]]
            out[_LAST_AT + action] = beside == traffic.last_cells[number]
    for number, known in enumerate(robots):
        _count(traffic, number, -1)
        traffic.last_cells[number] = known.cell


@kernel
def note_jams(traffic: ExpectedTraffic, guidance: Distances, robots: Array, agents: Array) -> None:
    """Once a step, and not again for the steps that are planned beyond it."""
    for cell in range(len(traffic.jams)):
        # Cut off, or it would sink into subnormal numbers, which are slow.
        traffic.jams[cell] = _JAM_MEMORY * traffic.jams[cell] * (traffic.jams[cell] > 1e-3)
    for number in agents:
        known, last = robots[number], traffic.noted_cells[number]
        table = table_row(guidance, known.goal)
        if last != NOWHERE and steps_from(guidance, table, known.cell) >= steps_from(
            guidance, table, last
        ):
            traffic.jams[last] += _JAM_RISE
    for number, known in enumerate(robots):
        traffic.last_cells[number] = traffic.noted_cells[number]
        traffic.noted_cells[number] = known.cell


@inlined
def _expect_to_stand(traffic: ExpectedTraffic, number: int, known: Record) -> None:
    if known.cell != NOWHERE:
        traffic.turns[known.cell] = -1
    for step, waypoint in enumerate(traffic.ways[number]):
        waypoint.cell = known.cell if step <= traffic.service_steps else NOWHERE
        waypoint.action = 0


@inlined
def _expect_to_drive(
    traffic: ExpectedTraffic, guidance: Distances, number: int, known: Record, dwell: int
) -> None:
    table, cell = table_row(guidance, known.goal), signed(known.cell)
    for waypoint in traffic.ways[number]:
        waypoint.cell = cell if dwell >= 0 else NOWHERE
        waypoint.action = _next_move(guidance, table, cell, known.goal)
        dwell -= cell == known.goal
        cell = guidance.graph.moves[cell, waypoint.action]


@inlined
def _next_move(guidance: Distances, table: int, cell: int, goal: int) -> int:
    if cell == goal or steps_from(guidance, table, cell) == guidance.unreachable:
        return 0
    return best_move(guidance, table, cell, goal)


@inlined
def _count(traffic: ExpectedTraffic, number: int, change: int) -> None:
    for step, waypoint in enumerate(traffic.ways[number]):
        if waypoint.cell != NOWHERE:
            traffic.counts[unsigned(waypoint.cell), step, unsigned(waypoint.action)] += change
            traffic.counts[unsigned(waypoint.cell), step, _ANY] += change


@inlined
def _write_window(
    traffic: ExpectedTraffic, frames: Frames, number: int, here: int, inputs: Array
) -> None:
    out, actions = inputs[number, SIZE:], ACTIONS[frames.of_robot[number]]
    for place in range(_JAM_CELLS):
        cell = window_cell(frames, number, here, place, inputs)
        if cell == NOWHERE:
            continue
        out[_JAMS_AT + place] = traffic.jams[cell]
        if place < _SOON_CELLS:
            soon = out[_SOON_AT + _SOON_FIGURES * place :]
            _write_soon(traffic.counts[cell], max(_MOVES_AWAY[place], 1), actions, soon)
        if place < _NOW_CELLS:
            first = traffic.turns[cell] < traffic.turns[here]
            _write_now(traffic.counts[cell, 0], first, actions, out[_NOW_FIGURES * place :])


@inlined
def _write_now(counts: Array, chooses_first: bool, actions: Array, out: Array) -> None:
    """Where the robot on a cell would like to go, and whether it chooses before this one."""
    for action in range(5):
        out[action] = counts[actions[action]]
    out[5] = counts[_ANY] * chooses_first


@inlined
def _write_soon(counts: Array, step: int, actions: Array, out: Array) -> None:
    """Who will be on a cell at the first step that this robot could be, just before, and after."""
    for side in range(4):
        out[side] = counts[step, actions[side + 1]]
    out[4], out[5] = counts[step - 1, _ANY], counts[step + 1, _ANY]


@inlined
def _write_ways(
    traffic: ExpectedTraffic, guidance: Distances, known: Record, actions: Array, out: Array
) -> None:
    """For each first move, and the cheapest way on: robots met, head-on, there now; and jams."""
    table = table_row(guidance, known.goal)
    for first in range(5):
        action, cell = actions[first], signed(known.cell)
        for step in range(_HORIZON):
            cell = onward(guidance.graph, cell, action, known.goal)
            if cell == NOWHERE:
                break
            at = (first * _SPANS + _SPAN_OF_STEP[step]) * _WAY_FIGURES
            out[at] += traffic.counts[cell, step + 1, _ANY]
            out[at + 1] += traffic.counts[cell, step, OPPOSITE[action]] * (action > 0)
            out[at + 2] += traffic.counts[cell, 0, _ANY]
            out[at + 3] += traffic.jams[cell]
            if cell == known.goal:
                break
            action = _next_move(guidance, table, cell, known.goal)
