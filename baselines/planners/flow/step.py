"""One step of `flow`: bring the local guidance up to date, and improve it."""

from typing import NamedTuple

from baselines.planners.flow.local_guidance import (
    LocalGuidance,
    cell_at,
    drop_path,
    path_clashes,
    slot,
    tally,
)
from baselines.planners.flow.soft_search import SoftSearch, lengthen, search_path
from baselines.search.query import RESTS, Query
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array, inlined, kernel, routine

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
    wishes: Array,
) -> None:
    """Move the clock on, with the agents on these cells. Marks their next moves in `wishes`."""
    local.clock[0] += 1
    _forget_the_past(local, query)
    _count_fixed(local, pace, query, 1)
    for agent, robot in enumerate(query.robots):
        dwell = RESTS if query.rests[agent] else pace.service_steps
        _follow(local, guidance, query.pockets, robot, cells[agent], query.goals[agent, 0], dwell)
    now = local.clock[0]
    for _ in range(pace.sweeps):
        for agent in order[: len(cells)]:
            robot = query.robots[agent]
            old = now - local.intents[robot].searched >= pace.refresh_steps
            if old or path_clashes(local, robot, now):
                drop_path(local, robot, now)
                search_path(search, local, guidance, query.pockets, robot)
    _count_fixed(local, pace, query, -1)
    for agent, robot in enumerate(query.robots):
        if local.intents[robot].until > now:
            wishes[agent, local.paths[robot, slot(local, now + 1)].action] = 1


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
def _count_fixed(local: LocalGuidance, pace: Pace, query: Query, change: int) -> None:
    """Robots that no planner may move are mostly serving, and will be gone soon."""
    for other in range(len(query.fixed)):
        for ahead in range(1, min(pace.service_steps + 1, local.window) + 1):
            step = local.clock[0] + ahead
            local.counts[query.fixed[other, 0], slot(local, step)] += change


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
    if goal == intent.goal and intent.until > now and cell_at(local, robot, now) == cell:
        lengthen(local, guidance, pockets, robot)
    else:
        drop_path(local, robot, now)
        local.paths[robot, slot(local, now)].cell = cell
        intent.goal = goal
        intent.searched = _NEVER_SEARCHED
        intent.dwell = dwell
