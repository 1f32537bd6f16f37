"""Robot safety: whatever the commands say, no two robots share a cell or swap."""

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.simulation.floor.link import next_held_move, next_sent_move
from warehouse_env.simulation.floor.state import Floor, Health, Outcome
from warehouse_env.simulation.radio import Radio
from warehouse_env.simulation.rules import Rules
from warehouse_env.support.chance import strikes
from warehouse_env.support.jit import choose, inlined, routine, signed, unsigned


@routine
def move_robots(floor: Floor, radio: Radio, rules: Rules, key: int, step: int) -> None:
    """Set each robot's outcome, and move those that may. MOVED means "so far" until the end."""
    count = 0
    for number in range(len(floor.robots)):
        floor.movers[count] = number
        count += _wants_to_move(floor, radio, rules, key, number, step)
    movers = floor.movers[:count]
    for number in movers:
        _claim(floor, number)
    for number in movers:
        _stop_if_blocked(floor, radio, rules, signed(number), step)
    for number in movers:
        _move(floor, number, step + rules.safety_stop_steps)


@inlined
def _wants_to_move(
    floor: Floor, radio: Radio, rules: Rules, key: int, number: int, step: int
) -> bool:
    robot = floor.robots[number]
    robot.wanted = robot.cell
    if robot.health != Health.ALIVE or robot.service_left > 0:
        robot.outcome = Outcome.SERVED if robot.health == Health.ALIVE else Outcome.DOWN
        return False
    # Without branches from here: who has a move is as good as random.
    target = next_held_move(floor, rules, number, step)
    wants = (target != NOWHERE) & (not strikes(rules.miss_probability, key, step, number))
    wants &= step > robot.halted_until
    robot.wanted = choose(wants, target, robot.cell)
    robot.outcome = _was_sent_out(floor, radio, rules, number, step) * Outcome.MISSED.value
    return wants


@inlined
def _claim(floor: Floor, number: int) -> None:
    """Of two that want one cell, the lower number goes."""
    robot = floor.robots[number]
    if floor.claimant[unsigned(robot.wanted)] == NOBODY:
        floor.claimant[unsigned(robot.wanted)] = number
        robot.outcome = Outcome.MOVED
    else:
        robot.outcome = Outcome.STOPPED


@inlined
def _stop_if_blocked(floor: Floor, radio: Radio, rules: Rules, number: int, step: int) -> None:
    """Head-on, or behind a robot that stays. Each stop holds up the next robot down the line."""
    while number != NOBODY and floor.robots[number].outcome == Outcome.MOVED:
        robot = floor.robots[number]
        ahead = floor.occupant[unsigned(robot.wanted)]
        if ahead == NOBODY:
            return
        if floor.robots[ahead].wanted == robot.cell:
            robot.outcome = Outcome.STOPPED
        elif floor.robots[ahead].outcome == Outcome.MOVED:
            return
        elif _was_sent_out(floor, radio, rules, ahead, step):
            robot.outcome = Outcome.YIELDED
        else:
            robot.outcome = Outcome.STOPPED
        number = floor.claimant[unsigned(robot.cell)]


@inlined
def _was_sent_out(floor: Floor, radio: Radio, rules: Rules, number: int, step: int) -> bool:
    """By this step's command, even if it was lost, or by an older one that still lives."""
    held = next_held_move(floor, rules, number, step)
    sent = (held != NOWHERE) | (next_sent_move(floor, radio, number) != NOWHERE)
    return sent & (step > floor.robots[number].halted_until)


@inlined
def _move(floor: Floor, number: int, halt_end: int) -> None:
    robot = floor.robots[number]
    floor.claimant[unsigned(robot.wanted)] = NOBODY
    if robot.outcome == Outcome.MOVED:
        if floor.occupant[unsigned(robot.cell)] == number:  # else a follower is already in
            floor.occupant[unsigned(robot.cell)] = NOBODY
        floor.occupant[unsigned(robot.wanted)] = number
        robot.cell = robot.wanted
        robot.moves += 1
    robot.halted_until = choose(robot.outcome == Outcome.STOPPED, halt_end, 0)
