"""From each robot's preferences among its moves to a joint move with no conflict, by PIBT."""

from typing import NamedTuple

import numpy as np

from baselines.search import heap
from baselines.search.crowd import OBSTACLE, Crowd, DeadEnds, lift, new_crowd, place, set_obstacles
from baselines.search.pibt_step import NO_MOVE, set_choices, settle
from baselines.search.priorities import PATIENCE, dead_ends, priority
from baselines.search.query import Query
from warehouse_env import Job, View
from warehouse_env.chance import scramble
from warehouse_env.compiled import Array, Record, inlined, kernel, signed
from warehouse_env.layout.distances import Distances, cost_of_move, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import onward

RESTS = 1 << 30  # a dwell with no end


class Usher(NamedTuple):
    crowd: Crowd
    dead_ends: int  # the rule for robots with no preference
    overrules: bool  # in deep dead ends and beside a stalled robot
    one_shot: bool
    wait_cost: int  # on the scale of the tables' moves
    ends: Array  # (cells,) DEAD_END
    order: Array  # (robots,) the agents, first to choose first
    sorter: Array  # heap, scratch
    clock: Array  # (1,) joint moves so far
    overruled: Array  # (1,) robot-steps so far


def new_usher(view: View, rule: DeadEnds, overrules: bool, wait_cost: int) -> Usher:
    robots = len(view.agents)
    return Usher(
        crowd=new_crowd(view.layout.size, robots, DeadEnds.OFF),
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
def dwell_steps(usher: Usher, known: Record, goal: int, service_steps: int) -> int:
    """How long a robot will stand on the cell that it is heading for."""
    if usher.one_shot or known.job == Job.IDLE or goal != known.goal:
        return RESTS
    return 0 if known.job == Job.GOAL else service_steps


@kernel
def line_up(usher: Usher, tables: Distances, query: Query, robots: Array, cells: Array) -> None:
    for agent, robot in enumerate(query.robots):
        cell, goal = cells[agent], query.goals[agent, 0]
        resting = cell == goal and dwell_steps(usher, robots[robot], goal, 0) == RESTS
        to_go = tables.steps[table_row(tables, goal)]
        rank = priority(resting, cell, to_go, tables.roads.moves, usher.ends, query, agent)
        heap.push(usher.sorter, rank, agent)
    for turn in range(len(cells)):
        usher.order[turn] = heap.pop(usher.sorter)


@kernel
def move(
    usher: Usher, tables: Distances, query: Query, cells: Array, scores: Array, next_cells: Array
) -> None:
    """Each agent tries its highest `scores` first; among equals, the cheapest way to its goal."""
    crowd = usher.crowd
    usher.clock[0] += 1
    set_obstacles(crowd, query.fixed, OBSTACLE)
    place(crowd, cells)
    if usher.overrules:
        _overrule(usher, tables, query, scores)
    for number in range(len(cells)):
        agent, own = crowd.agents[number], scores[number]
        agent.goal = query.goals[number, 0]
        # A robot with a preference makes way by itself; backing off as well would jam dead ends.
        guided = _prefers_any(own)
        agent.dead_ends = min(usher.dead_ends, DeadEnds.BAYS.value) if guided else usher.dead_ends
        row = table_row(tables, agent.goal)
        noise = scramble(query.key, usher.clock[0] * len(cells) + number)
        set_choices(
            crowd,
            tables.roads,
            number,
            _rank(usher, tables, agent, row, own, 0, noise),
            _rank(usher, tables, agent, row, own, 1, noise),
            _rank(usher, tables, agent, row, own, 2, noise),
            _rank(usher, tables, agent, row, own, 3, noise),
            _rank(usher, tables, agent, row, own, 4, noise),
        )
    settle(crowd, tables, usher.order[: len(cells)])
    lift(crowd, next_cells)
    set_obstacles(crowd, query.fixed, NOBODY)


@inlined
def _prefers_any(scores: Array) -> bool:
    differ = False
    for action in range(1, 5):
        differ |= scores[action] != scores[0]
    return differ


@inlined
def _overrule(usher: Usher, tables: Distances, query: Query, scores: Array) -> None:
    """Here robots must just head for their goals: PIBT's rule for dead ends counts on that."""
    anyone_stalled = False
    for steps in query.stalled:
        anyone_stalled |= steps > PATIENCE
    for number in range(len(scores)):
        cell = usher.crowd.agents[number].cell
        if usher.ends[cell].deep or (anyone_stalled and _near_stalled(usher, tables, query, cell)):
            scores[number].fill(0)
            usher.overruled[0] += 1


@inlined
def _near_stalled(usher: Usher, tables: Distances, query: Query, cell: int) -> bool:
    for beside in tables.roads.neighbours[cell]:
        other = NOBODY if beside == NOWHERE else usher.crowd.standing[beside]
        if other != NOBODY and query.stalled[other] > PATIENCE:
            return True
    return False


@inlined
def _rank(
    usher: Usher, tables: Distances, agent: Record, row: int, scores: Array, action: int, noise: int
) -> int:
    """A robot enters a bay that is not its goal only as its one first choice."""
    better = equal = 0
    for other in range(5):
        better += scores[other] > scores[action]
        equal += scores[other] == scores[action]
    cell = onward(tables.roads, agent.cell, action, agent.goal)
    if better + equal == 1:
        cell = tables.roads.moves[agent.cell, action]
    if cell == NOWHERE:
        return NO_MOVE
    cost = cost_of_move(tables, agent.cell, action) if action else usher.wait_cost
    total = cost + signed(tables.steps[row, cell])
    return (better << 48) | (total << 8) | ((noise >> (8 * action)) & 255)
