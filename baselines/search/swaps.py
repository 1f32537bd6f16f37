"""PIBT's rule for dead ends: a robot backs off, and pulls out the one that it cannot push."""

from baselines.search.crowd import OBSTACLE, Crowd, DeadEnds
from warehouse_env.compiled import inlined, signed
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import Roads, onward

_LONGEST_QUEUE = 16  # that a robot looks along, for one that wants to come out


@inlined
def swap_partner(crowd: Crowd, distances: Distances, number: int) -> int:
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
