"""Who chooses first: stuck agents, then those leaving a pocket, then the rest."""

from baselines.search import heap
from baselines.search.pibt.pockets import is_leaving
from baselines.search.pibt.state import DeadEnds, PibtState, keeps_pocket_rules
from baselines.search.query import Query
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import MAX_CELLS
from warehouse_env.support.jit import Array, routine


@routine
def prioritize(state: PibtState, distances: Distances, query: Query, usual: Array) -> None:
    """Fill `state.order`, where the agents are otherwise in their `usual` order.

    The first pocket rule: leavers go first, the deepest first. That needs room in the core; with
    none, every agent clears its way instead. Stuck agents keep the order of the query.
    """
    crowded = query.crowded and state.dead_ends >= DeadEnds.POCKETS
    for number in range(len(usual)):
        agent = state.agents[number]
        depth = query.pockets[agent.cell].depth
        agent.clears = agent.stuck or crowded
        agent.leaving = (
            depth > 0
            and not crowded
            and keeps_pocket_rules(state, distances.graph, agent.cell)
            and is_leaving(query.pockets, distances, table_row(distances, agent.goal), agent.cell)
        )
        if agent.stuck or agent.leaving:
            heap.push(state.sorter, 0 if agent.stuck else MAX_CELLS - depth, number)
    count = heap.size(state.sorter)
    for turn in range(count):
        state.order[turn] = heap.pop(state.sorter)
    for number in usual:
        if not (state.agents[number].stuck or state.agents[number].leaving):
            state.order[count] = number
            count += 1


@routine
def reorder(state: PibtState, order: Array, spare: Array) -> bool:
    """Agents on their goals go to the back, so the longest away lead. Returns whether all are."""
    away = arrived = 0
    for number in order:
        if state.agents[number].cell == state.agents[number].goal:
            spare[arrived] = number
            arrived += 1
        else:
            order[away] = number
            away += 1
    for position in range(arrived):
        order[away + position] = spare[position]
    return away == 0
