"""The execution monitor: each step, read the reports, and say whether plans need making again."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from baselines.execution.adg import Adg, node, stand_still
from baselines.execution.progress import Progress, note_jobs, note_walks
from baselines.execution.queues import StationQueues, update_queues
from baselines.execution.retreat import drop_failed_moves, retreat_from_dead
from baselines.execution.rules import ExecutionRules, TrafficRule
from baselines.execution.targets import Targets, choose_starts, choose_targets
from baselines.search.query import NO_WINDOW
from warehouse_env import Lease
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import Access, MotionGraph
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

_SILENCE_MEMORY = 2000  # reports
SEEN = records(
    version=np.int64,  # of the map that the plans were made on
    silence=np.float64,  # the recent share of reports lost
)


class Need(IntEnum):
    NOTHING = 0
    SOME = 1  # the robots whose target is not the one that they were planned for
    ALL = 2
    AT_ONCE = 3  # the old plans are no longer safe


class ExecutionMonitor(NamedTuple):
    leases: Array  # (robots,) in the last step
    seen: Array  # (1,) SEEN


def new_execution_monitor(robots: int) -> ExecutionMonitor:
    return ExecutionMonitor(np.zeros(robots, np.int8), np.zeros(1, SEEN))


@kernel
def read_reports(
    monitor: ExecutionMonitor,
    rules: ExecutionRules,
    adg: Adg,
    targets: Targets,
    queues: StationQueues,
    progress: Progress,
    robots: Array,
    upcoming: Array,
    distances: Distances,
    pockets: Array,
    step: int,
    due: bool,
) -> int:
    """Returns a Need. With any but NOTHING, `targets` holds the next call's starts and targets."""
    need = _follow_reports(adg, rules, robots, step)
    _follow_links(monitor, adg, robots, step)
    note_jobs(progress, targets, robots, step)
    if rules.routes:
        retreat_from_dead(adg, rules, robots)
    if queues.enabled:
        update_queues(queues, robots, distances)
    changed = monitor.seen[0].version != distances.graph.version[0]
    monitor.seen[0].version = distances.graph.version[0]
    if changed and not rules.coordinated:
        _drop_cut_plans(adg, distances.graph)
    if due or (changed and rules.coordinated and rules.replan_on_change):
        need = max(need, Need.ALL.value)
    if need or rules.window == NO_WINDOW:
        if rules.traffic != TrafficRule.NONE and not rules.routes:
            drop_failed_moves(adg, robots)
        choose_starts(targets, rules, adg, robots, progress.away_since)
        choose_targets(targets, rules, queues, robots, upcoming, distances, step)
    if rules.frees_stuck:
        note_walks(progress, targets, adg, robots, distances, pockets, step)
    if not need and rules.window == NO_WINDOW:
        for robot, aim in enumerate(targets.robots):
            if aim.target != adg.cursors[robot].planned_for and not aim.pinned:
                return Need.SOME.value if rules.piecemeal else Need.ALL.value
    return need


@routine
def _follow_reports(adg: Adg, rules: ExecutionRules, robots: Array, step: int) -> int:
    unsafe = False
    for robot, known in enumerate(robots):
        cursor = adg.cursors[robot]
        if not _is_on_plan(adg, robot, known) or (cursor.retreating and _has_stopped(known)):
            stand_still(adg, robot, known, step)
            unsafe = True
        cursor.done = known.moves
        if not rules.routes and (known.age == 0 or rules.trust_silent):
            cursor.released = cursor.done  # a single move is released for one step only
        cursor.released = max(cursor.released, cursor.done)
    return Need.AT_ONCE.value if unsafe and rules.coordinated else Need.NOTHING.value


@routine
def _follow_links(monitor: ExecutionMonitor, adg: Adg, robots: Array, step: int) -> None:
    """A robot that was declared dead, or is back, needs a new plan."""
    live = silent = 0
    for robot, known in enumerate(robots):
        if known.lease != monitor.leases[robot]:
            adg.cursors[robot].planned_for = NOWHERE
        monitor.leases[robot] = known.lease
        live += known.lease == Lease.LIVE
        silent += known.lease == Lease.LIVE and known.age > 0
    if step and live:
        share = max(min(live / _SILENCE_MEMORY, 1.0), 1 / step)
        monitor.seen[0].silence += share * (silent / live - monitor.seen[0].silence)


@inlined
def _is_on_plan(adg: Adg, robot: int, known: Record) -> bool:
    """False also for a robot just taken away, or just brought back."""
    cursor = adg.cursors[robot]
    return (
        cursor.done <= known.moves <= cursor.last
        and node(adg, robot, known.moves).cell == known.cell
    )


@inlined
def _has_stopped(known: Record) -> bool:
    return known.age == 0 and known.reach_size == 1


@routine
def _drop_cut_plans(adg: Adg, graph: MotionGraph) -> None:
    for robot in range(len(adg.cursors)):
        cursor = adg.cursors[robot]
        for number in range(cursor.done + 1, cursor.last + 1):
            if graph.access[node(adg, robot, number).cell] != Access.OPEN:
                cursor.planned_for = NOWHERE
