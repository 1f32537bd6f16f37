"""Who is getting somewhere. Progress is a new best distance to the target, or work at a station."""

from typing import NamedTuple

import numpy as np

from baselines.execution.adg import Adg, node
from baselines.execution.targets import Targets
from warehouse_env import Job, Lease
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, records, routine

_FAR = (1 << 31) - 1
TRIP = records(
    ticket=np.int32,
    aim=np.int32,  # the cell that `best` was measured to
    best=np.int32,
    goal=np.int32,
    goal_best=np.int32,  # `best` for that goal, kept while it aims elsewhere
    best_step=np.int32,  # when it last got nearer than ever, or had nowhere to go
)
LAST_STEPS = records(progress=np.int64, move=np.int64)


class Progress(NamedTuple):
    trips: Array  # (robots,) TRIP
    away_since: Array  # (robots,) when it was last on its target, or was given its job
    last: Array  # (1,) LAST_STEPS: of the fleet's last progress, and its last confirmed move


def new_progress(robots: int) -> Progress:
    trips = np.zeros(robots, TRIP)
    trips["goal"] = NOWHERE
    return Progress(trips, np.zeros(robots, np.int32), np.zeros(1, LAST_STEPS))


@routine
def note_jobs(progress: Progress, targets: Targets, robots: Array, step: int) -> None:
    for robot, known in enumerate(robots):
        new_job = known.ticket != progress.trips[robot].ticket
        progress.trips[robot].ticket = known.ticket
        if new_job or known.cell == targets.robots[robot].target:
            progress.away_since[robot] = step
        if new_job or known.service_left:
            progress.last[0].progress = step


@routine
def note_walks(
    progress: Progress, targets: Targets, adg: Adg, robots: Array, distances: Distances, step: int
) -> None:
    """The fleet progresses while some robot gets nearer than ever, or none has anywhere to go.

    Robots bound for home or a waiting cell count only while none is on its way to a job. This runs
    in every step, or a robot that swings to and fro between calls would seem to make progress.
    """
    job_progress = any_progress = work = job_under_way = False
    for robot, known in enumerate(robots):
        chosen, aim = targets.robots[robot], targets.goals[robot, 0]
        if chosen.pinned or known.lease != Lease.LIVE:
            continue
        walk = steps_between(distances, node(adg, robot, adg.cursors[robot].released).cell, aim)
        nearer = _note_walk(progress.trips[robot], known.goal, aim, walk, step)
        on_job = aim == known.goal and known.job != Job.IDLE
        work |= walk > 0 or chosen.wish != chosen.target
        job_under_way |= walk > 0 and on_job
        job_progress |= nearer and on_job
        any_progress |= nearer
    if job_progress or not work or (any_progress and not job_under_way):
        progress.last[0].progress = step


@inlined
def _note_walk(trip: Record, goal: int, aim: int, walk: int, step: int) -> bool:
    """Returns whether the robot is nearer its aim than ever."""
    nearer = aim == trip.aim and walk < trip.best
    if nearer or aim != trip.aim or walk == 0:
        trip.best_step = step
    trip.best = min(trip.best, walk) if aim == trip.aim else walk
    trip.aim = aim
    if goal != trip.goal:
        trip.goal, trip.goal_best = goal, _FAR
    if aim == goal:
        # A false death that cuts the goal off must not make ground that was lost count as new.
        trip.best = trip.goal_best = min(trip.best, trip.goal_best)
    return nearer
