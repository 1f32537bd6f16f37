"""The state of a PIBT step: who is on each cell now, and who will be next."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from baselines.search import heap
from baselines.search.query import Query
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph
from warehouse_env.support.jit import Array, inlined, records, routine

OBSTACLE = -2
KEPT = -3  # for the swap partner of the agent that stands there, or for a way being cleared


class DeadEnds(IntEnum):
    """What PIBT does about places where robots cannot pass."""

    OFF = 0
    BAYS = 1  # the pocket rules, for bays alone
    POCKETS = 2
    CORRIDORS = 3  # also the swap operation, for robots that rest in the way


AGENT = records(
    cell=np.int32,
    goal=np.int32,
    next=np.int32,
    rests=np.bool_,  # it will stay on its goal
    stuck=np.bool_,
    clears=np.bool_,  # its way
    made_way=np.bool_,  # for a stuck agent, at some step since the query
    leaving=np.bool_,  # its pocket
)
FRAME = records(agent=np.int32, tried=np.int32, partner=np.int32)
# The way of the stuck agent that is choosing.
WAY = records(length=np.int32, emptying=np.bool_, spare_room=np.bool_, kept=np.int32)
SCRATCH = records(
    place=np.int32,  # on the way, from 1
    seen=np.bool_,
    way=np.int32,  # these three are lists
    queue=np.int32,
    kept=np.int32,
)


class PibtState(NamedTuple):
    dead_ends: int
    agents: Array  # (robots,) AGENT
    order: Array  # (robots,) the agents, first to choose first
    candidates: Array  # (robots, 5) cells, best first, then NOWHERE
    occupied_now: Array  # (cells,) the agent there now
    occupied_next: Array  # (cells,) the agent there next, OBSTACLE or KEPT
    frames: Array  # (robots,) FRAME; numba cannot cache recursion safely
    sorter: Array  # heap, scratch
    way: Array  # (1,) WAY
    scratch: Array  # (cells,) SCRATCH


def new_pibt_state(cells: int, robots: int, dead_ends: DeadEnds) -> PibtState:
    return PibtState(
        dead_ends=dead_ends.value,
        agents=np.zeros(robots, AGENT),
        order=np.empty(robots, np.int64),
        candidates=np.empty((robots, 5), np.int32),
        occupied_now=np.full(cells, NOBODY, np.int32),
        occupied_next=np.full(cells, NOBODY, np.int32),
        frames=np.zeros(robots, FRAME),
        sorter=heap.new_heap(robots),
        way=np.zeros(1, WAY),
        scratch=np.zeros(cells, SCRATCH),
    )


@routine
def take_query(state: PibtState, query: Query) -> None:
    for number in range(len(query.starts)):
        agent = state.agents[number]
        agent.goal = query.goals[number, 0]
        agent.rests = query.rests[number]
        agent.stuck = query.stuck[number]
        agent.made_way = False
    set_obstacles(state, query.fixed, OBSTACLE)


@routine
def set_obstacles(state: PibtState, fixed: Array, mark: int) -> None:
    """Mark the cells of the fixed paths with OBSTACLE, or with NOBODY to clear them."""
    for other in range(len(fixed)):
        for cell in fixed[other]:
            state.occupied_next[cell] = mark


@routine
def place(state: PibtState, cells: Array) -> None:
    for number in range(len(cells)):
        agent = state.agents[number]
        agent.cell = cells[number]
        agent.next = NOWHERE
        agent.stuck &= agent.cell != agent.goal
        state.occupied_now[cells[number]] = number


@routine
def hold_late_agents(state: PibtState, delays: Array, ahead: int) -> None:
    """An agent that is still on its way to its start cannot leave it yet."""
    for number in range(len(delays)):
        if delays[number] > ahead:
            claim(state, number, state.agents[number].cell)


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
def keeps_pocket_rules(state: PibtState, graph: MotionGraph, cell: int) -> bool:
    return state.dead_ends >= (DeadEnds.BAYS if graph.is_bay[cell] else DeadEnds.POCKETS)


@inlined
def claim(state: PibtState, number: int, cell: int) -> bool:
    """Give an agent its next cell, unless that is a conflict."""
    agent, occupant = state.agents[number], state.occupied_now[cell]
    owner = state.occupied_next[cell]
    if owner != NOBODY and not (owner == KEPT and cell == agent.cell):
        return False  # vertex conflict
    if occupant != NOBODY and occupant != number and state.agents[occupant].next == agent.cell:
        return False  # swap conflict
    state.occupied_next[cell] = number
    agent.next = cell
    return True
