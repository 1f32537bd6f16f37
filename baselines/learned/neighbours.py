"""The inputs that tell a robot which moves are safe, and what its neighbours intend."""

from typing import NamedTuple

from baselines.learned.intents import Talk
from baselines.learned.surroundings import ACTIONS, IN_PLANE, Frames, within
from baselines.planners.flow.guidance_graph import STEP
from baselines.planners.onboard.right_of_way import NO_WAY
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, kernel

_NEAR, _MOVE_FIGURES = within(3), 3
_MOVES_AT = 5 * _NEAR
_LAST_AT = _MOVES_AT + 5 * _MOVE_FIGURES
NEIGHBOURS_SIZE = _LAST_AT + 2


class Advice(NamedTuple):
    """What `right_of_way` makes of this step."""

    moves: Array  # (robots,)
    options: Array  # (robots, 5) OPTION
    stops_cost: bool
    listens: bool


@kernel
def write_neighbours(advice: Advice, talk: Talk, frames: Frames, own: Array, inputs: Array) -> None:
    """Fill the last NEIGHBOURS_SIZE columns of `inputs`, which hold zeros."""
    for number, robot in enumerate(own):
        if robot.cell == NOWHERE:
            continue
        out, frame = inputs[number, inputs.shape[1] - NEIGHBOURS_SIZE :], frames.of_robot[number]
        options, intents = advice.options[number], talk.intents[number]
        for side, action in enumerate(ACTIONS[frame]):
            for place in range(_NEAR):
                out[5 * place + side] = intents[IN_PLANE[frame, place]] == action
            if options[action].cost != NO_WAY:
                figures = out[_MOVES_AT + side * _MOVE_FIGURES :]
                figures[0] = advice.moves[number] == action
                figures[1] = talk.safe[number, action]
                figures[2] = max(min((options[0].cost - options[action].cost) / (4 * STEP), 1), -2)
        out[_LAST_AT], out[_LAST_AT + 1] = advice.stops_cost, advice.listens
