"""PIBT, step after step: a plan that never fails."""

import numpy as np

from baselines.search.pibt.candidates import rank_by_distance
from baselines.search.pibt.priorities import prioritize, reorder
from baselines.search.pibt.state import (
    PibtState,
    hold_late_agents,
    lift,
    place,
    set_obstacles,
    take_query,
)
from baselines.search.pibt.step import pibt_step
from baselines.search.query import Query
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, inlined, kernel


def _longest_away_first(query: Query) -> Array:
    """Agents by steps since they were on their goals, then by a fixed hash of the robot."""
    tie_break = query.robots * 40503 % (1 << 20)  # Knuth's multiplicative hash
    return np.argsort(tie_break - (query.waited.astype(np.int64) << 20))


def roll_out(state: PibtState, query: Query, distances: Distances, steps: int) -> Array:
    """(agents, up to steps + 1) cells. It stops early once all agents rest on their last goals."""
    cells = np.empty((steps + 1, len(query.starts)), np.int32)
    length = _roll_out(state, query, distances, _longest_away_first(query), cells)
    return np.ascontiguousarray(cells[:length].T)


@kernel
def _roll_out(
    state: PibtState, query: Query, distances: Distances, order: Array, cells: Array
) -> int:
    count = len(order)
    spare, stages = np.empty(count, np.int64), np.empty(count, np.int64)
    for number in range(count):
        cells[0, number] = query.starts[number]
        stages[number] = 0
    take_query(state, query)
    length, resting = 1, False
    while length < len(cells) and not resting:
        place(state, cells[length - 1])
        resting = reorder(state, order, spare)
        if length > 1:
            resting &= not _next_goals(state, query, stages)
        rank_by_distance(state, distances, count, query.key, length, False)
        hold_late_agents(state, query.delays, length - 1)
        prioritize(state, distances, query, order)
        pibt_step(state, distances, query.pockets, count)
        lift(state, cells[length])
        length += 1
    set_obstacles(state, query.fixed, NOBODY)
    return length


@inlined
def _next_goals(state: PibtState, query: Query, stages: Array) -> bool:
    """Returns whether any agent moved on to another goal."""
    moved_on = False
    for number in range(len(stages)):
        agent, stage = state.agents[number], stages[number] + 1
        if (
            agent.cell == agent.goal
            and stage < query.goals.shape[1]
            and query.goals[number, stage] != NOWHERE
        ):
            agent.goal = query.goals[number, stage]
            stages[number] = stage
            moved_on = True
    return moved_on
