"""The state of a PIBT step: who is on each cell now, and who will be next."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, inlined, records, routine

OBSTACLE = -2
KEPT = -3  # for the swap partner of the agent that stands there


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


class PibtState(NamedTuple):
    agents: Array  # (robots,) AGENT
    candidates: Array  # (robots, 5) cells, best first, then NOWHERE
    occupied_now: Array  # (cells,) the agent there now
    occupied_next: Array  # (cells,) the agent there next, or OBSTACLE
    frames: Array  # (robots,) FRAME; numba cannot cache recursion safely


def new_pibt_state(cells: int, robots: int, dead_ends: int) -> PibtState:
    agents = np.zeros(robots, AGENT)
    agents["dead_ends"] = dead_ends
    return PibtState(
        agents=agents,
        candidates=np.empty((robots, 5), np.int32),
        occupied_now=np.full(cells, NOBODY, np.int32),
        occupied_next=np.full(cells, NOBODY, np.int32),
        frames=np.zeros(robots, FRAME),
    )


@routine
def set_obstacles(state: PibtState, fixed: Array, mark: int) -> None:
    """Mark the ends of the fixed paths with OBSTACLE, or with NOBODY to clear them."""
    for other in range(len(fixed)):
        state.occupied_next[fixed[other, fixed.shape[1] - 1]] = mark


@routine
def place(state: PibtState, cells: Array) -> None:
    for number in range(len(cells)):
        state.agents[number].cell = cells[number]
        state.agents[number].next = NOWHERE
        state.occupied_now[cells[number]] = number


@routine
def lift(state: PibtState, cells: Array) -> None:
    """Write each agent's next cell, and leave the floor empty."""
    for number in range(len(cells)):
        agent = state.agents[number]
        cells[number] = agent.next
        state.occupied_now[agent.cell] = NOBODY
        if agent.next != NOWHERE and state.occupied_next[agent.next] != OBSTACLE:
            state.occupied_next[agent.next] = NOBODY


@inlined
def claim(state: PibtState, number: int, cell: int) -> bool:
    """Give an agent its next cell, unless that is a conflict."""
    agent, occupant, owner = (
        state.agents[number],
        state.occupied_now[cell],
        state.occupied_next[cell],
    )
    if owner != NOBODY and not (owner == KEPT and cell == agent.cell):
        return False  # vertex conflict
    if occupant != NOBODY and occupant != number and state.agents[occupant].next == agent.cell:
        return False  # swap conflict
    state.occupied_next[cell] = number
    agent.next = cell
    return True
