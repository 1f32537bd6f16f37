"""One step of `flow`: bring the local guidance up to date, and improve it."""

from typing import NamedTuple

from baselines.planners.flow.guidance_graph import STEP
from baselines.planners.flow.local_guidance import (
    LocalGuidance,
    cell_at,
    drop_path,
    intend,
    path_clashes,
    slot,
    tally,
)
from baselines.planners.flow.soft_search import SoftSearch, lengthen, search_path
from baselines.search.query import RESTS, Query
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array, inlined, kernel, routine

# Of a close crossing, for each move released ahead: more are, the worse the radio is.
_HEADWAY_COST = STEP // 2
_NEVER_SEARCHED = -(1 << 30)


class Pace(NamedTuple):
    sweeps: int  # over the fleet in each step; after the first, only robots that still clash search
    refresh_steps: int  # the longest that a path goes without a search
    service_steps: int


@kernel
def update_guidance(
    local: LocalGuidance,
    search: SoftSearch,
    pace: Pace,
    guidance: Distances,
    query: Query,
    order: Array,
    cells: Array,
    ahead: int,
    wishes: Array,
) -> None:
    """Move the clock on, with the agents on these cells. Marks their next moves in `wishes`."""
    local.clock[0] += 1
    local.headway[0] = _HEADWAY_COST * (query.lookahead - 1)
    _forget_the_past(local, query)
    _count_fixed(local, pace, query, ahead, 1)
    for agent, robot in enumerate(query.robots):
        dwell = RESTS if query.rests[agent] else pace.service_steps
        local.intents[robot].delay = max(min(query.delays[agent] - ahead, local.window - 1), 0)
        _follow(local, guidance, query.pockets, robot, cells[agent], query.goals[agent, 0], dwell)
    now = local.clock[0]
    for _ in range(pace.sweeps):
        for agent in order[: len(cells)]:
            robot = query.robots[agent]
            old = now - local.intents[robot].searched >= pace.refresh_steps
            if old or path_clashes(local, robot, now):
                drop_path(local, robot, now + local.intents[robot].delay)
                search_path(search, local, guidance, query.pockets, robot)
    _count_fixed(local, pace, query, ahead, -1)
    _mark_wishes(local, query.robots, cells, now, wishes)


@kernel
def read_wishes(
    local: LocalGuidance, robots: Array, cells: Array, ahead: int, wishes: Array
) -> None:
    _mark_wishes(local, robots, cells, local.clock[0] + ahead, wishes)


@routine
def _mark_wishes(
    local: LocalGuidance, robots: Array, cells: Array, step: int, wishes: Array
) -> None:
    for agent, robot in enumerate(robots):
        if local.intents[robot].until > step and cell_at(local, robot, step) == cells[agent]:
            wishes[agent, local.paths[robot, slot(local, step + 1)].action] = 1


@routine
def _forget_the_past(local: LocalGuidance, query: Query) -> None:
    now = local.clock[0]
    for robot in query.robots:
        local.intents[robot].planned = now
    for robot, intent in enumerate(local.intents):
        if intent.until >= now:
            tally(local, robot, now, -1)
        if intent.planned != now:
            drop_path(local, robot, now)


@routine
def _count_fixed(local: LocalGuidance, pace: Pace, query: Query, ahead: int, change: int) -> None:
    """Robots that no planner may move are mostly serving, and will be gone soon.

    A released move holds its cell from now until the robot has been there.
    """
    now = local.clock[0]
    for other in range(len(query.fixed)):
        for later in range(1, min(pace.service_steps + 1, local.window) + 1):
            local.counts[query.fixed[other, 0], slot(local, now + later)] += change
    for agent, delay in enumerate(query.delays):
        for visit in range(ahead + 1, delay):
            for later in range(1, min(visit - ahead, local.window) + 1):
                local.counts[query.trails[agent, visit], slot(local, now + later)] += change


@inlined
def _follow(
    local: LocalGuidance,
    guidance: Distances,
    pockets: Array,
    robot: int,
    cell: int,
    goal: int,
    dwell: int,
) -> None:
    """Keep a path that the robot is still on; else drop it."""
    intent, now = local.intents[robot], local.clock[0]
    free = now + intent.delay
    if goal == intent.goal and intent.until > free and cell_at(local, robot, free) == cell:
        lengthen(local, guidance, pockets, robot)
    else:
        drop_path(local, robot, now)
        local.paths[robot, slot(local, now)].cell = cell
        for step in range(now + 1, free + 1):
            intend(local, robot, step, cell, 0)
        intent.goal = goal
        intent.searched = _NEVER_SEARCHED
        intent.dwell = dwell
