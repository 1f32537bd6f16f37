"""A robot's own inputs: its observation under the guidance graph, with its best move turned up.

Of the eight ways to turn and mirror the floor, a robot takes the one in which its cheapest move is
up and left is no dearer than right. So one lesson serves for all eight.
"""

from typing import NamedTuple

import numpy as np

from baselines.planners.flow.guidance_graph import STEP
from baselines.planners.onboard.senses import RADIUS, SIDE
from warehouse_env import Action, Layout
from warehouse_env.config.observation_layout import OWN_STATE, PLANES
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE, OFFSETS
from warehouse_env.layout.motion import onward
from warehouse_env.support.jit import Array, Record, inlined, kernel, signed

# The cells within RADIUS moves of an open floor, nearest first.
_CELLS = sorted(
    (
        (down, right)
        for down in range(-RADIUS, RADIUS + 1)
        for right in range(-RADIUS, RADIUS + 1)
        if abs(down) + abs(right) <= RADIUS
    ),
    key=lambda cell: abs(cell[0]) + abs(cell[1]),
)
# (8, 5) The true action behind each action of a frame. Frame 2 * (a - 1) has action a as its up.
ACTIONS = np.array(
    [
        (Action.WAIT, up, down, *sides[::mirror])
        for up, down, *sides in ((1, 2, 3, 4), (2, 1, 4, 3), (3, 4, 2, 1), (4, 3, 1, 2))
        for mirror in (1, -1)
    ]
)
# (8, cells, 2) The true rows down and columns right of each of those cells, in each frame.
_TRUE_OFFSETS = np.array(_CELLS) @ np.array(OFFSETS)[ACTIONS[:, [Action.DOWN, Action.RIGHT]]]
IN_PLANE = ((_TRUE_OFFSETS + RADIUS) @ (SIDE, 1)).astype(np.uint32)
_STATE = np.array(
    [OWN_STATE.index(name) for name in ("has_work", "goal_reachable", "serving", "report_age")]
)
_PLANES, AREA, _WINDOW = len(PLANES), SIDE**2, len(_CELLS)
_MOVE_FIGURES, _GOAL_FIGURES = 2 * 4, 4
_FAR = 1 << 40
SIZE = _PLANES * _WINDOW + len(_STATE) + _MOVE_FIGURES + _GOAL_FIGURES


def within(moves: int) -> int:
    """How many cells of a window lie within so many moves of its middle."""
    return 2 * moves * (moves + 1) + 1


class Frames(NamedTuple):
    """How each robot sees the floor this step."""

    of_robot: Array  # (robots,) from 0 to 7
    allowed: Array  # (robots, 5) bool, in its frame: legal, and into no bay but its goal
    shifts: Array  # (8, cells) from a robot's cell to each of its window
    cells: int


def new_frames(robots: int, layout: Layout) -> Frames:
    shifts = _TRUE_OFFSETS @ (layout.width, 1)
    return Frames(np.zeros(robots, np.int64), np.ones((robots, 5), np.bool_), shifts, layout.size)


@kernel
def write_surroundings(
    frames: Frames, guidance: Distances, robots: Array, rows: Array, inputs: Array
) -> None:
    """Choose each robot's frame, and fill the first SIZE columns of `inputs` from `rows`."""
    for number, known in enumerate(robots):
        row, out = rows[number], inputs[number]
        if known.cell == NOWHERE:
            out.fill(0)
            continue
        table = table_row(guidance, known.goal)
        frame = frames.of_robot[number] = _choose_frame(guidance, table, known)
        for plane in range(_PLANES):
            for place in range(_WINDOW):
                out[plane * _WINDOW + place] = row[plane * AREA + IN_PLANE[frame, place]]
        own = out[_PLANES * _WINDOW :]
        for place, index in enumerate(_STATE):
            own[place] = row[_PLANES * AREA + index]
        _write_moves(guidance, table, known, frame, frames.allowed[number], own[len(_STATE) :])
        _write_goal(guidance, table, known, own[len(_STATE) + _MOVE_FIGURES :])


@inlined
def detour(guidance: Distances, table: int, cell: int, action: int, goal: int) -> int:
    """What a move adds to the cheapest way to the goal; _FAR if it is not allowed."""
    target = onward(guidance.graph, cell, action, goal)
    if target == NOWHERE:
        return _FAR
    return (
        signed(guidance.costs[cell, action])
        + steps_from(guidance, table, target)
        - steps_from(guidance, table, cell)
    )


@inlined
def best_move(guidance: Distances, table: int, cell: int, goal: int) -> int:
    best, least = 1, _FAR
    for action in range(1, 5):
        extra = detour(guidance, table, cell, action, goal)
        best, least = (action, extra) if extra < least else (best, least)
    return best


@inlined
def _choose_frame(guidance: Distances, table: int, known: Record) -> int:
    frame = 2 * (best_move(guidance, table, known.cell, known.goal) - 1)
    left = detour(guidance, table, known.cell, ACTIONS[frame, Action.LEFT.value], known.goal)
    right = detour(guidance, table, known.cell, ACTIONS[frame, Action.RIGHT.value], known.goal)
    return frame + (right < left)


@inlined
def _write_moves(
    guidance: Distances, table: int, known: Record, frame: int, allowed: Array, out: Array
) -> None:
    """Each move's detour on two scales: near ties matter, and so do long ways round."""
    for action in range(1, 5):
        extra = detour(guidance, table, known.cell, ACTIONS[frame, action], known.goal)
        allowed[action] = extra != _FAR
        out[2 * action - 2] = 2 - 2 * min(max(extra, 0) / (2 * STEP), 1.0)
        out[2 * action - 1] = 2 - 2 * min(max(extra, 0) / (12 * STEP), 1.0)


@inlined
def _write_goal(guidance: Distances, table: int, known: Record, out: Array) -> None:
    out[0] = known.cell == known.goal
    out[1] = min(steps_from(guidance, table, known.cell) / (16 * STEP), 1.0)
    out[2] = guidance.graph.is_bay[known.cell]
    out[3] = guidance.graph.is_bay[known.goal]


@inlined
def window_cell(frames: Frames, number: int, cell: int, place: int, inputs: Array) -> int:
    """The cell at a place of a robot's window; NOWHERE if it is blocked, or off the map."""
    shift = frames.shifts[frames.of_robot[number], place]
    inside = inputs[number, place] != 1 and 0 <= cell + shift < frames.cells
    return cell + shift if inside else NOWHERE
