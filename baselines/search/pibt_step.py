"""One step of PIBT: priority inheritance with backtracking (Okumura et al., 2022).

Whoever fills `choices` decides where robots would like to go; `settle` turns that into a joint
move with no conflict.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.chance import scramble
from warehouse_env.compiled import Array, Record, inlined, records, routine, signed
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import Roads, action_between, onward

OBSTACLE = -2
_KEPT = -3  # for the partner of the agent that stands there
_LONGEST_QUEUE = 16  # that a robot looks along, for one that wants to come out
NO_MOVE = 1 << 60  # a rank that sorts last


class DeadEnds(IntEnum):
    """Where a robot backs off, and pulls out the one that it cannot push."""

    OFF = 0
    BAYS = 1
    BLIND = 2  # bays, and corridors with no way out
    CORRIDORS = 3  # also those where it would rest on its goal, in the way of the other


AGENT = records(cell=np.int32, goal=np.int32, next=np.int32, dead_ends=np.int32)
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


@routine
def rank_by_distance(crowd: Crowd, distances: Distances, count: int, key: int, turn: int) -> None:
    """Nearest the goal first, staying included. Ties are shuffled."""
    for number in range(count):
        agent = crowd.agents[number]
        row = table_row(distances, agent.goal)
        noise = scramble(key, turn * count + number)
        set_choices(
            crowd,
            distances.roads,
            number,
            _rank(distances, agent, row, 0, noise),
            _rank(distances, agent, row, 1, noise),
            _rank(distances, agent, row, 2, noise),
            _rank(distances, agent, row, 3, noise),
            _rank(distances, agent, row, 4, noise),
        )


@inlined
def _rank(distances: Distances, agent: Record, row: int, action: int, noise: int) -> int:
    cell = onward(distances.roads, agent.cell, action, agent.goal)
    if cell == NOWHERE:
        return NO_MOVE
    return (signed(distances.steps[row, cell]) << 8) | ((noise >> (8 * action)) & 255)


@inlined
def set_choices(
    crowd: Crowd, roads: Roads, number: int, wait: int, up: int, down: int, left: int, right: int
) -> None:
    """Order an agent's moves by these ranks, lowest first, and drop those ranked NO_MOVE."""
    ranks = (wait, up, down, left, right)
    for action in range(5):
        # Counting the better ranks needs no branch, which a sort would mispredict.
        position = 0
        for other in range(5):
            position += ranks[other] < ranks[action] + (other < action)
        cell = roads.moves[crowd.agents[number].cell, action]
        crowd.choices[number, position] = NOWHERE if ranks[action] == NO_MOVE else cell


@inlined
def claim(crowd: Crowd, number: int, cell: int) -> bool:
    """Give an agent its next cell, unless that is taken or would be a swap."""
    agent, occupant = crowd.agents[number], crowd.standing[cell]
    if crowd.claimed[cell] != NOBODY and not (crowd.claimed[cell] == _KEPT and cell == agent.cell):
        return False
    if occupant != NOBODY and occupant != number and crowd.agents[occupant].next == agent.cell:
        return False
    crowd.claimed[cell] = number
    agent.next = cell
    return True


@routine
def settle(crowd: Crowd, distances: Distances, order: Array) -> bool:
    """Give every agent a next cell. Fails only if cells were claimed beforehand."""
    settled = True
    for number in order:
        if crowd.agents[number].next == NOWHERE:
            settled &= _push(crowd, distances, number)
    return settled


@inlined
def _push(crowd: Crowd, distances: Distances, first: int) -> bool:
    """Move one agent, and those in its way. Returns whether it found any cell, its own included."""
    depth, newcomer = -1, first
    while newcomer != NOBODY or depth >= 0:
        if newcomer != NOBODY:
            depth += 1
            _enter(crowd, distances, crowd.frames[depth], newcomer)
            newcomer = NOBODY
        frame = crowd.frames[depth]
        agent = crowd.agents[frame.agent]
        if _claim_next_choice(crowd, frame):
            occupant = crowd.standing[agent.next]
            if occupant == NOBODY or crowd.agents[occupant].next != NOWHERE:
                for level in range(depth, -1, -1):
                    _pull(crowd, distances.roads, crowd.frames[level])
                return True
            newcomer = occupant  # it inherits the priority
        else:  # it stays, and its pusher tries another cell
            agent.next = agent.cell
            if crowd.claimed[agent.cell] != OBSTACLE:
                crowd.claimed[agent.cell] = frame.agent
            depth -= 1
    return False


@inlined
def _claim_next_choice(crowd: Crowd, frame: Record) -> bool:
    while frame.tried < 5 and crowd.choices[frame.agent, frame.tried] != NOWHERE:
        frame.tried += 1
        if claim(crowd, frame.agent, crowd.choices[frame.agent, frame.tried - 1]):
            return True
    return False


@inlined
def _enter(crowd: Crowd, distances: Distances, frame: Record, number: int) -> None:
    frame.agent = number
    frame.tried = 0
    frame.partner = _partner(crowd, distances, number)
    if frame.partner != NOBODY:  # back off: try the worst cell first
        if crowd.claimed[crowd.agents[number].cell] == NOBODY:
            crowd.claimed[crowd.agents[number].cell] = _KEPT  # or those pushed might loop into it
        choices = crowd.choices[number]
        last = 4
        while choices[last] == NOWHERE:
            last -= 1
        for early in range((last + 1) // 2):
            choices[early], choices[last - early] = choices[last - early], choices[early]


@inlined
def _pull(crowd: Crowd, roads: Roads, frame: Record) -> None:
    if frame.partner == NOBODY:
        return
    partner, cell = crowd.agents[frame.partner], crowd.agents[frame.agent].cell
    if crowd.claimed[cell] == _KEPT:
        crowd.claimed[cell] = NOBODY
    if partner.next == NOWHERE:
        action = action_between(roads.neighbours, partner.cell, cell)
        if onward(roads, partner.cell, action, partner.goal) == cell:
            claim(crowd, frame.partner, cell)


@inlined
def _partner(crowd: Crowd, distances: Distances, number: int) -> int:
    """The agent that this one must change places with, by backing off to a junction."""
    roads, here, best = distances.roads, crowd.agents[number].cell, crowd.choices[number, 0]
    rule = crowd.agents[number].dead_ends
    if rule == DeadEnds.OFF or best == here:
        return NOBODY
    if rule == DeadEnds.BAYS and not roads.is_bay[best]:
        return NOBODY
    unhindered = crowd.standing[best] == NOBODY and crowd.claimed[here] == NOBODY
    if unhindered and rule < DeadEnds.CORRIDORS:
        return NOBODY
    exits, _ = _exits(crowd, roads, here, best, NOWHERE)
    if exits > 1:
        return NOBODY
    partner = _blocker_ahead(crowd, distances, number, best)
    if partner == NOBODY:
        partner = _blocked_follower(crowd, distances, number, best)
    if partner == NOBODY or (
        rule < DeadEnds.CORRIDORS and _finds_junction(crowd, roads, here, best)
    ):
        return NOBODY
    return partner if _finds_junction(crowd, roads, best, here) else NOBODY


@inlined
def _blocker_ahead(crowd: Crowd, distances: Distances, number: int, best: int) -> int:
    """The agent on the best cell, if it or any in the queue beyond it must come out first."""
    agent, first = crowd.agents[number], crowd.standing[best]
    if first == NOBODY or crowd.agents[first].next != NOWHERE:
        return NOBODY
    behind, cell = signed(agent.cell), signed(best)
    for _ in range(_LONGEST_QUEUE):
        other = crowd.standing[cell]
        if other == NOBODY:
            break
        if _must_swap(crowd, distances, agent.goal, crowd.agents[other].goal, agent.cell, best):
            return first
        exits, beyond = _exits(crowd, distances.roads, behind, cell, NOWHERE)
        if exits != 1 or agent.dead_ends == DeadEnds.CORRIDORS:
            break
        behind, cell = cell, beyond
    return NOBODY


@inlined
def _blocked_follower(crowd: Crowd, distances: Distances, number: int, best: int) -> int:
    """A neighbour that would follow this agent in, and then find it in the way."""
    agent = crowd.agents[number]
    for cell in distances.roads.neighbours[agent.cell, 1:]:
        other = NOBODY if cell == NOWHERE or cell == best else crowd.standing[cell]
        # Where robots do not rest, only its pusher counts: else the leader might give way for ever.
        counts = agent.dead_ends == DeadEnds.CORRIDORS or crowd.claimed[agent.cell] == other
        if (
            other != NOBODY
            and counts
            and _must_swap(crowd, distances, crowd.agents[other].goal, agent.goal, agent.cell, best)
        ):
            return other
    return NOBODY


@inlined
def _must_swap(
    crowd: Crowd, distances: Distances, goal: int, other_goal: int, behind: int, ahead: int
) -> bool:
    """Whether pushing on would only pen the other agent in, at a dead end or beyond the goal."""
    row = table_row(distances, goal)
    while distances.steps[row, ahead] < distances.steps[row, behind]:
        exits, onward_cell = _exits(crowd, distances.roads, behind, ahead, other_goal)
        if exits > 1:
            return False
        if exits == 0:
            break
        behind, ahead = ahead, onward_cell
    pens_in = behind == goal or distances.steps[row, ahead] < distances.steps[row, behind]
    to_go = distances.steps[table_row(distances, other_goal)]
    return pens_in and to_go[behind] < to_go[ahead]  # it wants to come out


@inlined
def _finds_junction(crowd: Crowd, roads: Roads, behind: int, ahead: int) -> bool:
    origin = behind
    for _ in range(len(crowd.standing)):
        exits, onward_cell = _exits(crowd, roads, behind, ahead, NOWHERE)
        if exits != 1 or onward_cell == origin:
            return exits > 1
        behind, ahead = ahead, onward_cell
    return False


@inlined
def _exits(crowd: Crowd, roads: Roads, behind: int, cell: int, goal: int) -> tuple[int, int]:
    """How many ways lead on from a cell, and one of them."""
    count, way = 0, NOWHERE
    for action in range(1, 5):
        beside = onward(roads, cell, action, goal)
        if beside == NOWHERE or beside == behind or crowd.claimed[beside] == OBSTACLE:
            continue
        resident = crowd.standing[beside]
        if resident != NOBODY and crowd.agents[resident].goal == beside and _is_nook(roads, beside):
            continue
        count, way = count + 1, beside
    return count, way


@inlined
def _is_nook(roads: Roads, cell: int) -> bool:
    ways = 0
    for action in range(1, 5):
        ways += roads.moves[cell, action] != NOWHERE
    return ways == 1


@routine
def reorder(crowd: Crowd, order: Array, spare: Array) -> bool:
    """Agents on their goals go to the back, so the longest away lead. Returns whether all are."""
    away = arrived = 0
    for number in order:
        if crowd.agents[number].cell == crowd.agents[number].goal:
            spare[arrived] = number
            arrived += 1
        else:
            order[away] = number
            away += 1
    for position in range(arrived):
        order[away + position] = spare[position]
    return away == 0
