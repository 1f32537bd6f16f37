"""Which moves go out: the dependency graph, cell reservations, and routes.

Under the graph, a robot enters a cell only after the robot planned before it. Under reservations,
it enters any cell that is empty. Under both it may follow a robot that leaves in the same step.
"""

from baselines.execution.plans import Plans, Rules, Traffic, stay
from warehouse_env import Job, Lease
from warehouse_env.compiled import Array, Record, inlined, kernel, routine
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import Roads, action_between

# Verdicts on a robot's next move.
_NO_MOVE, _HELD, _FOLLOWS, _GOES = range(4)
# A robot that gets no nearer for this long is making way for another, which can follow it only
# from a confirmed cell. Released further ahead, it would be back before the other could move.
_CLOSE_WORK_STEPS = 10


@kernel
def issue_permits(
    plans: Plans,
    rules: Rules,
    robots: Array,
    masks: Array,
    roads: Roads,
    step: int,
    ahead: int,
    actions: Array,
) -> None:
    """Fill `actions`, which starts as all waits. Routes hold up to `ahead` unconfirmed moves."""
    plans.tally[0].jammed = False
    for round_ in range(ahead):
        _judge_moves(plans, rules, robots, masks, roads, step, ahead)
        if not _follow_chains(plans, rules) and round_:
            break
        for robot in range(len(robots)):
            track = plans.tracks[robot]
            if round_ == 0 and track.released == track.done and track.verdict == _HELD:
                plans.tally[0].held += _is_due(plans, robot, step)
            if track.verdict == _GOES:
                track.released = _next_stay(track, rules)
    for robot in range(len(robots)):
        track = plans.tracks[robot]
        if track.verdict == _GOES or (rules.routes and not track.retreating):
            for move in range(track.released - track.done):
                source, cell = (
                    stay(plans, robot, track.done + move),
                    stay(plans, robot, track.done + move + 1),
                )
                actions[robot, move] = action_between(roads.neighbours, source.cell, cell.cell)


@inlined
def _next_stay(track: Record, rules: Rules) -> int:
    """A one-step permit is judged afresh each step, also when it repeats a silent robot's."""
    return (track.released if rules.routes else track.done) + 1


@inlined
def _is_due(plans: Plans, robot: int, step: int) -> bool:
    track = plans.tracks[robot]
    return stay(plans, robot, track.done + 1).step + track.late <= step + 1


@routine
def _judge_moves(
    plans: Plans, rules: Rules, robots: Array, masks: Array, roads: Roads, step: int, ahead: int
) -> None:
    for robot in range(len(robots)):
        track, known = plans.tracks[robot], robots[robot]
        number = _next_stay(track, rules)
        track.verdict = _NO_MOVE
        track.waits_for = NOBODY
        track.walk = NOBODY
        if number > track.last:
            continue
        if rules.traffic != Traffic.GRAPH:
            # With no order to keep, a robot keeps its planned waits, and makes up no lost time.
            track.late = max(track.late, step + 1 - stay(plans, robot, number).step)
            if not _is_due(plans, robot, step):
                continue
        source, cell = stay(plans, robot, number - 1).cell, stay(plans, robot, number).cell
        action = action_between(roads.neighbours, source, cell)
        if roads.moves[source, action] == NOWHERE or known.service_left:
            continue
        if rules.routes and not _may_extend(track, known, roads, source, ahead, step):
            continue
        guarded = not rules.routes and not rules.trust_silent and rules.traffic != Traffic.NONE
        if guarded and not masks[robot, action]:
            track.verdict = _HELD
        elif rules.traffic == Traffic.GRAPH:
            _judge_by_order(plans, rules, robots, robot, number)
        else:
            track.verdict = _GOES
    if rules.traffic == Traffic.RESERVATIONS:
        _judge_by_reservations(plans, rules, robots)


@inlined
def _may_extend(
    track: Record, known: Record, roads: Roads, source: int, ahead: int, step: int
) -> bool:
    """A route ends at the goal, so it must not run past any cell that is or may become one."""
    unconfirmed = track.released - track.done
    if step - track.best_step > _CLOSE_WORK_STEPS:
        ahead = 1
    if known.lease != Lease.LIVE or track.retreating or unconfirmed >= ahead:
        return False
    may_finish_here = known.cell == known.goal and known.job == Job.GOAL
    return unconfirmed == 0 or not (source == known.goal or roads.is_bay[source] or may_finish_here)


@inlined
def _judge_by_order(plans: Plans, rules: Rules, robots: Array, robot: int, number: int) -> None:
    track, entering = plans.tracks[robot], stay(plans, robot, number)
    other, theirs = entering.before, entering.before_stay
    track.verdict = _GOES
    if other == NOBODY or other == robot or plans.tracks[other].done > theirs:
        return
    leader = plans.tracks[other]
    if theirs > leader.last or stay(plans, other, theirs).cell != entering.cell:
        return  # it has been taken away since
    # Behind it in the same lane, this robot cannot get to the cell first.
    leads = leader.done == theirs or (
        rules.routes and stay(plans, other, theirs - 1).cell == stay(plans, robot, number - 1).cell
    )
    sent = _next_stay(leader, rules) - 1
    if not leads or leader.retreating or sent < theirs:
        track.verdict = _HELD
    elif sent == theirs:
        track.verdict = _FOLLOWS
        track.waits_for = other


@inlined
def _judge_by_reservations(plans: Plans, rules: Rules, robots: Array) -> None:
    """One robot a cell: the older order wins, then the lower number."""
    standing, claims = plans.marks, plans.visits
    for robot in range(len(robots)):
        track = plans.tracks[robot]
        if robots[robot].cell != NOWHERE and (robots[robot].age == 0 or rules.trust_silent):
            standing[robots[robot].cell] = robot
        if track.verdict == _GOES:
            claim = claims[stay(plans, robot, track.done + 1).cell]
            if claim.robot == NOBODY or track.rank < plans.tracks[claim.robot].rank:
                claim.robot = robot
    for robot in range(len(robots)):
        track = plans.tracks[robot]
        if track.verdict == _GOES:
            cell = stay(plans, robot, track.done + 1).cell
            track.waits_for = standing[cell]
            if claims[cell].robot != robot:
                track.verdict = _HELD
            elif track.waits_for != NOBODY:
                track.verdict = _FOLLOWS
    for robot in range(len(robots)):
        track = plans.tracks[robot]
        standing[robots[robot].cell] = NOBODY
        if track.verdict != _NO_MOVE:
            claims[stay(plans, robot, track.done + 1).cell].robot = NOBODY


@routine
def _follow_chains(plans: Plans, rules: Rules) -> bool:
    """A follower goes if the head of its chain does. Returns whether anyone goes."""
    tracks = plans.tracks
    anyone = False
    for robot in range(len(tracks)):
        end, length = robot, 0
        while tracks[end].waits_for != NOBODY and tracks[end].walk == NOBODY:
            tracks[end].walk = robot
            plans.queue[length] = end
            end, length = tracks[end].waits_for, length + 1
        if tracks[end].walk == robot:
            goes = _can_rotate(plans, end)
            plans.tally[0].held_cycles += not goes
            plans.tally[0].jammed |= rules.recovery and not goes
        else:
            goes = tracks[end].verdict == _GOES
            parked = tracks[end].done == tracks[end].last and not tracks[end].pinned
            plans.tally[0].jammed |= rules.recovery and length > 0 and parked and rules.piecemeal
        for place in range(length - 1, -1, -1):
            track = tracks[plans.queue[place]]
            goes &= track.verdict == _FOLLOWS
            track.verdict = _GOES if goes else _HELD
        anyone |= tracks[robot].verdict == _GOES
    return anyone


@inlined
def _can_rotate(plans: Plans, first: int) -> bool:
    """A loop moves as one, unless it is a swap or one of its robots lost its cell to another."""
    member, length, willing = first, 0, True
    while length == 0 or member != first:
        willing &= plans.tracks[member].verdict == _FOLLOWS
        member, length = plans.tracks[member].waits_for, length + 1
    return willing and length > 2
