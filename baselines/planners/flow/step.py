"""One step of `flow`: bring the forecast up to date, and improve it."""

from typing import NamedTuple

from baselines.planners.flow.forecast import (
    Forecast,
    cell_at,
    drop_path,
    path_clashes,
    slot,
    tally,
)
from baselines.planners.flow.weave import Weaver, lengthen, weave
from baselines.search.query import Query
from baselines.search.usher import Usher, dwell_steps
from warehouse_env.compiled import Array, inlined, kernel, routine
from warehouse_env.layout.distances import Distances

_NEVER_SEARCHED = -(1 << 30)


class Pace(NamedTuple):
    sweeps: int  # over the fleet in each step; after the first, only robots that still clash search
    refresh_steps: int  # the longest that a path goes without a search
    service_steps: int


@kernel
def foresee(
    forecast: Forecast,
    weaver: Weaver,
    pace: Pace,
    usher: Usher,
    lanes: Distances,
    query: Query,
    robots: Array,
    cells: Array,
    wishes: Array,
) -> None:
    """Move the clock on, with the agents on these cells. Marks their next moves in `wishes`."""
    forecast.clock[0] += 1
    _forget_the_past(forecast, query)
    _count_fixed(forecast, pace, query, 1)
    for agent, robot in enumerate(query.robots):
        goal, known = query.goals[agent, 0], robots[robot]
        dwell = dwell_steps(usher, known, goal, pace.service_steps)
        _follow(forecast, lanes, robot, cells[agent], goal, dwell)
    now = forecast.clock[0]
    for _ in range(pace.sweeps):
        for agent in usher.order[: len(cells)]:
            robot = query.robots[agent]
            old = now - forecast.intents[robot].searched >= pace.refresh_steps
            if old or path_clashes(forecast, robot, now):
                drop_path(forecast, robot, now)
                weave(weaver, forecast, lanes, robot)
    _count_fixed(forecast, pace, query, -1)
    for agent, robot in enumerate(query.robots):
        if forecast.intents[robot].until > now:
            wishes[agent, forecast.paths[robot, slot(forecast, now + 1)].action] = 1


@routine
def _forget_the_past(forecast: Forecast, query: Query) -> None:
    now = forecast.clock[0]
    for robot in query.robots:
        forecast.intents[robot].planned = now
    for robot, intent in enumerate(forecast.intents):
        if intent.until >= now:
            tally(forecast, robot, now, -1)
        if intent.planned != now:
            drop_path(forecast, robot, now)


@routine
def _count_fixed(forecast: Forecast, pace: Pace, query: Query, change: int) -> None:
    """Robots that no planner may move are mostly serving, and will be gone soon."""
    for other in range(len(query.fixed)):
        for ahead in range(1, min(pace.service_steps + 1, forecast.window) + 1):
            step = forecast.clock[0] + ahead
            forecast.counts[query.fixed[other, 0], slot(forecast, step)] += change


@inlined
def _follow(
    forecast: Forecast, lanes: Distances, robot: int, cell: int, goal: int, dwell: int
) -> None:
    """Keep a path that the robot is still on; else drop it."""
    intent, now = forecast.intents[robot], forecast.clock[0]
    if goal == intent.goal and intent.until > now and cell_at(forecast, robot, now) == cell:
        lengthen(forecast, lanes, robot)
    else:
        drop_path(forecast, robot, now)
        forecast.paths[robot, slot(forecast, now)].cell = cell
        intent.goal = goal
        intent.searched = _NEVER_SEARCHED
        intent.dwell = dwell
