"""The inputs that only a coordinator can give: where the other robots would like to go.

Every robot is expected to follow its cheapest way under the lanes, as if it were alone.
"""

from typing import NamedTuple

import numpy as np

from baselines.learned.surroundings import ACTIONS, SIZE, Frames, best_move, window_cell, within
from baselines.search.usher import Usher, rests
from warehouse_env import Job
from warehouse_env.compiled import Array, Record, inlined, kernel, records, unsigned
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOWHERE, OPPOSITE
from warehouse_env.layout.roads import onward

# Along a way, steps are summed in these spans.
_SPAN_OF_STEP = np.array([0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6])
_HORIZON, _SPANS = len(_SPAN_OF_STEP), int(_SPAN_OF_STEP[-1]) + 1
_JAM_MEMORY = 0.85
_NEAR, _FAR = within(3), within(4)
_MOVES_AWAY = np.array([next(m for m in range(5) if place < within(m)) for place in range(_FAR)])
_NOW_FIGURES, _SOON_FIGURES, _WAY_FIGURES = 6, 6, 4
_SOON_AT = _NOW_FIGURES * _NEAR
_WAYS_AT = _SOON_AT + _SOON_FIGURES * _FAR
_JAMS_AT = _WAYS_AT + 5 * _SPANS * _WAY_FIGURES
_LAST_AT = _JAMS_AT + within(5)
TRAFFIC_SIZE = _LAST_AT + 5
_ANY = 5  # the column of `counts` that sums the five actions
WAYPOINT = records(cell=np.int32, action=np.int32)


class Traffic(NamedTuple):
    counts: Array  # (cells, _HORIZON + 1, 6) robots there at each step, by their next action
    ways: Array  # (robots, _HORIZON + 1) WAYPOINT; NOWHERE once the robot has a goal unknown now
    turns: Array  # (cells,) when the robot there chooses, in PIBT's order
    jams: Array  # (cells,) how often of late a robot there got no nearer
    last_cells: Array  # (robots,)
    dwell: int  # steps at a station


def new_traffic(cells: int, robots: int, service_steps: int) -> Traffic:
    counts, ways = (
        np.zeros((cells, _HORIZON + 1, 6), np.uint8),
        np.zeros((robots, _HORIZON + 1), WAYPOINT),
    )
    return Traffic(
        counts,
        ways,
        np.zeros(cells, np.int32),
        np.zeros(cells, np.float32),
        np.full(robots, NOWHERE),
        service_steps,
    )


@kernel
def write_traffic(
    traffic: Traffic,
    frames: Frames,
    usher: Usher,
    lanes: Distances,
    robots: Array,
    agents: Array,
    inputs: Array,
) -> None:
    """Fill TRAFFIC_SIZE columns for the robots in `agents`. The others are expected to stand."""
    for number, known in enumerate(robots):
        _expect_to_stand(traffic, number, known)
    for turn, agent in enumerate(usher.order[: len(agents)]):
        known = robots[agents[agent]]
        traffic.turns[known.cell] = turn
        dwell = (
            _HORIZON if rests(usher, known, known.goal) else traffic.dwell * (known.job != Job.GOAL)
        )
        _expect_to_drive(traffic, lanes, agents[agent], known, dwell)
    _note_jams(traffic, lanes, robots, agents)
    for number in range(len(robots)):
        _count(traffic, number, 1)
    for number in agents:
        known, out = robots[number], inputs[number, SIZE:]
        out.fill(0)
        _count(traffic, number, -1)
        _write_window(traffic, frames, number, known.cell, inputs)
        _write_ways(traffic, lanes, known, ACTIONS[frames.of_robot[number]], out[_WAYS_AT:])
        _count(traffic, number, 1)
        for action in range(5):
            beside = lanes.roads.neighbours[known.cell, ACTIONS[frames.of_robot[number], action]]
            out[_LAST_AT + action] = beside == traffic.last_cells[number]
    for number, known in enumerate(robots):
        _count(traffic, number, -1)
        traffic.last_cells[number] = known.cell


@inlined
def _note_jams(traffic: Traffic, lanes: Distances, robots: Array, agents: Array) -> None:
    for cell in range(len(traffic.jams)):
        traffic.jams[cell] = _JAM_MEMORY * traffic.jams[cell] * (traffic.jams[cell] > 1e-3)
    for number in agents:
        known, last = robots[number], traffic.last_cells[number]
        to_go = lanes.steps[table_row(lanes, known.goal)]
        if last != NOWHERE and to_go[known.cell] >= to_go[last]:
            traffic.jams[last] += 0.4


@inlined
def _expect_to_stand(traffic: Traffic, number: int, known: Record) -> None:
    traffic.turns[known.cell] = -1
    for step, waypoint in enumerate(traffic.ways[number]):
        waypoint.cell = known.cell if step <= traffic.dwell else NOWHERE
        waypoint.action = 0


@inlined
def _expect_to_drive(
    traffic: Traffic, lanes: Distances, number: int, known: Record, dwell: int
) -> None:
    to_go, cell = lanes.steps[table_row(lanes, known.goal)], np.int64(known.cell)
    for waypoint in traffic.ways[number]:
        waypoint.cell = cell if dwell >= 0 else NOWHERE
        waypoint.action = _next_move(lanes, to_go, cell, known.goal)
        dwell -= cell == known.goal
        cell = lanes.roads.moves[cell, waypoint.action]


@inlined
def _next_move(lanes: Distances, to_go: Array, cell: int, goal: int) -> int:
    if cell == goal or to_go[cell] == lanes.unreachable:
        return 0
    return best_move(lanes, to_go, cell, goal)


@inlined
def _count(traffic: Traffic, number: int, change: int) -> None:
    for step, waypoint in enumerate(traffic.ways[number]):
        if waypoint.cell != NOWHERE:
            traffic.counts[unsigned(waypoint.cell), step, unsigned(waypoint.action)] += change
            traffic.counts[unsigned(waypoint.cell), step, _ANY] += change


@inlined
def _write_window(traffic: Traffic, frames: Frames, number: int, here: int, inputs: Array) -> None:
    """Who is on each cell now, and who will be when this robot could get there."""
    out, actions = inputs[number, SIZE:], ACTIONS[frames.of_robot[number]]
    for place in range(_LAST_AT - _JAMS_AT):
        cell = window_cell(frames, number, here, place, inputs)
        if cell == NOWHERE:
            continue
        out[_JAMS_AT + place] = traffic.jams[cell]
        if place >= _FAR:
            continue
        counts, step = traffic.counts[cell], max(_MOVES_AWAY[place], 1)
        soon = out[_SOON_AT + _SOON_FIGURES * place :]
        for side in range(4):
            soon[side] = counts[step, actions[side + 1]]
        soon[4], soon[5] = counts[step - 1, _ANY], counts[step + 1, _ANY]
        if place < _NEAR:
            now = out[_NOW_FIGURES * place :]
            for action in range(5):
                now[action] = counts[0, actions[action]]
            now[5] = counts[0, _ANY] * (traffic.turns[cell] < traffic.turns[here])


@inlined
def _write_ways(
    traffic: Traffic, lanes: Distances, known: Record, actions: Array, out: Array
) -> None:
    """For each first move, and the cheapest way on from it: robots met, and met head-on."""
    to_go = lanes.steps[table_row(lanes, known.goal)]
    for first in range(5):
        action, cell = actions[first], np.int64(known.cell)
        for step in range(_HORIZON):
            cell = onward(lanes.roads, cell, action, known.goal)
            if cell == NOWHERE:
                break
            at = (first * _SPANS + _SPAN_OF_STEP[step]) * _WAY_FIGURES
            out[at] += traffic.counts[cell, step + 1, _ANY]
            out[at + 1] += traffic.counts[cell, step, OPPOSITE[action]] * (action > 0)
            out[at + 2] += traffic.counts[cell, 0, _ANY]
            out[at + 3] += traffic.jams[cell]
            if cell == known.goal:
                break
            action = _next_move(lanes, to_go, cell, known.goal)
