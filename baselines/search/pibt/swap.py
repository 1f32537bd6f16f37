"""The swap operation (Okumura, 2023, in LaCAM*): an agent that cannot push another backs off to a
junction, and pulls that one after it.
"""

from baselines.search.pibt.state import KEPT, OBSTACLE, DeadEnds, PibtState, claim
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph, action_between, onward
from warehouse_env.support.jit import Record, inlined, signed

_LONGEST_QUEUE = 16  # that a robot looks along, for one that wants to come out


@inlined
def prepare_swap(state: PibtState, distances: Distances, frame: Record) -> None:
    number = frame.agent
    frame.partner = _swap_partner(state, distances, number)
    if frame.partner != NOBODY:  # back off: try the worst cell first
        if state.occupied_next[state.agents[number].cell] == NOBODY:
            state.occupied_next[state.agents[number].cell] = (
                KEPT  # or those pushed might loop into it
            )
        candidates = state.candidates[number]
        last = 4
        while candidates[last] == NOWHERE:
            last -= 1
        for early in range((last + 1) // 2):
            candidates[early], candidates[last - early] = (
                candidates[last - early],
                candidates[early],
            )


@inlined
def pull_partner(state: PibtState, graph: MotionGraph, frame: Record) -> None:
    if frame.partner == NOBODY:
        return
    partner, cell = state.agents[frame.partner], state.agents[frame.agent].cell
    if state.occupied_next[cell] == KEPT:
        state.occupied_next[cell] = NOBODY
    if partner.next == NOWHERE:
        action = action_between(graph.neighbours, partner.cell, cell)
        if onward(graph, partner.cell, action, partner.goal) == cell:
            claim(state, frame.partner, cell)


@inlined
def _swap_partner(state: PibtState, distances: Distances, number: int) -> int:
    """The agent that this one must change places with, by backing off to a junction."""
    graph, here, best = distances.graph, state.agents[number].cell, state.candidates[number, 0]
    rule = state.agents[number].dead_ends
    if rule == DeadEnds.OFF or best == here:
        return NOBODY
    if rule == DeadEnds.BAYS and not graph.is_bay[best]:
        return NOBODY
    unhindered = state.occupied_now[best] == NOBODY and state.occupied_next[here] == NOBODY
    if unhindered and rule < DeadEnds.CORRIDORS:
        return NOBODY
    exits, _ = _exits(state, graph, here, best, NOWHERE)
    if exits > 1:
        return NOBODY
    partner = _blocker_ahead(state, distances, number, best)
    if partner == NOBODY:
        partner = _blocked_follower(state, distances, number, best)
    if partner == NOBODY or (
        rule < DeadEnds.CORRIDORS and _finds_junction(state, graph, here, best)
    ):
        return NOBODY
    return partner if _finds_junction(state, graph, best, here) else NOBODY


@inlined
def _blocker_ahead(state: PibtState, distances: Distances, number: int, best: int) -> int:
    """The agent on the best cell, if it or any in the queue beyond it must come out first."""
    agent, first = state.agents[number], state.occupied_now[best]
    if first == NOBODY or state.agents[first].next != NOWHERE:
        return NOBODY
    behind, cell = signed(agent.cell), signed(best)
    for _ in range(_LONGEST_QUEUE):
        other = state.occupied_now[cell]
        if other == NOBODY:
            break
        if _must_swap(state, distances, agent.goal, state.agents[other].goal, agent.cell, best):
            return first
        exits, beyond = _exits(state, distances.graph, behind, cell, NOWHERE)
        if exits != 1 or agent.dead_ends == DeadEnds.CORRIDORS:
            break
        behind, cell = cell, beyond
    return NOBODY


@inlined
def _blocked_follower(state: PibtState, distances: Distances, number: int, best: int) -> int:
    """A neighbour that would follow this agent in, and then find it in the way."""
    agent = state.agents[number]
    for cell in distances.graph.neighbours[agent.cell, 1:]:
        other = NOBODY if cell == NOWHERE or cell == best else state.occupied_now[cell]
        # Where robots do not rest, only its pusher counts: else the leader might give way for ever.
        counts = agent.dead_ends == DeadEnds.CORRIDORS or state.occupied_next[agent.cell] == other
        if (
            other != NOBODY
            and counts
            and _must_swap(state, distances, state.agents[other].goal, agent.goal, agent.cell, best)
        ):
            return other
    return NOBODY


@inlined
def _must_swap(
    state: PibtState, distances: Distances, goal: int, other_goal: int, behind: int, ahead: int
) -> bool:
    """Whether pushing on would only pen the other agent in, at a dead end or beyond the goal."""
    row = table_row(distances, goal)
    while distances.steps[row, ahead] < distances.steps[row, behind]:
        exits, onward_cell = _exits(state, distances.graph, behind, ahead, other_goal)
        if exits > 1:
            return False
        if exits == 0:
            break
        behind, ahead = ahead, onward_cell
    pens_in = behind == goal or distances.steps[row, ahead] < distances.steps[row, behind]
    to_go = distances.steps[table_row(distances, other_goal)]
    return pens_in and to_go[behind] < to_go[ahead]  # it wants to come out


@inlined
def _finds_junction(state: PibtState, graph: MotionGraph, behind: int, ahead: int) -> bool:
    origin = behind
    for _ in range(len(state.occupied_now)):
        exits, onward_cell = _exits(state, graph, behind, ahead, NOWHERE)
        if exits != 1 or onward_cell == origin:
            return exits > 1
        behind, ahead = ahead, onward_cell
    return False


@inlined
def _exits(
    state: PibtState, graph: MotionGraph, behind: int, cell: int, goal: int
) -> tuple[int, int]:
    """How many ways lead on from a cell, and one of them."""
    count, way = 0, NOWHERE
    for action in range(1, 5):
        beside = onward(graph, cell, action, goal)
        if beside == NOWHERE or beside == behind or state.occupied_next[beside] == OBSTACLE:
            continue
        resident = state.occupied_now[beside]
        if resident != NOBODY and state.agents[resident].goal == beside and _is_nook(graph, beside):
            continue
        count, way = count + 1, beside
    return count, way


@inlined
def _is_nook(graph: MotionGraph, cell: int) -> bool:
    ways = 0
    for action in range(1, 5):
        ways += graph.moves[cell, action] != NOWHERE
    return ways == 1
