"""Which planned moves are released to the robots.

Under the ADG, a robot enters a cell only after the robot that was planned before it there. Under
reservations, it enters any cell that is empty. Under both, it may follow a robot that leaves in the
same step.
"""

from typing import NamedTuple

import numpy as np

from baselines.execution.adg import Adg, node
from baselines.execution.rules import ExecutionRules, TrafficRule
from warehouse_env import Job, Lease
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph, action_between
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

_NO_MOVE, _HELD, _FOLLOWS, _GOES = range(4)
NEXT_MOVE = records(
    waits_for=np.int32,
    walk=np.int32,  # the robot whose chain was followed through this one
    verdict=np.int8,
)
TALLY = records(held=np.int64, held_cycles=np.int64, jammed=np.bool_)


class Release(NamedTuple):
    moves: Array  # (robots,) NEXT_MOVE
    chain: Array  # (robots,) scratch
    tally: Array  # (1,) TALLY


def new_release(robots: int) -> Release:
    return Release(np.zeros(robots, NEXT_MOVE), np.empty(robots, np.int32), np.zeros(1, TALLY))


@kernel
def release_moves(
    release: Release,
    rules: ExecutionRules,
    adg: Adg,
    aims: Array,
    trips: Array,
    robots: Array,
    masks: Array,
    graph: MotionGraph,
    step: int,
    ahead: int,
    actions: Array,
) -> None:
    """Fill `actions`, which starts as all waits. Routes hold up to `ahead` unconfirmed moves."""
    release.tally[0].jammed = False
    for round_ in range(ahead):
        _judge_moves(release, rules, adg, trips, robots, masks, graph, step, ahead)
        if rules.traffic == TrafficRule.RESERVATIONS:
            _judge_by_reservations(release, rules, adg, aims, robots)
        if not _follow_chains(release, rules, adg, aims) and round_:
            break
        for robot, cursor in enumerate(adg.cursors):
            verdict = release.moves[robot].verdict
            if round_ == 0 and cursor.released == cursor.done and verdict == _HELD:
                release.tally[0].held += _is_due(adg, robot, step)
            if verdict == _GOES:
                cursor.released = _next_node(cursor, rules)
    for robot, cursor in enumerate(adg.cursors):
        if release.moves[robot].verdict == _GOES or (rules.routes and not cursor.retreating):
            for number in range(cursor.done, cursor.released):
                source, cell = node(adg, robot, number).cell, node(adg, robot, number + 1).cell
                actions[robot, number - cursor.done] = action_between(
                    graph.neighbours, source, cell
                )


@inlined
def _next_node(cursor: Record, rules: ExecutionRules) -> int:
    """A single move is judged afresh each step, also when it repeats a silent robot's."""
    return (cursor.released if rules.routes else cursor.done) + 1


@inlined
def _is_due(adg: Adg, robot: int, step: int) -> bool:
    cursor = adg.cursors[robot]
    return node(adg, robot, cursor.done + 1).step + cursor.late <= step + 1


@routine
def _judge_moves(
    release: Release,
    rules: ExecutionRules,
    adg: Adg,
    trips: Array,
    robots: Array,
    masks: Array,
    graph: MotionGraph,
    step: int,
    ahead: int,
) -> None:
    for robot, known in enumerate(robots):
        cursor, move = adg.cursors[robot], release.moves[robot]
        number = _next_node(cursor, rules)
        move.verdict = _NO_MOVE
        move.waits_for = move.walk = NOBODY
        if number > cursor.last:
            continue
        if rules.traffic != TrafficRule.GRAPH:
            # With no order to keep, a robot keeps its planned waits, and makes up no lost time.
            cursor.late = max(cursor.late, step + 1 - node(adg, robot, number).step)
            if not _is_due(adg, robot, step):
                continue
        source, cell = node(adg, robot, number - 1).cell, node(adg, robot, number).cell
        action = action_between(graph.neighbours, source, cell)
        if graph.moves[source, action] == NOWHERE or known.service_left:
            continue
        # Released further ahead, a robot that makes way would be back before the other could move.
        most = 1 if trips[robot].stuck else ahead
        if rules.routes and not _may_extend(cursor, known, graph, source, most):
            continue
        if rules.routes and _comes_back(adg, robot, cell):
            continue
        guarded = not rules.routes and not rules.trust_silent and rules.traffic != TrafficRule.NONE
        if guarded and not masks[robot, action]:
            move.verdict = _HELD
        elif rules.traffic == TrafficRule.GRAPH:
            _judge_by_order(move, rules, adg, robot, number)
        else:
            move.verdict = _GOES


@inlined
def _may_extend(cursor: Record, known: Record, graph: MotionGraph, source: int, most: int) -> bool:
    """A route ends at the goal, so it must not run past any cell that is or may become one."""
    unconfirmed = cursor.released - cursor.done
    if known.lease != Lease.LIVE or cursor.retreating or unconfirmed >= most:
        return False
    may_finish_here = known.cell == known.goal and known.job == Job.GOAL
    return unconfirmed == 0 or not (source == known.goal or graph.is_bay[source] or may_finish_here)


@inlined
def _comes_back(adg: Adg, robot: int, cell: int) -> bool:
    """A route with a loop could be both ahead of another and behind it: neither could retreat."""
    found = False
    for number in range(adg.cursors[robot].done, adg.cursors[robot].released):
        found |= node(adg, robot, number).cell == cell
    return found


@inlined
def _judge_by_order(move: Record, rules: ExecutionRules, adg: Adg, robot: int, number: int) -> None:
    entering = node(adg, robot, number)
    other, theirs = entering.before, entering.before_node
    move.verdict = _GOES
    if other == NOBODY or other == robot or adg.cursors[other].done > theirs:
        return
    leader = adg.cursors[other]
    if theirs > leader.last or node(adg, other, theirs).cell != entering.cell:
        return  # it has been taken away since
    # Behind it in the same lane, this robot cannot get to the cell first.
    leads = leader.done == theirs or (
        rules.routes and node(adg, other, theirs - 1).cell == node(adg, robot, number - 1).cell
    )
    sent = _next_node(leader, rules) - 1
    if not leads or leader.retreating or sent < theirs:
        move.verdict = _HELD
    elif sent == theirs:
        move.verdict = _FOLLOWS
        move.waits_for = other


@routine
def _judge_by_reservations(
    release: Release, rules: ExecutionRules, adg: Adg, aims: Array, robots: Array
) -> None:
    """One robot a cell: the older order wins, then the lower number."""
    occupant, claims = adg.marks, adg.visits
    for robot, known in enumerate(robots):
        if known.cell != NOWHERE and (known.age == 0 or rules.trust_silent):
            occupant[known.cell] = robot
        if release.moves[robot].verdict == _GOES:
            claim = claims[_next_cell(adg, robot)]
            if claim.robot == NOBODY or aims[robot].rank < aims[claim.robot].rank:
                claim.robot = robot
    for robot, move in enumerate(release.moves):
        if move.verdict == _GOES:
            move.waits_for = occupant[_next_cell(adg, robot)]
            if claims[_next_cell(adg, robot)].robot != robot:
                move.verdict = _HELD
            elif move.waits_for != NOBODY:
                move.verdict = _FOLLOWS
    for robot, known in enumerate(robots):
        if known.cell != NOWHERE:
            occupant[known.cell] = NOBODY
        if release.moves[robot].verdict != _NO_MOVE:
            claims[_next_cell(adg, robot)].robot = NOBODY


@inlined
def _next_cell(adg: Adg, robot: int) -> int:
    return node(adg, robot, adg.cursors[robot].done + 1).cell


@routine
def _follow_chains(release: Release, rules: ExecutionRules, adg: Adg, aims: Array) -> bool:
    """A follower goes if the head of its chain does. Returns whether anyone goes."""
    moves, tally = release.moves, release.tally[0]
    anyone = False
    for robot in range(len(moves)):
        end, length = robot, 0
        while moves[end].waits_for != NOBODY and moves[end].walk == NOBODY:
            moves[end].walk = robot
            release.chain[length] = end
            end, length = moves[end].waits_for, length + 1
        if moves[end].walk == robot:
            goes = _can_rotate(moves, end)
            tally.held_cycles += not goes
            tally.jammed |= rules.recovery and not goes
        else:
            goes = moves[end].verdict == _GOES
            parked = adg.cursors[end].done == adg.cursors[end].last and not aims[end].pinned
            tally.jammed |= rules.recovery and length > 0 and parked and rules.piecemeal
        for place in range(length - 1, -1, -1):
            move = moves[release.chain[place]]
            goes &= move.verdict == _FOLLOWS
            move.verdict = _GOES if goes else _HELD
        anyone |= moves[robot].verdict == _GOES
    return anyone


@inlined
def _can_rotate(moves: Array, first: int) -> bool:
    """A loop moves as one, unless it is a swap or one of its robots lost its cell to another."""
    member, length, willing = first, 0, True
    while length == 0 or member != first:
        willing &= moves[member].verdict == _FOLLOWS
        member, length = moves[member].waits_for, length + 1
    return willing and length > 2
