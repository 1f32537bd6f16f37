"""The collision shield (CS-PIBT): from each robot's scores for its moves to a safe joint move."""

from typing import NamedTuple

import numpy as np

from baselines.search.pibt.candidates import NO_MOVE, set_candidates
from baselines.search.pibt.pockets import breaks_rules
from baselines.search.pibt.priorities import prioritize
from baselines.search.pibt.state import (
    DeadEnds,
    PibtState,
    hold_late_agents,
    lift,
    new_pibt_state,
    place,
    set_obstacles,
    take_query,
)
from baselines.search.pibt.step import pibt_step
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances, cost_of_move, steps_from, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import onward
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, Record, inlined, kernel


class CollisionShield(NamedTuple):
    state: PibtState
    overrules: bool  # the scores of robots that are stuck, or break the pocket rules
    wait_cost: int  # on the scale of the tables' moves
    usual_order: Array  # (robots,) that of the query: the oldest trip or order first
    clock: Array  # (1,) joint moves so far
    overruled: Array  # (1,) robot-steps so far


def new_collision_shield(
    view: View, rule: DeadEnds, overrules: bool, wait_cost: int
) -> CollisionShield:
    robots = len(view.agents)
    return CollisionShield(
        state=new_pibt_state(view.layout.size, robots, rule),
        overrules=overrules,
        wait_cost=wait_cost,
        usual_order=np.arange(robots),
        clock=np.zeros(1, np.int64),
        overruled=np.zeros(1, np.int64),
    )


@kernel
def line_up(
    shield: CollisionShield, tables: Distances, query: Query, cells: Array, ahead: int
) -> None:
    """Place the agents, some steps `ahead`, and order them by priority. `move` must follow."""
    take_query(shield.state, query)
    place(shield.state, cells)
    hold_late_agents(shield.state, query.delays, ahead)
    prioritize(shield.state, tables, query, shield.usual_order[: len(cells)])


@kernel
def move(
    shield: CollisionShield, tables: Distances, query: Query, scores: Array, next_cells: Array
) -> None:
    """Each agent tries its highest `scores` first; among equals, the cheapest way to its goal."""
    state, count = shield.state, len(next_cells)
    shield.clock[0] += 1
    for number in range(count):
        agent, own = state.agents[number], scores[number]
        row = table_row(tables, agent.goal)
        if shield.overrules and _is_overruled(tables, query.pockets, agent, row, own):
            own.fill(0)
            shield.overruled[0] += 1
        noise = scramble(query.key, shield.clock[0] * count + number)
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
    pibt_step(state, tables, query.pockets, count)
    lift(state, next_cells)
    set_obstacles(state, query.fixed, NOBODY)


@inlined
def _is_overruled(
    tables: Distances, pockets: Array, agent: Record, row: int, scores: Array
) -> bool:
    best = 0
    for action in range(1, 5):
        best = action if scores[action] > scores[best] else best
    cell = tables.graph.moves[agent.cell, best]
    return agent.stuck or (cell != NOWHERE and breaks_rules(pockets, tables, row, agent.cell, cell))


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
    total = cost + steps_from(tables, row, cell)
    return (better << 48) | (total << 8) | ((noise >> (8 * action)) & 255)
