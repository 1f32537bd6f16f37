"""What each robot sees. All of it comes from what the coordinator knows."""

from typing import NamedTuple

import numpy as np

from warehouse_env.config.observation_layout import NEARBY, OWN_STATE
from warehouse_env.layout.distances import Distances, expect, table_row
from warehouse_env.layout.grid import NOWHERE, Layout
from warehouse_env.layout.motion import Access, MotionGraph
from warehouse_env.simulation.coordinator.state import Lease
from warehouse_env.simulation.radio import Job
from warehouse_env.support.jit import Array, Record, inlined, routine, signed, unsigned
from warehouse_env.support.jit.intrinsics import BLOCK, copy_block

_OWN_SIZE, _NEARBY_SIZE = len(OWN_STATE), len(NEARBY)
_DOWN = OWN_STATE.index("down")
_ROBOTS_AHEAD = 4  # whose windows are already on their way from memory
_ONE, _HALF = np.float32(1), np.float32(0.5)


class Canvas(NamedTuple):
    """The map with a margin all round, so that every window lies inside it."""

    compact: bool
    radius: int
    width: int
    per_cost: float  # one over the mean cost of a move
    per_step: float  # one over the cost of a walk down and across the map
    per_age: float  # one over the age at which a lease lapses
    blocked: Array  # flat, ((height + 2 * radius) * (width + 2 * radius) + BLOCK,)
    robots: Array  # likewise; zero between uses
    spot: Array  # (cells,) where each cell lies on the canvas
    shares: Array  # (cells, 2) its row over the height, and column over the width
    nearby: Array  # from a spot to each of NEARBY
    window: Array  # scratch for one window of distances
    version: Array  # (1,) of the graph that `blocked` shows


def new_canvas(
    layout: Layout, compact: bool, radius: int, lease_steps: int, distances: Distances
) -> Canvas:
    radius = 2 if compact else radius
    stride = layout.width + 2 * radius
    size = (layout.height + 2 * radius) * stride + BLOCK
    rows, columns = radius + np.arange(layout.height)[:, None], radius + np.arange(layout.width)
    costs = distances.costs[:, 1:]
    mean_cost = costs[layout.neighbours[:, 1:] != NOWHERE].mean() if len(costs) else 1.0
    return Canvas(
        compact=compact,
        radius=radius,
        width=layout.width,
        per_cost=float(1 / mean_cost),
        per_step=float(1 / (mean_cost * (layout.height + layout.width))),
        per_age=1 / (lease_steps + 1),
        blocked=np.ones(size, np.float32),
        robots=np.zeros(size, np.float32),
        spot=(rows * stride + columns).astype(np.uint32).ravel(),
        shares=layout.shares.copy(),
        nearby=np.array([down * stride + right for down, right in NEARBY]),
        window=np.zeros((2 * radius + 1) ** 2 + BLOCK, distances.steps.dtype),
        version=np.full(1, -1),
    )


@routine
def write_observations(
    canvas: Canvas, robots: Array, reach: Array, masks: Array, distances: Distances, out: Array
) -> None:
    if canvas.version[0] != distances.graph.version[0]:
        _paint_blocked(canvas, distances.graph)
    _paint_robots(canvas, robots, reach, _ONE)
    for number in range(len(robots)):
        known, row = robots[number], out[number]
        _expect_window(canvas, distances, robots[min(number + _ROBOTS_AHEAD, len(robots) - 1)])
        own = row[len(row) - _OWN_SIZE :]
        if known.cell == NOWHERE:
            row.fill(0)
            own[_DOWN] = 1
            continue
        steps = distances.steps[table_row(distances, known.goal)]
        if canvas.compact:
            _write_surroundings(canvas, known.cell, steps, row)
        else:
            _write_planes(canvas, known.cell, steps, row)
        _write_own_state(
            canvas, known, masks[number], steps[known.cell], distances.unreachable, own
        )
    _paint_robots(canvas, robots, reach, np.float32(0))


@inlined
def _expect_window(canvas: Canvas, distances: Distances, known: Record) -> None:
    if canvas.compact:
        expect(distances, known.cell - canvas.width, known.goal)
        expect(distances, known.cell + canvas.width, known.goal)
    else:
        for down in range(-canvas.radius, canvas.radius + 1):
            expect(distances, known.cell + down * canvas.width, known.goal)


@inlined
def _paint_blocked(canvas: Canvas, graph: MotionGraph) -> None:
    canvas.version[0] = graph.version[0]
    for cell in range(len(graph.access)):
        access = Access.CLOSED.value if graph.neighbours[cell, 0] == NOWHERE else graph.access[cell]
        canvas.blocked[canvas.spot[cell]] = _HALF * access


@inlined
def _paint_robots(canvas: Canvas, robots: Array, reach: Array, shade: np.float32) -> None:
    """A reported cell gets the full shade, and the rest of a silent robot's reach half."""
    for number in range(len(robots)):
        if robots[number].age > 0:
            for place in range(1, robots[number].reach_size):
                canvas.robots[canvas.spot[reach[number, place]]] = _HALF * shade
    for known in robots:
        if known.cell != NOWHERE:
            canvas.robots[canvas.spot[unsigned(known.cell)]] = shade


@inlined
def _write_planes(canvas: Canvas, cell: int, steps: Array, out: Array) -> None:
    radius, side = canvas.radius, 2 * canvas.radius + 1
    area, stride = side * side, canvas.width + 2 * radius
    corner = signed(canvas.spot[cell]) - radius * (stride + 1)
    _copy_window(out, 0, canvas.blocked, corner, stride, side)
    _copy_window(out, area, canvas.robots, corner, stride, side)
    _gather_steps(canvas.window, steps, cell - radius * (canvas.width + 1), canvas.width, side)
    here, scale = np.int32(steps[cell]), np.float32(canvas.per_cost / (2 * radius))
    blocked, cost = out[:area], out[2 * area : 3 * area]
    for place in range(area):
        further = np.int32(np.int32(canvas.window[place]) - here)
        share = max(min(np.float32(further) * scale, _ONE), -_ONE)
        cost[place] = _ONE if blocked[place] == _ONE else share


@inlined
def _copy_window(
    target: Array, at: int, source: Array, corner: int, stride: int, side: int
) -> None:
    """Each block spills past its row; the next row, or the next plane, writes over the spill."""
    for row in range(side):
        if side <= BLOCK:
            copy_block(target, at + row * side, source, corner + row * stride)
        else:
            for offset in range(0, side, BLOCK):
                copy_block(target, at + row * side + offset, source, corner + row * stride + offset)


@inlined
def _gather_steps(window: Array, steps: Array, corner: int, width: int, side: int) -> None:
    """Tables have no margin. What is gathered beyond the map's edge is masked as blocked."""
    for row in range(side):
        start = corner + row * width
        if side <= BLOCK and 0 <= start <= len(steps) - BLOCK:
            copy_block(window, row * side, steps, start)
        else:
            for place in range(max(start, 0), min(start + side, len(steps))):
                window[unsigned(row * side + place - start)] = steps[unsigned(place)]


@inlined
def _write_surroundings(canvas: Canvas, cell: int, steps: Array, out: Array) -> None:
    spot, here, width = signed(canvas.spot[cell]), signed(steps[cell]), canvas.width
    stride = width + 2 * canvas.radius
    out[0] = _cost_of_move(canvas, steps, here, cell - width, spot - stride)
    out[1] = _cost_of_move(canvas, steps, here, cell + width, spot + stride)
    out[2] = _cost_of_move(canvas, steps, here, cell - 1, spot - 1)
    out[3] = _cost_of_move(canvas, steps, here, cell + 1, spot + 1)
    for place in range(_NEARBY_SIZE):
        out[4 + place] = canvas.robots[unsigned(spot + canvas.nearby[place])]


@inlined
def _cost_of_move(canvas: Canvas, steps: Array, here: int, cell: int, spot: int) -> float:
    """-1 nearer, 1 further or blocked. In arithmetic, since a branch would be mispredicted."""
    further = signed(steps[min(unsigned(cell), unsigned(len(steps) - 1))]) - here
    least = 4.0 * canvas.blocked[unsigned(spot)] - 3  # 1 if blocked; at most -1 if open or closing
    return min(max(further * canvas.per_cost, least, -1.0), 1.0)


@inlined
def _write_own_state(
    canvas: Canvas, known: Record, mask: Array, distance: int, unreachable: int, out: Array
) -> None:
    """In the order of OWN_STATE."""
    here, goal = canvas.shares[unsigned(known.cell)], canvas.shares[unsigned(known.goal)]
    out[0] = goal[0] - here[0]
    out[1] = goal[1] - here[1]
    out[2] = min(distance * canvas.per_step, 1.0)
    out[3] = known.job != Job.IDLE
    out[4] = distance != unreachable
    out[5] = known.loaded
    out[6] = known.service_left > 0
    out[7] = min(known.age * canvas.per_age, 1.0)
    out[_DOWN] = known.lease != Lease.LIVE
    out[9] = here[0]
    out[10] = here[1]
    for action in range(1, 5):
        out[10 + action] = mask[action]
