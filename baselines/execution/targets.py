"""Where each robot's next plan starts and ends: reachable cells, and no two the same."""

from typing import NamedTuple

import numpy as np

from baselines.execution.adg import Adg, node
from baselines.execution.queues import StationQueues, queue_target
from baselines.execution.rules import ExecutionRules
from warehouse_env import Job, Lease
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import Access, MotionGraph
from warehouse_env.simulation.radio import NO_ORDER
from warehouse_env.support.jit import Array, Record, inlined, records, routine

_IDLE_RANK = 1 << 60
_NOT_ASKING = (1 << 31) - 1
TARGET = records(
    rank=np.int64,  # lower goes first
    start=np.int32,  # where its next plan starts
    wish=np.int32,  # where it should rest
    asked=np.int32,  # the step since which it has claimed its wish, or _NOT_ASKING
    target=np.int32,  # the wish, or a cell nearby while the wish is taken
    settled=np.bool_,  # it has a target
    rests=np.bool_,  # it will stay on its first goal
    pinned=np.bool_,  # no planner may move it: serving, dead, or taking its route back
)


class Targets(NamedTuple):
    robots: Array  # (robots,) TARGET
    goals: Array  # (robots, goals_revealed) as in a query
    marks: Array  # (cells,) scratch: NOBODY between uses
    seen: Array  # (cells,) scratch: false between uses
    queue: Array  # (cells,) scratch


def new_targets(cells: int, robots: int, revealed: int) -> Targets:
    aims = np.zeros(robots, TARGET)
    aims["wish"] = aims["target"] = NOWHERE
    return Targets(
        robots=aims,
        goals=np.full((robots, revealed), NOWHERE, np.int32),
        marks=np.full(cells, NOBODY, np.int32),
        seen=np.zeros(cells, np.bool_),
        queue=np.empty(cells, np.int32),
    )


@routine
def choose_targets(
    targets: Targets,
    rules: ExecutionRules,
    queues: StationQueues,
    robots: Array,
    upcoming: Array,
    distances: Distances,
    step: int,
) -> None:
    """After `choose_starts`."""
    for robot in range(len(robots)):
        _make_wish(targets, rules, queues, robot, robots[robot], upcoming[robot], distances)
    for robot in range(len(robots)):
        _ask(targets, robot, step)
    for robot, aim in enumerate(targets.robots):
        if not aim.settled and aim.wish != NOWHERE and targets.marks[aim.wish] == robot:
            aim.target = aim.wish
            aim.settled = True
    if rules.one_shot:  # nobody may wait on a cell where another must come to rest
        for robot in range(len(robots)):
            if targets.robots[robot].settled and targets.robots[robot].target != NOWHERE:
                targets.marks[targets.robots[robot].target] = robot
    for robot in range(len(robots)):
        if not targets.robots[robot].settled:
            _wait_nearby(targets, robot, distances)
    for robot, aim in enumerate(targets.robots):
        known = robots[robot]
        aim.rests = rules.one_shot or known.job == Job.IDLE or targets.goals[robot, 0] != known.goal
        if aim.target != NOWHERE:
            targets.marks[aim.target] = NOBODY


@routine
def choose_starts(
    targets: Targets, rules: ExecutionRules, adg: Adg, robots: Array, away_since: Array
) -> None:
    for robot in range(len(robots)):
        aim, known = targets.robots[robot], robots[robot]
        aim.start = node(adg, robot, adg.cursors[robot].released).cell
        at_station = aim.start == known.goal and known.order != NO_ORDER
        serving = at_station or known.service_left > 0
        aim.pinned = serving or known.lease != Lease.LIVE or adg.cursors[robot].retreating
        if rules.coordinated and aim.start != NOWHERE:
            # Only with a traffic rule switched off can two robots be believed on one cell.
            aim.pinned |= targets.marks[aim.start] != NOBODY
            targets.marks[aim.start] = robot
        aim.rank = known.order if known.job != Job.GOAL else away_since[robot]
        if known.job == Job.IDLE or (rules.one_shot and aim.start == known.goal):
            aim.rank = _IDLE_RANK
    for aim in targets.robots:
        if aim.start != NOWHERE:
            targets.marks[aim.start] = NOBODY


@inlined
def _make_wish(
    targets: Targets,
    rules: ExecutionRules,
    queues: StationQueues,
    robot: int,
    known: Record,
    upcoming: Array,
    distances: Distances,
) -> None:
    """Fill the robot's goals, as far as the first beyond the window. The last is its wish."""
    aim, goals = targets.robots[robot], targets.goals[robot]
    goals.fill(NOWHERE)
    if aim.pinned:
        aim.wish = aim.target = goals[0] = aim.start
        aim.settled = True
        if aim.start != NOWHERE:
            targets.marks[aim.start] = robot
        return
    wish = queue_target(queues, robot, known)
    walk = steps_between(distances, aim.start, wish)
    if walk == distances.unreachable and known.job != Job.GOAL:
        wish = known.home
        walk = steps_between(distances, aim.start, wish)
    if walk == distances.unreachable:
        wish = NOWHERE
    goals[0] = wish
    if known.job == Job.GOAL and wish != NOWHERE:
        for stage in range(len(goals) - 1):
            if walk > rules.window:
                break
            leg = steps_between(distances, wish, upcoming[stage])
            if leg == distances.unreachable:
                break
            wish = goals[stage + 1] = upcoming[stage]
            walk += leg
    if wish != aim.wish:
        aim.wish = wish
        aim.target = NOWHERE
        aim.asked = _NOT_ASKING
    aim.settled = False
    if wish != NOWHERE and (rules.share_goals or walk > rules.horizon):
        aim.target = wish
        aim.settled = True


@inlined
def _ask(targets: Targets, robot: int, step: int) -> None:
    """First come, first served: so a robot keeps its cell, and every robot's turn comes."""
    aim = targets.robots[robot]
    if aim.settled or aim.wish == NOWHERE:
        aim.asked = _NOT_ASKING
        return
    aim.asked = min(aim.asked, step)
    rival = targets.marks[aim.wish]
    if rival == NOBODY or (
        not targets.robots[rival].pinned and aim.asked < targets.robots[rival].asked
    ):
        targets.marks[aim.wish] = robot


@inlined
def _wait_nearby(targets: Targets, robot: int, distances: Distances) -> None:
    """Near a wish that is taken; or, with no way to the goal, where the robot is."""
    aim, graph = targets.robots[robot], distances.graph
    if (
        aim.target == NOWHERE
        or not _is_vacant(targets, graph, aim.target)
        or steps_between(distances, aim.start, aim.target) == distances.unreachable
    ):
        aim.target = _nearest_vacant(targets, graph, aim.start if aim.wish == NOWHERE else aim.wish)
        if (
            aim.target == NOWHERE
            or steps_between(distances, aim.start, aim.target) == distances.unreachable
        ):
            aim.target = aim.start
    targets.marks[aim.target] = robot
    last = len(targets.goals[robot]) - 1
    while last > 0 and targets.goals[robot, last] == NOWHERE:
        last -= 1
    targets.goals[robot, last] = aim.target


@inlined
def _is_vacant(targets: Targets, graph: MotionGraph, cell: int) -> bool:
    return targets.marks[cell] == NOBODY and graph.access[cell] != Access.CLOSING


@routine
def _nearest_vacant(targets: Targets, graph: MotionGraph, origin: int) -> int:
    queue, found = targets.queue, NOWHERE
    queue[0] = origin
    targets.seen[origin] = True
    head, tail = 0, 1
    while head < tail and found == NOWHERE:
        if _is_vacant(targets, graph, queue[head]):
            found = queue[head]
        for cell in graph.moves[queue[head]]:
            if cell != NOWHERE and not graph.is_bay[cell] and not targets.seen[cell]:
                targets.seen[cell] = True
                queue[tail] = cell
                tail += 1
        head += 1
    for cell in queue[:tail]:
        targets.seen[cell] = False
    return found
