"""One step of `flow`: bring the forecast up to date, improve it, and let PIBT follow it."""

from typing import NamedTuple

from baselines.planners.flow.forecast import (
    RESTS,
    WAIT_COST,
    Forecast,
    cell_at,
    drop_path,
    path_clashes,
    slot,
    tally,
)
from baselines.planners.flow.priorities import PATIENCE, priority
from baselines.planners.flow.weave import Weaver, lengthen, weave
from baselines.search import heap
from baselines.search.pibt_step import (
    NO_MOVE,
    OBSTACLE,
    Crowd,
    DeadEnds,
    lift,
    place,
    set_choices,
    set_obstacles,
    settle,
)
from baselines.search.query import Query
from warehouse_env import Job
from warehouse_env.chance import scramble
from warehouse_env.compiled import Array, Record, inlined, kernel, routine, signed
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import onward

_NEVER_SEARCHED = -(1 << 30)


class Pace(NamedTuple):
    sweeps: int  # over the fleet in each step; after the first, only robots that still clash search
    refresh_steps: int  # the longest that a path goes without a search
    service_steps: int
    one_shot: bool
    dead_ends: int  # the rule for robots that follow no path
    ends: Array  # (cells,) DEAD_END
    order: Array  # (robots,) scratch
    sorter: Array  # heap, scratch


@kernel
def foresee(
    forecast: Forecast,
    weaver: Weaver,
    pace: Pace,
    lanes: Distances,
    query: Query,
    robots: Array,
    cells: Array,
) -> None:
    """Move the clock on, with the agents on these cells. Leaves them ranked in `pace.order`."""
    forecast.clock[0] += 1
    _forget_the_past(forecast, query)
    _count_fixed(forecast, pace, query, 1)
    for agent, robot in enumerate(query.robots):
        _follow(forecast, pace, lanes, robot, robots[robot], cells[agent], query.goals[agent, 0])
    _line_up(forecast, pace, lanes, query, cells)
    now = forecast.clock[0]
    for _ in range(pace.sweeps):
        for agent in pace.order[: len(cells)]:
            robot = query.robots[agent]
            old = now - forecast.intents[robot].searched >= pace.refresh_steps
            if old or path_clashes(forecast, robot, now):
                drop_path(forecast, robot, now)
                weave(weaver, forecast, lanes, robot)
    _count_fixed(forecast, pace, query, -1)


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
            forecast.counts[query.fixed[other, 0], slot(forecast, forecast.clock[0] + ahead)] += (
                change
            )


@inlined
def _follow(
    forecast: Forecast,
    pace: Pace,
    lanes: Distances,
    robot: int,
    known: Record,
    cell: int,
    goal: int,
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
        intent.dwell = 0 if known.job == Job.GOAL else pace.service_steps
        if pace.one_shot or known.job == Job.IDLE or goal != known.goal:
            intent.dwell = RESTS


@routine
def _line_up(forecast: Forecast, pace: Pace, lanes: Distances, query: Query, cells: Array) -> None:
    for agent, robot in enumerate(query.robots):
        intent = forecast.intents[robot]
        to_go = lanes.steps[table_row(lanes, intent.goal)]
        rank = priority(intent, cells[agent], to_go, lanes.roads.moves, pace.ends, query, agent)
        heap.push(pace.sorter, rank, agent)
    for turn in range(len(cells)):
        pace.order[turn] = heap.pop(pace.sorter)


@kernel
def move(
    forecast: Forecast,
    pace: Pace,
    crowd: Crowd,
    lanes: Distances,
    query: Query,
    cells: Array,
    next_cells: Array,
) -> None:
    """Each robot asks PIBT for the next cell of its path.

    In deep dead ends and around a stalled robot, robots just head for their goals: PIBT's rule
    for dead ends counts on that.
    """
    now = forecast.clock[0]
    set_obstacles(crowd, query.fixed, OBSTACLE)
    place(crowd, cells)
    anyone_stalled = False
    for steps in query.stalled:
        anyone_stalled |= steps > PATIENCE
    for number, robot in enumerate(query.robots):
        agent, intent = crowd.agents[number], forecast.intents[robot]
        guided = intent.until > now and not pace.ends[agent.cell].deep
        if guided and anyone_stalled:
            guided = not _near_stalled(crowd, lanes, query, agent.cell)
        agent.goal = intent.goal
        # A path already makes way in short dead ends; backing off as well would jam them.
        agent.dead_ends = min(pace.dead_ends, DeadEnds.BAYS.value) if guided else pace.dead_ends
        wish = cell_at(forecast, robot, now + 1) if guided else NOWHERE
        row, noise = table_row(lanes, intent.goal), scramble(query.key, now * len(cells) + number)
        set_choices(
            crowd,
            lanes.roads,
            number,
            _rank(lanes, agent, row, 0, wish, noise),
            _rank(lanes, agent, row, 1, wish, noise),
            _rank(lanes, agent, row, 2, wish, noise),
            _rank(lanes, agent, row, 3, wish, noise),
            _rank(lanes, agent, row, 4, wish, noise),
        )
    settle(crowd, lanes, pace.order[: len(cells)])
    lift(crowd, next_cells)
    set_obstacles(crowd, query.fixed, NOBODY)


@inlined
def _near_stalled(crowd: Crowd, lanes: Distances, query: Query, cell: int) -> bool:
    for beside in lanes.roads.neighbours[cell]:
        other = NOBODY if beside == NOWHERE else crowd.standing[beside]
        if other != NOBODY and query.stalled[other] > PATIENCE:
            return True
    return False


@inlined
def _rank(lanes: Distances, agent: Record, row: int, action: int, wish: int, noise: int) -> int:
    cell = onward(lanes.roads, agent.cell, action, agent.goal)
    if cell == NOWHERE:
        return NO_MOVE
    if cell == wish:
        return -1
    cost = signed(lanes.costs[agent.cell, action]) if action else WAIT_COST
    return ((cost + signed(lanes.steps[row, cell])) << 8) | ((noise >> (8 * action)) & 255)
