"""One step of PIBT: priority inheritance with backtracking (Okumura et al., 2022).

Whoever fills `choices` decides where robots would like to go; `settle` turns that into a joint
move with no conflict.
"""

from baselines.search.crowd import OBSTACLE, Crowd
from baselines.search.swaps import swap_partner
from warehouse_env.chance import scramble
from warehouse_env.compiled import Array, Record, inlined, routine, signed
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.roads import Roads, action_between, onward

_KEPT = -3  # for the partner of the agent that stands there
NO_MOVE = 1 << 60  # a rank that sorts last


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
    if agent.sidings:
        cell = distances.roads.moves[agent.cell, action]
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
    frame.partner = swap_partner(crowd, distances, number)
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
