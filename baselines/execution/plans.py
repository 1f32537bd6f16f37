"""The plans in force, cut into stays, and each robot's place in its own.

A stay is named by the robot's count of moves as it arrives, which reports confirm. The stays from
the confirmed one to the released one are committed: the robot may be on any of them, so a new plan
starts where they end, and queues behind them in every cell.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.compiled import Array, Record, inlined, kernel, records, routine
from warehouse_env.layout.grid import NOBODY, NOWHERE


class Traffic(IntEnum):
    NONE = 0
    RESERVATIONS = 1
    GRAPH = 2


class Rules(NamedTuple):
    window: int
    horizon: int  # two robots that can reach one cell within this may not both aim to rest there
    traffic: int
    routes: bool  # commands outlive their step, so a released move stands
    coordinated: bool  # plans avoid one another
    share_goals: bool
    piecemeal: bool  # robots with new goals are planned around the others
    trust_silent: bool
    replan_on_change: bool
    recovery: bool
    one_shot: bool
    lease_steps: int


STAY = records(
    serial=np.int64,  # rises with the order of visits to the cell
    cell=np.int32,
    step=np.int32,  # of its planned arrival
    before=np.int32,  # the robot that visits the cell before it
    before_stay=np.int32,
)
TRACK = records(
    rank=np.int64,  # lower goes first
    first=np.int32,  # the stay in column 0
    done=np.int32,  # confirmed by a report
    released=np.int32,
    last=np.int32,
    late=np.int32,  # steps behind its plan
    start=np.int32,  # where its next plan starts
    wish=np.int32,  # where it should rest
    target=np.int32,  # the wish, or a cell nearby while the wish is taken
    planned_for=np.int32,
    ticket=np.int32,
    away_since=np.int32,
    aim=np.int32,  # the cell that `best` was measured to
    best=np.int32,
    goal=np.int32,
    goal_best=np.int32,  # `best` for that goal, kept while it aims elsewhere
    best_step=np.int32,  # when it last got nearer than ever, or had nowhere to go
    waits_for=np.int32,
    walk=np.int32,
    verdict=np.int8,  # on its next move
    settled=np.bool_,  # it has a target
    stranded=np.bool_,  # its route runs into a dead robot, or into another such route
    lease=np.int8,
    pinned=np.bool_,  # no planner may move it: serving, dead, or taking its route back
    retreating=np.bool_,
)
TALLY = records(
    serial=np.int64,
    version=np.int64,  # of the map that the plans were made on
    progress_step=np.int64,
    moved_step=np.int64,  # the last at which a move was confirmed
    held=np.int64,
    held_cycles=np.int64,
    silence=np.float64,  # the recent share of reports lost
    jammed=np.bool_,
)
VISIT = records(robot=np.int32, stay=np.int32)


class Plans(NamedTuple):
    stays: Array  # (robots, capacity) STAY
    tracks: Array  # (robots,) TRACK
    goals: Array  # (robots, goals_revealed) as in a query
    visits: Array  # (cells,) VISIT, scratch: NOBODY between uses
    marks: Array  # (cells,) scratch: NOBODY between uses
    queue: Array  # (cells,) scratch
    tally: Array  # (1,) TALLY


def new_plans(cells: int, robots: int, revealed: int, capacity: int) -> Plans:
    tracks, visits = np.zeros(robots, TRACK), np.zeros(cells, VISIT)
    tracks["last"] = tracks["wish"] = tracks["target"] = tracks["planned_for"] = NOWHERE
    tracks["goal"] = NOWHERE
    visits["robot"] = NOBODY
    return Plans(
        stays=np.zeros((robots, capacity), STAY),
        tracks=tracks,
        goals=np.full((robots, revealed), NOWHERE, np.int32),
        visits=visits,
        marks=np.full(cells, NOBODY, np.int32),
        queue=np.empty(cells, np.int32),
        tally=np.zeros(1, TALLY),
    )


def with_capacity(plans: Plans, stays: int) -> Plans:
    robots, capacity = plans.stays.shape
    if stays <= capacity:
        return plans
    larger = np.zeros((robots, stays + stays // 2), STAY)
    larger[:, :capacity] = plans.stays
    return plans._replace(stays=larger)


@inlined
def stay(plans: Plans, robot: int, number: int) -> Record:
    return plans.stays[robot, number - plans.tracks[robot].first]


@inlined
def stand_still(plans: Plans, robot: int, known: Record, step: int) -> None:
    """Replace a robot's plan by its reported cell."""
    track, only = plans.tracks[robot], plans.stays[robot, 0]
    track.first = track.done = track.released = track.last = known.moves
    track.planned_for = NOWHERE
    track.retreating = False
    only.cell = known.cell
    only.step = step
    only.before = NOBODY
    plans.tally[0].serial += 1
    only.serial = plans.tally[0].serial


@routine
def note_last_visits(plans: Plans) -> None:
    """Fill `visits` with the last committed stay on each cell."""
    for robot in range(len(plans.tracks)):
        for number in range(plans.tracks[robot].done, plans.tracks[robot].released + 1):
            this = stay(plans, robot, number)
            if this.cell != NOWHERE:
                visit = plans.visits[this.cell]
                if (
                    visit.robot == NOBODY
                    or stay(plans, visit.robot, visit.stay).serial < this.serial
                ):
                    visit.robot = robot
                    visit.stay = number


@routine
def forget_visits(plans: Plans) -> None:
    for robot in range(len(plans.tracks)):
        for number in range(plans.tracks[robot].done, plans.tracks[robot].last + 1):
            plans.visits[stay(plans, robot, number).cell].robot = NOBODY


@kernel
def commit(plans: Plans, robots: Array, paths: Array, everyone: bool, step: int) -> None:
    """Put timed paths in force. With `everyone`, robots without a path lose their plans."""
    if everyone:
        for robot in range(len(plans.tracks)):
            _cut_to_committed(plans, robot, step)
    else:
        for robot in robots:
            _cut_to_committed(plans, robot, step)
    _append(plans, robots, paths, step)


@routine
def _cut_to_committed(plans: Plans, robot: int, step: int) -> None:
    track = plans.tracks[robot]
    for number in range(track.done, track.released + 1):
        plans.stays[robot, number - track.done] = stay(plans, robot, number)
    track.first = track.done
    track.last = track.released
    track.planned_for = track.target
    track.late = 0
    stay(plans, robot, track.last).step = step


@routine
def _append(plans: Plans, robots: Array, paths: Array, step: int) -> None:
    """Step by step, so that each stay finds the one before it in its cell."""
    note_last_visits(plans)
    for later in range(1, paths.shape[1]):
        for agent in range(len(robots)):
            cell = paths[agent, later]
            if cell == paths[agent, later - 1]:
                continue
            robot, visit = robots[agent], plans.visits[cell]
            plans.tracks[robot].last += 1
            plans.tally[0].serial += 1
            new = stay(plans, robot, plans.tracks[robot].last)
            new.serial = plans.tally[0].serial
            new.cell = cell
            new.step = step + later
            new.before = visit.robot
            new.before_stay = visit.stay
            visit.robot = robot
            visit.stay = plans.tracks[robot].last
    forget_visits(plans)


@kernel
def remaining_paths(plans: Plans, robots: Array, step: int) -> Array:
    """(robots, steps) What is left of their plans, if from now on nobody is held up."""
    steps = 1
    for robot in robots:
        track = plans.tracks[robot]
        steps = max(steps, stay(plans, robot, track.last).step + track.late - step + 2)
    paths = np.empty((len(robots), steps), np.int32)
    for row, robot in enumerate(robots):
        track = plans.tracks[robot]
        number = track.released
        for later in range(steps):
            if later and number < track.last:
                number += stay(plans, robot, number + 1).step + track.late <= step + later
            paths[row, later] = stay(plans, robot, number).cell
    return paths
