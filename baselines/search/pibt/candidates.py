"""Each agent's candidates: the cells that it may take next, best first."""

from baselines.search.pibt.state import PibtState
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph, onward
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Record, inlined, routine

NO_MOVE = 1 << 60  # a rank that sorts last


@routine
def rank_by_distance(
    state: PibtState, distances: Distances, count: int, key: int, turn: int, considerate: bool
) -> None:
    """Nearest the goal first; then, if `considerate`, by hindrance; then by lot."""
    for number in range(count):
        agent = state.agents[number]
        hindrance = _hindrance(state, distances, agent.cell) if considerate else 0
        row = table_row(distances, agent.goal)
        noise = scramble(key, turn * count + number)
        set_candidates(
            state,
            distances.graph,
            number,
            _rank(distances, agent, row, 0, hindrance, noise),
            _rank(distances, agent, row, 1, hindrance, noise),
            _rank(distances, agent, row, 2, hindrance, noise),
            _rank(distances, agent, row, 3, hindrance, noise),
            _rank(distances, agent, row, 4, hindrance, noise),
        )


@inlined
def _rank(
    distances: Distances, agent: Record, row: int, action: int, hindrance: int, noise: int
) -> int:
    cell = onward(distances.graph, agent.cell, action, agent.goal)
    if cell == NOWHERE:
        return NO_MOVE
    ties = (((hindrance >> (8 * action)) & 255) << 8) | ((noise >> (8 * action)) & 255)
    return (steps_from(distances, row, cell) << 16) | ties


@inlined
def _hindrance(state: PibtState, distances: Distances, here: int) -> int:
    """A byte for each move: the neighbours whose way it would be in (Okumura and Nagai, 2025)."""
    counts, moves = 0, distances.graph.moves[here]
    for side in range(1, 5):
        other = NOBODY if moves[side] == NOWHERE else state.occupied_now[moves[side]]
        if other != NOBODY:
            row = table_row(distances, state.agents[other].goal)
            to_go = steps_from(distances, row, moves[side])
            for action in range(5):
                if moves[action] != NOWHERE and steps_from(distances, row, moves[action]) < to_go:
                    counts += 1 << (8 * action)
    return counts


@inlined
def set_candidates(
    state: PibtState,
    graph: MotionGraph,
    number: int,
    wait: int,
    up: int,
    down: int,
    left: int,
    right: int,
) -> None:
    """Order an agent's moves by these ranks, lowest first, and drop those ranked NO_MOVE."""
    ranks = (wait, up, down, left, right)
    for action in range(5):
        # Counting the better ranks needs no branch, which a sort would mispredict.
        position = 0
        for other in range(5):
            position += ranks[other] < ranks[action] + (other < action)
        cell = graph.moves[state.agents[number].cell, action]
        state.candidates[number, position] = NOWHERE if ranks[action] == NO_MOVE else cell
