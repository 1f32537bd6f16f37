"""The swap operation (Okumura, 2023, in LaCAM*): an agent that cannot push another backs off to a
junction, and pulls that one after it.
"""

from baselines.search.pibt.state import KEPT, OBSTACLE, PibtState, claim
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph, action_between, onward
from warehouse_env.support.jit import Record, inlined


@inlined
def prepare_swap(state: PibtState, distances: Distances, frame: Record) -> None:
    number = frame.agent
    frame.partner = _swap_partner(state, distances, number)
    if frame.partner == NOBODY:
        return
    here, candidates = state.agents[number].cell, state.candidates[number]
    if state.occupied_next[here] == NOBODY:
        state.occupied_next[here] = KEPT  # or those pushed might loop into it
    last = 4
    while candidates[last] == NOWHERE:
        last -= 1
    for early in range((last + 1) // 2):  # back off: try the worst cell first
        candidates[early], candidates[last - early] = candidates[last - early], candidates[early]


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
    if best == here or _exits(state, graph, here, best, NOWHERE)[0] > 1:
        return NOBODY
    goal, partner = state.agents[number].goal, NOBODY
    for cell in graph.neighbours[here, 1:]:
        other = NOBODY if cell == NOWHERE else state.occupied_now[cell]
        if other == NOBODY or (cell == best and state.agents[other].next != NOWHERE):
            continue
        # The agent ahead must come out first, or one behind would find this one in its way.
        theirs = state.agents[other].goal
        pushing, pushed = (goal, theirs) if cell == best else (theirs, goal)
        if (partner == NOBODY or cell == best) and _must_swap(
            state, distances, pushing, pushed, here, best
        ):
            partner = other
    return partner if partner != NOBODY and _finds_junction(state, graph, best, here) else NOBODY


@inlined
def _must_swap(
    state: PibtState, distances: Distances, goal: int, other_goal: int, behind: int, ahead: int
) -> bool:
    """Whether pushing on would only pen the other agent in, at a dead end or beyond the goal."""
    row = table_row(distances, goal)
    while _is_nearer(distances, row, ahead, behind):
        exits, onward_cell = _exits(state, distances.graph, behind, ahead, other_goal)
        if exits > 1:
            return False
        if exits == 0:
            break
        behind, ahead = ahead, onward_cell
    pens_in = behind == goal or _is_nearer(distances, row, ahead, behind)
    return pens_in and _is_nearer(distances, table_row(distances, other_goal), behind, ahead)


@inlined
def _is_nearer(distances: Distances, row: int, cell: int, other: int) -> bool:
    return steps_from(distances, row, cell) < steps_from(distances, row, other)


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
