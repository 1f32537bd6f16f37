"""The further inputs of a robot on its own: the lanes around it, and what it remembers."""

from typing import NamedTuple

import numpy as np

from baselines.learned.surroundings import (
    ACTIONS,
    AREA,
    IN_PLANE,
    SIZE,
    Frames,
    window_cell,
    within,
)
from baselines.planners.flow.guidance_graph import STEP
from baselines.planners.onboard.senses import RADIUS, SHIFTS, SIDE
from warehouse_env.config.observation_layout import PLANES
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import action_between
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, signed

_NEAR = within(3)
_SEEN_AT = 4 * _NEAR
_TRIED_AT = _SEEN_AT + _NEAR
_CAME_AT = _TRIED_AT + 5
_STOOD_AT = _CAME_AT + 5
LOCAL_SIZE = _STOOD_AT + 1
_ROBOTS_AT = PLANES.index("robots") * AREA
_COSTS_AT = PLANES.index("cost_to_go") * AREA
_LONG_STAND = 8  # steps
LAST_STEP = records(cell=np.int32, stood=np.int32, tried=np.int64)


class Memory(NamedTuple):
    """Each robot's own."""

    last: Array  # (robots,) LAST_STEP
    seen: Array  # (robots, AREA) the plane of robots in its last observation


def new_memory(robots: int) -> Memory:
    last = np.zeros(robots, LAST_STEP)
    last["cell"] = NOWHERE
    return Memory(last, np.zeros((robots, AREA), np.float32))


@kernel
def price_by_lanes(lanes: Distances, per_cost: float, width: int, own: Array, rows: Array) -> None:
    """Replace the costs to go in each observation by those under the lanes, as `Observer` would."""
    for number, robot in enumerate(own):
        if robot.cell == NOWHERE:
            continue
        row, table = rows[number], table_row(lanes, robot.goal)
        here = steps_from(lanes, table, robot.cell)
        for place in IN_PLANE[0]:
            cell = (
                robot.cell
                + (signed(place) // SIDE - RADIUS) * width
                + signed(place) % SIDE
                - RADIUS
            )
            if row[place] < 1 and 0 <= cell < len(lanes.slots):
                further = (steps_from(lanes, table, cell) - here) * per_cost / (2 * RADIUS)
                row[_COSTS_AT + place] = max(min(further, 1.0), -1.0)


@kernel
def write_local(
    memory: Memory, frames: Frames, guidance: Distances, robots: Array, rows: Array, inputs: Array
) -> None:
    """Fill LOCAL_SIZE columns of `inputs`, which hold zeros, and remember this step."""
    for number, known in enumerate(robots):
        if known.cell != NOWHERE:
            _write_lanes(frames, guidance, number, known.cell, inputs)
            _recall(memory, frames.of_robot[number], guidance, number, known, inputs[number, SIZE:])
            for place in range(AREA):
                memory.seen[number, place] = rows[number, _ROBOTS_AT + place]


@inlined
def _write_lanes(
    frames: Frames, guidance: Distances, number: int, here: int, inputs: Array
) -> None:
    """How cheap each move is from each cell nearby."""
    out, actions = inputs[number, SIZE:], ACTIONS[frames.of_robot[number]]
    for place in range(_NEAR):
        cell = window_cell(frames, number, here, place, inputs)
        if cell == NOWHERE:
            continue
        for side in range(4):
            if guidance.graph.moves[cell, actions[side + 1]] != NOWHERE:
                out[4 * place + side] = STEP / guidance.costs[cell, actions[side + 1]]


@inlined
def _recall(
    memory: Memory, frame: int, guidance: Distances, number: int, known: Record, out: Array
) -> None:
    last = memory.last[number]
    last.cell = known.cell if last.cell == NOWHERE else last.cell
    came = action_between(guidance.graph.neighbours, last.cell, known.cell)
    for place in range(_NEAR):
        out[_SEEN_AT + place] = memory.seen[number, IN_PLANE[frame, place] + SHIFTS[came]]
    for action in range(5):
        out[_TRIED_AT + action] = ACTIONS[frame, action] == last.tried
        out[_CAME_AT + action] = ACTIONS[frame, action] == came
    last.stood = min(last.stood + 1, _LONG_STAND) if known.cell == last.cell else 0
    last.cell = known.cell
    out[_STOOD_AT] = last.stood / _LONG_STAND
