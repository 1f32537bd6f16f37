"""What each robot sees. All of it comes from the robots' records, and the map around each."""

from typing import NamedTuple

import numpy as np

from warehouse_env.config.observation_layout import NEARBY, OWN_STATE, observation_size
from warehouse_env.layout.distances import Distances, expect, slot_near, table_row
from warehouse_env.layout.grid import NOWHERE, OFFSETS, Layout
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
    own_at: int  # where the robot's own state starts in a row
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
        own_at=observation_size("compact" if compact else "flat", radius) - _OWN_SIZE,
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
    canvas: Canvas,
    robots: Array,
    reach: Array,
    masks: Array,
    graph: MotionGraph,
    distances: Distances,
    out: Array,
) -> None:
    """Closures are shown from `graph`, and costs to go from `distances`."""
    if canvas.version[0] != graph.version[0]:
        _paint_blocked(canvas, graph)
    _paint_robots(canvas, robots, reach, _ONE)
    for number in range(len(robots)):
        known, row = robots[number], out[number]
        _expect_window(canvas, distances, robots[min(number + _ROBOTS_AHEAD, len(robots) - 1)])
        own = row[canvas.own_at :]
        if known.cell == NOWHERE:
            row.fill(0)
            own[_DOWN] = 1
            continue
        steps = distances.steps[table_row(distances, known.goal)]
        here = steps[distances.slots[unsigned(known.cell)]]
        if canvas.compact:
            _write_surroundings(canvas, distances, known.cell, steps, signed(here), row)
        else:
            _gather_steps(canvas, distances, steps, known.cell)
            _write_planes(canvas, known.cell, here, row)
        _write_own_state(canvas, known, masks[number], here, distances.unreachable, own)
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
def _write_planes(canvas: Canvas, cell: int, distance: int, out: Array) -> None:
    radius, side = canvas.radius, 2 * canvas.radius + 1
    area, stride = side * side, canvas.width + 2 * radius
    corner = signed(canvas.spot[cell]) - radius * (stride + 1)
    _copy_window(out, 0, canvas.blocked, corner, stride, side)
    _copy_window(out, area, canvas.robots, corner, stride, side)
    here, scale = np.int32(distance), np.float32(canvas.per_cost / (2 * radius))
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
def _gather_steps(canvas: Canvas, distances: Distances, steps: Array, cell: int) -> None:
    """Fill `window`. What it gets for shelves, and beyond the map's edge, is masked as blocked."""
    side, corner = 2 * canvas.radius + 1, cell - canvas.radius * (canvas.width + 1)
    for row in range(side):
        start = slot_near(distances, corner + row * canvas.width)
        copy_block(canvas.window, row * side, steps, start)
        for offset in range(BLOCK, side, BLOCK):
            copy_block(canvas.window, row * side + offset, steps, start + offset)


@inlined
def _write_surroundings(
    canvas: Canvas, distances: Distances, cell: int, steps: Array, here: int, out: Array
) -> None:
    spot, stride = signed(canvas.spot[cell]), canvas.width + 2 * canvas.radius
    for side in range(4):
        down, right = OFFSETS[side + 1]
        there = steps[unsigned(slot_near(distances, cell + down * canvas.width + right))]
        out[side] = _cost_of_move(canvas, signed(there) - here, spot + down * stride + right)
    for place in range(_NEARBY_SIZE):
        out[4 + place] = canvas.robots[unsigned(spot + canvas.nearby[place])]


@inlined
def _cost_of_move(canvas: Canvas, further: int, spot: int) -> float:
    """-1 nearer, 1 further or blocked. In arithmetic, since a branch would be mispredicted."""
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
