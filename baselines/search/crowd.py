"""Who stands where while PIBT settles a step, and who has claimed which cell."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.compiled import Array, records, routine
from warehouse_env.layout.grid import NOBODY, NOWHERE

OBSTACLE = -2


class DeadEnds(IntEnum):
    """Where a robot backs off, and pulls out the one that it cannot push."""

    OFF = 0
    BAYS = 1
    BLIND = 2  # bays, and corridors with no way out
    CORRIDORS = 3  # also those where it would rest on its goal, in the way of the other


AGENT = records(
    cell=np.int32,
    goal=np.int32,
    next=np.int32,
    dead_ends=np.int16,
    sidings=np.bool_,  # it may step aside into any bay, against the endpoint rule
)
FRAME = records(agent=np.int32, tried=np.int32, partner=np.int32)


class Crowd(NamedTuple):
    agents: Array  # (robots,) AGENT
    choices: Array  # (robots, 5) cells, best first, then NOWHERE
    standing: Array  # (cells,) the agent there now
    claimed: Array  # (cells,) the agent there next, or OBSTACLE
    frames: Array  # (robots,) FRAME; numba cannot cache recursion safely


def new_crowd(cells: int, robots: int, dead_ends: int) -> Crowd:
    agents = np.zeros(robots, AGENT)
    agents["dead_ends"] = dead_ends
    return Crowd(
        agents=agents,
        choices=np.empty((robots, 5), np.int32),
        standing=np.full(cells, NOBODY, np.int32),
        claimed=np.full(cells, NOBODY, np.int32),
        frames=np.zeros(robots, FRAME),
    )


@routine
def set_obstacles(crowd: Crowd, fixed: Array, mark: int) -> None:
    """Mark the ends of the fixed paths with OBSTACLE, or with NOBODY to clear them."""
    for other in range(len(fixed)):
        crowd.claimed[fixed[other, -1]] = mark


@routine
def place(crowd: Crowd, cells: Array) -> None:
    for number in range(len(cells)):
        crowd.agents[number].cell = cells[number]
        crowd.agents[number].next = NOWHERE
        crowd.standing[cells[number]] = number


@routine
def lift(crowd: Crowd, cells: Array) -> None:
    """Write each agent's next cell, and leave the floor empty."""
    for number in range(len(cells)):
        agent = crowd.agents[number]
        cells[number] = agent.next
        crowd.standing[agent.cell] = NOBODY
        if agent.next != NOWHERE and crowd.claimed[agent.next] != OBSTACLE:
            crowd.claimed[agent.next] = NOBODY
