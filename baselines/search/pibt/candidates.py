"""Each agent's candidates: the cells that it may take next, best first."""

from baselines.search.pibt.state import PibtState
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import MotionGraph, onward
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Record, inlined, routine, signed

NO_MOVE = 1 << 60  # a rank that sorts last


@routine
def rank_by_distance(
    state: PibtState, distances: Distances, count: int, key: int, turn: int
) -> None:
    """Nearest the goal first, staying included. Ties are shuffled."""
    for number in range(count):
        agent = state.agents[number]
        row = table_row(distances, agent.goal)
        noise = scramble(key, turn * count + number)
        set_candidates(
            state,
            distances.graph,
            number,
            _rank(distances, agent, row, 0, noise),
            _rank(distances, agent, row, 1, noise),
            _rank(distances, agent, row, 2, noise),
            _rank(distances, agent, row, 3, noise),
            _rank(distances, agent, row, 4, noise),
        )


@inlined
def _rank(distances: Distances, agent: Record, row: int, action: int, noise: int) -> int:
    cell = onward(distances.graph, agent.cell, action, agent.goal)
    if agent.sidings:
        cell = distances.graph.moves[agent.cell, action]
    if cell == NOWHERE:
        return NO_MOVE
    return (signed(distances.steps[row, cell]) << 8) | ((noise >> (8 * action)) & 255)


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
