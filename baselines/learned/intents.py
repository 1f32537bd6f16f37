"""What robots tell one another, and the moves that this makes safe.

With each move, a robot announces the move that it will want next. Then it may:

- make that move into a vacant cell, if it wins the lottery among those that may want the cell;
- make it into an occupied cell, if the robot there is sure to leave by these same rules;
- enter any other vacant cell that nobody may want, if it has precedence there.

A robot that can make its announced move may not wait while another may follow it. A robot that was
not heard may want any cell, so a lost message makes only following a risk.
"""

from typing import NamedTuple

import numpy as np

from baselines.planners.onboard.precedence import NOW, winner
from baselines.planners.onboard.right_of_way import NO_WAY, cost_to_go, crowd_price
from baselines.planners.onboard.senses import AT, MIDDLE, RADIUS, SHIFTS, SIDE, may_move
from warehouse_env.config.observation_layout import MESSAGE_HEADER, MESSAGES_HEARD
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOWHERE, OFFSETS, OPPOSITE
from warehouse_env.support.jit import Array, inlined, kernel, routine

# The rows down and columns right of the move; and the colour, on a chessboard, of the cell that it
# is from. A robot that is on the other colour never got there, and its announcement is void.
MESSAGE_SIZE = 3
UNHEARD = -1
_SHYNESS = 0.3  # of `right_of_way`'s: robots that follow one another drain a crowd sooner
_LONGEST_QUEUE = 3  # whose head a robot can see all round
_MESSAGES_AT, _SLOT = AT["messages"], len(MESSAGE_HEADER) + MESSAGE_SIZE
_DIRECTIONS = np.array(OFFSETS, np.float32)


class Talk(NamedTuple):
    """Each robot's own."""

    width: int  # of the map
    sent: Array  # (robots, MESSAGE_SIZE) with its last move
    intents: Array  # (robots, SIDE * SIDE) of each robot in view, itself too: an action, or UNHEARD
    safe: Array  # (robots, 5) bool


def new_talk(robots: int, width: int) -> Talk:
    intents = np.full((robots, SIDE * SIDE), UNHEARD, np.int8)
    sent, safe = np.zeros((robots, MESSAGE_SIZE), np.float32), np.zeros((robots, 5), np.bool_)
    return Talk(width, sent, intents, safe)


@kernel
def listen(
    talk: Talk,
    lanes: Distances,
    options: Array,
    sightings: Array,
    own: Array,
    rows: Array,
    step: int,
) -> None:
    """Fill `intents` and `safe`."""
    for number, robot in enumerate(own):
        if robot.cell == NOWHERE:
            continue
        row, seen, intents = rows[number], sightings[number], talk.intents[number]
        _read_intents(row, talk.sent[number], _colour(robot.cell, talk.width), intents)
        safe, followed = talk.safe[number], rivals(seen, intents, MIDDLE, 0) > 0
        for action in range(1, 5):
            unwanted = not rivals(seen, intents, MIDDLE + SHIFTS[action], OPPOSITE[action])
            safe[action] = options[number, action].safe and unwanted
        announced = max(intents[MIDDLE], 0)
        goes = options[number, announced].cost != NO_WAY and will_move(
            lanes, row, seen, intents, robot.cell, MIDDLE, step
        )
        safe[announced] |= goes
        safe[0] = not (goes and followed)


@inlined
def _colour(cell: int, width: int) -> int:
    return (cell // width + cell % width) & 1


@routine
def _read_intents(row: Array, sent: Array, colour: int, intents: Array) -> None:
    intents.fill(UNHEARD)
    intents[MIDDLE] = _intent(sent, colour)
    for slot in range(MESSAGES_HEARD):
        heard = row[_MESSAGES_AT + slot * _SLOT :]
        if heard[0] > 0 and abs(heard[1]) <= 1 and abs(heard[2]) <= 1:
            down, right = round(heard[1] * RADIUS), round(heard[2] * RADIUS)
            intents[MIDDLE + SIDE * down + right] = _intent(heard[3:], (colour + down + right) & 1)


@inlined
def _intent(message: Array, colour: int) -> int:
    for action in range(1, 5):
        if message[0] == _DIRECTIONS[action, 0] and message[1] == _DIRECTIONS[action, 1]:
            return action * (message[2] == colour)
    return 0


@routine
def rivals(seen: Array, intents: Array, place: int, own_side: int) -> int:
    """The sides of a cell, a bit each, with another robot that may want it."""
    sides = 0
    for side in range(1, 5):
        intent = intents[place + SHIFTS[side]]
        may_want = intent == UNHEARD or intent == OPPOSITE[side]
        sides |= (side != own_side and may_want and seen[place + SHIFTS[side]] & NOW > 0) << side
    return sides


@routine
def will_move(
    lanes: Distances, row: Array, seen: Array, intents: Array, cell: int, place: int, step: int
) -> bool:
    """Whether the robot on a cell, and each in the queue before it, can make its announced move."""
    for _ in range(1 + _LONGEST_QUEUE):
        move = intents[place]
        if move <= 0 or lanes.graph.neighbours[cell, move] == NOWHERE:
            return False
        cell, place, side = lanes.graph.neighbours[cell, move], place + SHIFTS[move], OPPOSITE[move]
        sides = rivals(seen, intents, place, side) | 1 << side
        if row[place] > 0 or winner(lanes, seen, cell, place, step, sides) != side:
            return False
        if not seen[place] & NOW:
            return True
    return False


@kernel
def announce(
    talk: Talk, lanes: Distances, surcharges: Array, own: Array, rows: Array, moves: Array
) -> None:
    """Fill `sent`. A robot that cannot move, or does not know its next goal, announces a wait."""
    talk.sent.fill(0)
    for number, robot in enumerate(own):
        row, move, mobile = rows[number], moves[number], False
        for action in range(1, 5):
            mobile |= may_move(row, action)
        cell = NOWHERE if robot.cell == NOWHERE else lanes.graph.neighbours[robot.cell, move]
        if mobile and cell != NOWHERE and cell != robot.goal:
            place = MIDDLE + SHIFTS[move]
            wish = _next_move(surcharges[number], lanes, row, cell, place, robot.goal)
            talk.sent[number, 0], talk.sent[number, 1] = _DIRECTIONS[wish, 0], _DIRECTIONS[wish, 1]
            talk.sent[number, 2] = _colour(cell, talk.width)


@inlined
def _next_move(
    memory: Array, lanes: Distances, row: Array, cell: int, place: int, goal: int
) -> int:
    """The cheapest from a cell in view, as `right_of_way` counts."""
    table, best, least = table_row(lanes, goal), 0, NO_WAY
    for action in range(1, 5):
        target = lanes.graph.neighbours[cell, action]
        if target != NOWHERE and row[place + SHIFTS[action]] < 1:
            cost = lanes.costs[cell, action] + cost_to_go(memory, lanes, table, target, goal)
            cost += int(lanes.costs[cell, 0] * _SHYNESS * crowd_price(row, place, action))
            best, least = (action, cost) if cost < least else (best, least)
    return best
