"""Robot safety: whatever the commands say, no two robots share a cell or swap."""

from warehouse_env.chance import strikes
from warehouse_env.compiled import inlined, routine
from warehouse_env.floor.link import next_held_move, was_sent_out
from warehouse_env.floor.state import Floor, Health, Outcome
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.radio import Radio
from warehouse_env.rules import Rules


@routine
def move_robots(floor: Floor, radio: Radio, rules: Rules, key: int, step: int) -> None:
    """Set each robot's outcome, and move those that may. MOVED means "so far" until the end."""
    for number in range(len(floor.robots)):
        _try_next_move(floor, radio, rules, key, number, step)
    for number in range(len(floor.robots)):
        _stop_if_head_on(floor, number)
    for number in range(len(floor.robots)):
        _hold_queue(floor, radio, rules, number, step)
    _move_together(floor)


@inlined
def _try_next_move(
    floor: Floor, radio: Radio, rules: Rules, key: int, number: int, step: int
) -> None:
    robot = floor.robots[number]
    robot.wanted = robot.cell
    target = next_held_move(floor, rules, number, step)
    if robot.health != Health.ALIVE:
        robot.outcome = Outcome.DOWN
    elif robot.service_left > 0:
        robot.outcome = Outcome.SERVED
    elif target == NOWHERE:
        lost = robot.command_step != step and was_sent_out(floor, radio, rules, number, step)
        robot.outcome = Outcome.MISSED if lost else Outcome.WAITED
    elif strikes(rules.miss_probability, key, step, number):
        robot.outcome = Outcome.MISSED
    elif floor.claimant[target] != NOBODY:  # of two that want one cell, the lower number goes
        robot.wanted = target
        robot.outcome = Outcome.STOPPED
    else:
        robot.wanted = target
        robot.outcome = Outcome.MOVED
        floor.claimant[target] = number


@inlined
def _stop_if_head_on(floor: Floor, number: int) -> None:
    robot = floor.robots[number]
    if robot.outcome == Outcome.MOVED:
        ahead = floor.occupant[robot.wanted]
        if ahead != NOBODY and floor.robots[ahead].wanted == robot.cell:
            robot.outcome = Outcome.STOPPED


@inlined
def _hold_queue(floor: Floor, radio: Radio, rules: Rules, number: int, step: int) -> None:
    """A robot that stays holds up the one that wants its cell, and so on down the line."""
    if floor.robots[number].outcome == Outcome.MOVED or floor.robots[number].cell == NOWHERE:
        return
    ahead = number
    behind = floor.claimant[floor.robots[ahead].cell]
    while behind != NOBODY and floor.robots[behind].outcome == Outcome.MOVED:
        excused = was_sent_out(floor, radio, rules, ahead, step)
        floor.robots[behind].outcome = Outcome.YIELDED if excused else Outcome.STOPPED
        ahead = behind
        behind = floor.claimant[floor.robots[ahead].cell]


@inlined
def _move_together(floor: Floor) -> None:
    for number in range(len(floor.robots)):
        robot = floor.robots[number]
        if robot.wanted != robot.cell:
            floor.claimant[robot.wanted] = NOBODY
        if robot.outcome == Outcome.MOVED:
            if floor.occupant[robot.cell] == number:  # else a follower is already in
                floor.occupant[robot.cell] = NOBODY
            floor.occupant[robot.wanted] = number
            robot.cell = robot.wanted
            robot.moves += 1
