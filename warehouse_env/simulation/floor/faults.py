"""Deaths, and the operator who takes dead robots away and brings them back."""

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import Access
from warehouse_env.simulation.floor.state import Floor, Health
from warehouse_env.simulation.radio import NO_ORDER
from warehouse_env.simulation.rules import NEVER, Rules
from warehouse_env.support.chance import strikes
from warehouse_env.support.jit import Array, Record, inlined, routine


@routine
def strike_faults(floor: Floor, rules: Rules, key: int, step: int) -> None:
    tally = floor.tally[0]
    while tally.next_kill < len(floor.kills) and floor.kills[tally.next_kill].step <= step:
        _kill(floor.robots[floor.kills[tally.next_kill].robot], tally, rules, step)
        tally.next_kill += 1
    if rules.fault_rate > 0:
        for number in range(len(floor.robots)):
            if strikes(rules.fault_rate, key, step, number):
                _kill(floor.robots[number], tally, rules, step)


@inlined
def _kill(robot: Record, tally: Record, rules: Rules, step: int) -> None:
    if robot.health == Health.ALIVE:
        robot.health = Health.DEAD
        robot.operator_step = step + rules.rescue_steps
        tally.deaths += 1
        tally.down += 1


@inlined
def take_away(floor: Floor, rules: Rules, number: int, step: int) -> None:
    robot = floor.robots[number]
    floor.occupant[robot.cell] = NOBODY
    robot.health = Health.TAKEN_AWAY
    robot.cell = robot.wanted = NOWHERE
    robot.load = NO_ORDER
    robot.service_left = robot.route_length = 0
    robot.operator_step = step + rules.repair_steps
    if rules.repair_steps == NEVER:
        floor.tally[0].down -= 1


@inlined
def bring_back(floor: Floor, number: int, taken: Array, access: Array, step: int) -> bool:
    """Set a repaired robot down on its own depot, or the next that is open and not taken."""
    for turn in range(len(floor.depots)):
        cell = floor.depots[(number + turn) % len(floor.depots)]
        if not taken[cell] and access[cell] == Access.OPEN and floor.occupant[cell] == NOBODY:
            robot = floor.robots[number]
            robot.health = Health.ALIVE
            robot.cell = robot.wanted = cell
            robot.command_step = robot.route_step = robot.halted_until = step
            robot.operator_step = NEVER
            floor.occupant[cell] = number
            floor.tally[0].down -= 1
            return True
    return False
