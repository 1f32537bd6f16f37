"""Each step: read the reports into the plans, and say whether they need making again."""

from enum import IntEnum

from baselines.execution.plans import Plans, Rules, Traffic, stand_still, stay
from baselines.execution.retreat import drop_failed_moves, retreat_from_dead
from baselines.execution.targets import choose_targets
from baselines.execution.turns import Turns, update_turns
from baselines.search.query import NO_WINDOW
from warehouse_env import Job, Lease
from warehouse_env.compiled import Array, Record, inlined, kernel, routine
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.roads import Access, Roads

_SILENCE_MEMORY = 2000  # reports
_FAR = (1 << 31) - 1
_HELD_UP_STEPS = 4  # with no robot getting any nearer


class Need(IntEnum):
    NOTHING = 0
    SOME = 1  # the robots whose target is not the one that they were planned for
    ALL = 2
    AT_ONCE = 3  # the old plans are no longer safe


@kernel
def survey(
    plans: Plans,
    rules: Rules,
    turns: Turns,
    robots: Array,
    upcoming: Array,
    distances: Distances,
    step: int,
    due: bool,
) -> int:
    """Returns a Need; with any but NOTHING, the tracks hold the next call's starts and targets."""
    tally = plans.tally[0]
    need = _follow_reports(plans, rules, robots, step)
    if rules.routes:
        retreat_from_dead(plans, rules, robots)
    if turns.enabled:
        update_turns(turns, robots, distances)
    changed = tally.version != distances.roads.version[0]
    tally.version = distances.roads.version[0]
    if changed and not rules.coordinated:
        _drop_cut_plans(plans, distances.roads)
    if due or tally.jammed or (changed and rules.coordinated and rules.replan_on_change):
        need = max(need, Need.ALL.value)
    if need or rules.window == NO_WINDOW:
        if rules.traffic != Traffic.NONE and not rules.routes:
            drop_failed_moves(plans, robots)
        choose_targets(plans, rules, turns, robots, upcoming, distances)
    _note_progress(plans, robots, distances, step)
    if rules.recovery and step - tally.progress_step >= _HELD_UP_STEPS:
        _let_jobs_go_first(plans, robots, step)
    if not need and rules.window == NO_WINDOW:
        for track in plans.tracks:
            if track.target != track.planned_for and not track.pinned:
                return Need.SOME.value if rules.piecemeal else Need.ALL.value
    return need


@routine
def _follow_reports(plans: Plans, rules: Rules, robots: Array, step: int) -> int:
    unsafe = False
    live = silent = 0
    for robot in range(len(robots)):
        track, known = plans.tracks[robot], robots[robot]
        if not _is_on_plan(plans, robot, known) or (track.retreating and _has_stopped(known)):
            stand_still(plans, robot, known, step)
            unsafe = True
        if track.done != known.moves:
            plans.tally[0].moved_step = step
        track.done = known.moves
        if not rules.routes and (known.age == 0 or rules.trust_silent):
            track.released = track.done  # its permit has run out
        track.released = max(track.released, track.done)
        if known.ticket != track.ticket or known.cell == track.target:
            track.away_since = step
        if known.ticket != track.ticket or known.service_left:
            plans.tally[0].progress_step = step
        if known.lease != track.lease:
            track.planned_for = NOWHERE
        track.ticket = known.ticket
        track.lease = known.lease
        live += known.lease == Lease.LIVE
        silent += known.lease == Lease.LIVE and known.age > 0
    if step and live:
        share = max(min(live / _SILENCE_MEMORY, 1.0), 1 / step)
        plans.tally[0].silence += share * (silent / live - plans.tally[0].silence)
    return Need.AT_ONCE.value if unsafe and rules.coordinated else Need.NOTHING.value


@inlined
def _is_on_plan(plans: Plans, robot: int, known: Record) -> bool:
    """False also for a robot just taken away, or just brought back."""
    track = plans.tracks[robot]
    return (
        track.done <= known.moves <= track.last
        and stay(plans, robot, known.moves).cell == known.cell
    )


@inlined
def _has_stopped(known: Record) -> bool:
    return known.age == 0 and known.reach_size == 1


@routine
def _drop_cut_plans(plans: Plans, roads: Roads) -> None:
    for robot in range(len(plans.tracks)):
        track = plans.tracks[robot]
        for number in range(track.done + 1, track.last + 1):
            if roads.access[stay(plans, robot, number).cell] != Access.OPEN:
                track.planned_for = NOWHERE


@routine
def _note_progress(plans: Plans, robots: Array, distances: Distances, step: int) -> None:
    """The fleet progresses while some robot gets nearer than ever, or none has anywhere to go.

    Robots bound for home or a waiting cell count only while none is on its way to a job. This runs
    in every step, or a robot that swings to and fro between calls would seem to make progress.
    """
    progress = other_progress = work = job_under_way = False
    for robot in range(len(robots)):
        track, known, aim = plans.tracks[robot], robots[robot], plans.goals[robot, 0]
        if track.pinned or known.lease != Lease.LIVE:
            continue
        walk = steps_between(distances, stay(plans, robot, track.released).cell, aim)
        nearer = _note_walk(track, known.goal, aim, walk, step)
        on_job = aim == known.goal and known.job != Job.IDLE
        work |= walk > 0 or track.wish != track.target
        job_under_way |= walk > 0 and on_job
        progress |= nearer and on_job
        other_progress |= nearer
    if progress or not work or (other_progress and not job_under_way):
        plans.tally[0].progress_step = step


@inlined
def _note_walk(track: Record, goal: int, aim: int, walk: int, step: int) -> bool:
    """Returns whether the robot is nearer its aim than ever."""
    nearer = aim == track.aim and walk < track.best
    if nearer or aim != track.aim or walk == 0:
        track.best_step = step
    track.best = min(track.best, walk) if aim == track.aim else walk
    track.aim = aim
    if goal != track.goal:
        track.goal, track.goal_best = goal, _FAR
    if aim == goal:
        # A false death that cuts the goal off must not make ground that was lost count as new.
        track.best = track.goal_best = min(track.best, track.goal_best)
    return nearer


@routine
def _let_jobs_go_first(plans: Plans, robots: Array, step: int) -> None:
    """PIBT ranks by time away, so robots on a long way home could drive a loaded one far back."""
    for robot in range(len(robots)):
        if robots[robot].job == Job.IDLE:
            plans.tracks[robot].away_since = step
