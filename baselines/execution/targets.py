"""Where each robot's next plan starts and ends: reachable cells, and no two the same."""

from baselines.execution.plans import Plans, Rules, stay
from baselines.execution.turns import Turns, turn_target
from warehouse_env import Job, Lease
from warehouse_env.compiled import Array, Record, inlined, routine
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import Access, Roads
from warehouse_env.radio import NO_ORDER

_IDLE_RANK = 1 << 60
_SEEN = -2


@routine
def choose_targets(
    plans: Plans, rules: Rules, turns: Turns, robots: Array, upcoming: Array, distances: Distances
) -> None:
    _choose_starts(plans, rules, robots)
    for robot in range(len(robots)):
        _make_wish(plans, rules, turns, robot, robots[robot], upcoming[robot], distances)
    # A robot keeps the cell that it had, so that targets do not pass back and forth.
    for keeping in (True, False):
        for robot in range(len(robots)):
            _try_to_take(plans, robot, keeping)
    if rules.one_shot:  # nobody may wait on a cell where another must come to rest
        for robot in range(len(robots)):
            if plans.tracks[robot].settled and plans.tracks[robot].target != NOWHERE:
                plans.marks[plans.tracks[robot].target] = robot
    for robot in range(len(robots)):
        if not plans.tracks[robot].settled:
            _wait_nearby(plans, robot, distances)
    for track in plans.tracks:
        plans.marks[track.target] = NOBODY


@inlined
def _choose_starts(plans: Plans, rules: Rules, robots: Array) -> None:
    for robot in range(len(robots)):
        track, known = plans.tracks[robot], robots[robot]
        track.start = stay(plans, robot, track.released).cell
        at_station = track.start == known.goal and known.order != NO_ORDER
        serving = at_station or known.service_left > 0
        track.pinned = serving or known.lease != Lease.LIVE or track.retreating
        if rules.coordinated and track.start != NOWHERE:
            # Only with a traffic rule switched off can two robots be believed on one cell.
            track.pinned |= plans.marks[track.start] != NOBODY
            plans.marks[track.start] = robot
        track.rank = known.order if known.job != Job.GOAL else track.away_since
        if known.job == Job.IDLE or (rules.one_shot and track.start == known.goal):
            track.rank = _IDLE_RANK
    for track in plans.tracks:
        plans.marks[track.start] = NOBODY


@inlined
def _make_wish(
    plans: Plans,
    rules: Rules,
    turns: Turns,
    robot: int,
    known: Record,
    upcoming: Array,
    distances: Distances,
) -> None:
    """Fill the robot's goals, as far as the first beyond the window. The last is its wish."""
    track, goals = plans.tracks[robot], plans.goals[robot]
    goals.fill(NOWHERE)
    if track.pinned:
        track.wish = track.target = goals[0] = track.start
        track.settled = True
        if track.start != NOWHERE:
            plans.marks[track.start] = robot
        return
    wish = turn_target(turns, robot, known)
    walk = steps_between(distances, track.start, wish)
    if walk == distances.unreachable and known.job != Job.GOAL:
        wish = known.home
        walk = steps_between(distances, track.start, wish)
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
    if wish != track.wish:
        track.wish = wish
        track.target = NOWHERE
    track.settled = False
    if wish != NOWHERE and (rules.share_goals or walk > rules.horizon):
        track.target = wish
        track.settled = True


@inlined
def _try_to_take(plans: Plans, robot: int, keeping: bool) -> None:
    track = plans.tracks[robot]
    if track.settled or track.wish == NOWHERE or (keeping and track.target != track.wish):
        return
    if plans.marks[track.wish] == NOBODY:
        track.target = track.wish
        track.settled = True
        plans.marks[track.wish] = robot


@inlined
def _wait_nearby(plans: Plans, robot: int, distances: Distances) -> None:
    """Near a wish that is taken; or, with no way to the goal, where the robot is."""
    track, roads = plans.tracks[robot], distances.roads
    if (
        track.target == NOWHERE
        or not _is_vacant(plans, roads, track.target)
        or steps_between(distances, track.start, track.target) == distances.unreachable
    ):
        track.target = _nearest_vacant(
            plans, roads, track.start if track.wish == NOWHERE else track.wish
        )
        if (
            track.target == NOWHERE
            or steps_between(distances, track.start, track.target) == distances.unreachable
        ):
            track.target = track.start
    plans.marks[track.target] = robot
    last = len(plans.goals[robot]) - 1
    while last > 0 and plans.goals[robot, last] == NOWHERE:
        last -= 1
    plans.goals[robot, last] = track.target


@inlined
def _is_vacant(plans: Plans, roads: Roads, cell: int) -> bool:
    return plans.marks[cell] == NOBODY and roads.access[cell] != Access.CLOSING


@routine
def _nearest_vacant(plans: Plans, roads: Roads, origin: int) -> int:
    queue, found = plans.queue, NOWHERE
    queue[0] = origin
    plans.visits[origin].robot = _SEEN
    head, tail = 0, 1
    while head < tail and found == NOWHERE:
        if _is_vacant(plans, roads, queue[head]):
            found = queue[head]
        for cell in roads.moves[queue[head]]:
            if cell != NOWHERE and not roads.is_bay[cell] and plans.visits[cell].robot != _SEEN:
                plans.visits[cell].robot = _SEEN
                queue[tail] = cell
                tail += 1
        head += 1
    for cell in queue[:tail]:
        plans.visits[cell].robot = NOBODY
    return found
