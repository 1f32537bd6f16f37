"""Who is getting somewhere, and who is stuck. Progress is a new best distance to the target."""

from typing import NamedTuple

import numpy as np

from baselines.execution.adg import Adg, node
from baselines.execution.recovery import GROUP_PATIENCE, OWN_PATIENCE
from baselines.execution.targets import Targets
from warehouse_env import Lease
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph
from warehouse_env.support.jit import Array, records, routine

TRIP = records(
    ticket=np.int32,
    aim=np.int32,  # the cell that `best` was measured to
    best=np.int32,
    best_step=np.int32,  # when it last got nearer than ever, or had nowhere to go
    group_step=np.int32,  # the latest progress that it has heard of, from robot to touching robot
    stuck=np.bool_,
)


class Progress(NamedTuple):
    trips: Array  # (robots,) TRIP
    away_since: Array  # (robots,) when it was last on its target, or was given its job


def new_progress(robots: int) -> Progress:
    trips = np.zeros(robots, TRIP)
    trips["aim"] = NOWHERE
    return Progress(trips, np.zeros(robots, np.int32))


@routine
def note_jobs(progress: Progress, targets: Targets, robots: Array, step: int) -> None:
    for robot, known in enumerate(robots):
        new_job = known.ticket != progress.trips[robot].ticket
        progress.trips[robot].ticket = known.ticket
        if new_job or known.cell == targets.robots[robot].target:
            progress.away_since[robot] = step


@routine
def note_walks(
    progress: Progress,
    targets: Targets,
    adg: Adg,
    robots: Array,
    distances: Distances,
    pockets: Array,
    step: int,
) -> None:
    """In every step, or a robot that swings to and fro between calls would seem to progress."""
    for robot, known in enumerate(robots):
        trip, aim = progress.trips[robot], targets.goals[robot, 0]
        if targets.robots[robot].pinned or known.lease != Lease.LIVE:
            trip.best_step = step
            trip.group_step = step if known.service_left else trip.group_step
            continue
        cell = node(adg, robot, adg.cursors[robot].released).cell
        walk = steps_between(distances, cell, aim)
        new_aim, nearer = aim != trip.aim, walk < trip.best
        if new_aim or nearer:
            trip.aim, trip.best, trip.best_step, trip.group_step = aim, walk, step, step
        if walk == 0:
            trip.best_step = step
        # In a pocket, ground won can be lost again: only the core or the goal ends its trouble.
        trip.stuck &= not (new_aim or walk == 0 or (nearer and pockets[cell].depth == 0))
    _find_stuck(progress.trips, targets.marks, robots, distances.graph, step)


@routine
def _find_stuck(trips: Array, marks: Array, robots: Array, graph: MotionGraph, step: int) -> None:
    """News of progress spreads by one robot a step, so a long queue that moves is not stuck."""
    for robot, known in enumerate(robots):
        if known.cell != NOWHERE:
            marks[known.cell] = trips[robot].group_step
    for robot, known in enumerate(robots):
        trip = trips[robot]
        if known.cell != NOWHERE and trip.group_step < step:
            for cell in graph.neighbours[known.cell]:
                if cell != NOWHERE:
                    trip.group_step = max(trip.group_step, marks[cell])
        if trip.best_step < step:
            trip.stuck |= step - trip.group_step >= GROUP_PATIENCE
            trip.stuck |= step - trip.best_step >= OWN_PATIENCE
    for known in robots:
        if known.cell != NOWHERE:
            marks[known.cell] = NOBODY
