"""The collision shield (CS-PIBT): from each robot's scores for its moves to a safe joint move."""

from typing import NamedTuple

import numpy as np

from baselines.search import heap
from baselines.search.pibt.candidates import NO_MOVE, set_candidates
from baselines.search.pibt.priorities import PATIENCE, dead_ends, priority
from baselines.search.pibt.state import (
    OBSTACLE,
    DeadEnds,
    PibtState,
    lift,
    new_pibt_state,
    place,
    set_obstacles,
)
from baselines.search.pibt.step import pibt_step
from baselines.search.query import Query
from warehouse_env import Job, View
from warehouse_env.layout.distances import Distances, cost_of_move, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import onward
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, Record, inlined, kernel, signed

RESTS = 1 << 30  # a dwell with no end


class CollisionShield(NamedTuple):
    state: PibtState
    dead_ends: int  # the rule for robots with no preference
    overrules: bool  # in deep dead ends and beside a stalled robot
    one_shot: bool
    wait_cost: int  # on the scale of the tables' moves
    ends: Array  # (cells,) DEAD_END
    order: Array  # (robots,) the agents, first to choose first
    sorter: Array  # heap, scratch
    clock: Array  # (1,) joint moves so far
    overruled: Array  # (1,) robot-steps so far


def new_collision_shield(
    view: View, rule: DeadEnds, overrules: bool, wait_cost: int
) -> CollisionShield:
    robots = len(view.agents)
    return CollisionShield(
        state=new_pibt_state(view.layout.size, robots, DeadEnds.OFF),
        dead_ends=rule.value,
        overrules=overrules,
        one_shot=view.task == "one_shot",
        wait_cost=wait_cost,
        ends=dead_ends(view.layout.neighbours),
        order=np.empty(robots, np.int64),
        sorter=heap.new_heap(robots),
        clock=np.zeros(1, np.int64),
        overruled=np.zeros(1, np.int64),
    )


@inlined
def dwell_steps(shield: CollisionShield, known: Record, goal: int, service_steps: int) -> int:
    """How long a robot will stand on the cell that it is heading for."""
    if shield.one_shot or known.job == Job.IDLE or goal != known.goal:
        return RESTS
    return 0 if known.job == Job.GOAL else service_steps


@kernel
def line_up(
    shield: CollisionShield, tables: Distances, query: Query, robots: Array, cells: Array
) -> None:
    for agent, robot in enumerate(query.robots):
        cell, goal = cells[agent], query.goals[agent, 0]
        resting = cell == goal and dwell_steps(shield, robots[robot], goal, 0) == RESTS
        to_go = tables.steps[table_row(tables, goal)]
        rank = priority(resting, cell, to_go, tables.graph.moves, shield.ends, query, agent)
        heap.push(shield.sorter, rank, agent)
    for turn in range(len(cells)):
        shield.order[turn] = heap.pop(shield.sorter)


@kernel
def move(
    shield: CollisionShield,
    tables: Distances,
    query: Query,
    cells: Array,
    scores: Array,
    next_cells: Array,
) -> None:
    """Each agent tries its highest `scores` first; among equals, the cheapest way to its goal."""
    state = shield.state
    shield.clock[0] += 1
    set_obstacles(state, query.fixed, OBSTACLE)
    place(state, cells)
    if shield.overrules:
        _overrule(shield, tables, query, scores)
    for number in range(len(cells)):
        agent, own = state.agents[number], scores[number]
        agent.goal = query.goals[number, 0]
        # A robot with a preference makes way by itself; backing off as well would jam dead ends.
        guided = _prefers_any(own)
        agent.dead_ends = min(shield.dead_ends, DeadEnds.BAYS.value) if guided else shield.dead_ends
        row = table_row(tables, agent.goal)
        noise = scramble(query.key, shield.clock[0] * len(cells) + number)
        set_candidates(
            state,
            tables.graph,
            number,
            _rank(shield, tables, agent, row, own, 0, noise),
            _rank(shield, tables, agent, row, own, 1, noise),
            _rank(shield, tables, agent, row, own, 2, noise),
            _rank(shield, tables, agent, row, own, 3, noise),
            _rank(shield, tables, agent, row, own, 4, noise),
        )
    pibt_step(state, tables, shield.order[: len(cells)])
    lift(state, next_cells)
    set_obstacles(state, query.fixed, NOBODY)


@inlined
def _prefers_any(scores: Array) -> bool:
    differ = False
    for action in range(1, 5):
        differ |= scores[action] != scores[0]
    return differ


@inlined
def _overrule(shield: CollisionShield, tables: Distances, query: Query, scores: Array) -> None:
    """Here robots must just head for their goals: PIBT's rule for dead ends counts on that."""
    anyone_stalled = False
    for steps in query.stalled:
        anyone_stalled |= steps > PATIENCE
    for number in range(len(scores)):
        cell = shield.state.agents[number].cell
        if shield.ends[cell].deep or (
            anyone_stalled and _near_stalled(shield, tables, query, cell)
        ):
            scores[number].fill(0)
            shield.overruled[0] += 1


@inlined
def _near_stalled(shield: CollisionShield, tables: Distances, query: Query, cell: int) -> bool:
    for beside in tables.graph.neighbours[cell]:
        other = NOBODY if beside == NOWHERE else shield.state.occupied_now[beside]
        if other != NOBODY and query.stalled[other] > PATIENCE:
            return True
    return False


@inlined
def _rank(
    shield: CollisionShield,
    tables: Distances,
    agent: Record,
    row: int,
    scores: Array,
    action: int,
    noise: int,
) -> int:
    """A robot enters a bay that is not its goal only as its one first choice."""
    better = equal = 0
    for other in range(5):
        better += scores[other] > scores[action]
        equal += scores[other] == scores[action]
    cell = onward(tables.graph, agent.cell, action, agent.goal)
    if better + equal == 1:
        cell = tables.graph.moves[agent.cell, action]
    if cell == NOWHERE:
        return NO_MOVE
    cost = cost_of_move(tables, agent.cell, action) if action else shield.wait_cost
    total = cost + signed(tables.steps[row, cell])
    return (better << 48) | (total << 8) | ((noise >> (8 * action)) & 255)
