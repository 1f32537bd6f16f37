"""Clearing the way for a stuck agent, where the pocket rules are not enough: on a tree, on a nearly
full floor, or behind a robot that rests.

Its *way* is the run of bridges that its path is about to cross. No robot can pass it there, so
it moves on only if the floor ahead has a vacant cell for each cell of the way. Else it waits, and
those on the way come out towards it, into any side branch, or by pushing it back:

    A b c d .  way: four cells; ahead: three robots and one vacant cell
      .        b comes out into the branch, and so on, until there is room

Making room is the *clear* operation of Push and Swap (Luna and Bekris, 2011).
"""

from baselines.search.pibt.candidates import NO_MOVE, set_candidates
from baselines.search.pibt.pockets import is_leaving
from baselines.search.pibt.state import KEPT, OBSTACLE, PibtState
from warehouse_env.layout.distances import Distances, is_on_cheapest_way, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.layout.motion import MotionGraph
from warehouse_env.support.jit import Array, Record, inlined, outlined, routine, signed


@outlined
def open_way(state: PibtState, distances: Distances, pockets: Array, number: int) -> int:
    """Returns how many cells of the way must be emptied before this agent chooses."""
    agent, way, graph = state.agents[number], state.way[0], distances.graph
    _trace(state, distances, pockets, agent)
    if not way.length:
        return 0
    first, rest = signed(state.scratch[0].way), way.length - 1
    beyond = _vacancies(state, graph, agent, 1, rest + 1) if rest else 1
    way.spare_room = beyond > rest
    way.emptying = beyond < rest or _vacancies(state, graph, agent, 0, way.length) < way.length
    state.candidates[number].fill(NOWHERE)
    state.candidates[number, 0] = agent.cell if way.emptying else first
    return way.length * way.emptying


@outlined
def close_way(state: PibtState) -> None:
    """Agents that choose later must keep off a way that is being emptied."""
    way = state.way[0]
    for entry in state.scratch[: way.length]:
        state.scratch[entry.way].place = 0
        if way.emptying and state.occupied_next[entry.way] == NOBODY:
            state.occupied_next[entry.way] = KEPT
            state.scratch[way.kept].kept = entry.way
            way.kept += 1
    way.length = 0


@inlined
def release_kept_cells(state: PibtState) -> None:
    for entry in state.scratch[: state.way[0].kept]:
        if state.occupied_next[entry.kept] == KEPT:
            state.occupied_next[entry.kept] = NOBODY
    state.way[0].kept = 0


@outlined
def step_aside(state: PibtState, graph: MotionGraph, number: int, stuck: int) -> None:
    """Rank the moves of an agent that a stuck one pushes, or calls out of its way."""
    set_candidates(
        state,
        graph,
        number,
        _rank(state, graph, number, stuck, 0),
        _rank(state, graph, number, stuck, 1),
        _rank(state, graph, number, stuck, 2),
        _rank(state, graph, number, stuck, 3),
        _rank(state, graph, number, stuck, 4),
    )


@routine
def _rank(state: PibtState, graph: MotionGraph, number: int, stuck: int, action: int) -> int:
    """Off the way, into a bay if need be; else along it. Among equals, as it would have chosen."""
    agent, way = state.agents[number], state.way[0]
    cell = graph.moves[agent.cell, action]
    if cell == NOWHERE:
        return NO_MOVE
    liking = 0
    while liking < 5 and state.candidates[number, liking] != cell:
        liking += 1
    here, there = state.scratch[agent.cell].place, state.scratch[cell].place
    if there > here and (way.emptying or not here):
        return NO_MOVE
    if there > here and liking == 0 and way.spare_room:
        return 0  # it is going the same way
    aside = not there and action != 0 and cell != state.agents[stuck].cell
    grade = 3 if action == 0 else 2 if not aside else graph.is_bay[cell] and cell != agent.goal
    return 1 + 8 * grade + liking


@routine
def _trace(state: PibtState, distances: Distances, pockets: Array, agent: Record) -> None:
    """List the way, as far as any cell that is out of use. With no bridge in it, there is none."""
    way, row = state.way[0], table_row(distances, agent.goal)
    last, bridges = signed(agent.cell), 0
    while last != agent.goal:
        cell = _next_cell(distances, row, last, agent.goal)
        if cell == NOWHERE or state.occupied_next[cell] in (OBSTACLE, KEPT):
            break
        is_bridge = pockets[cell].depth != pockets[last].depth
        # A room between two bridges may be too small to pass in, so the way runs through it.
        on_the_way_in = 0 < pockets[cell].depth < pockets[agent.goal].depth and not is_leaving(
            pockets, distances, row, cell
        )
        if way.length and not (is_bridge or on_the_way_in):
            break
        state.scratch[way.length].way = last = cell
        way.length += 1
        bridges += is_bridge
    way.length *= bridges > 0
    for place in range(way.length):
        state.scratch[state.scratch[place].way].place = place + 1


@inlined
def _next_cell(distances: Distances, row: int, cell: int, goal: int) -> int:
    for action in range(1, 5):
        if is_on_cheapest_way(distances, row, cell, action, goal):
            return signed(distances.graph.moves[cell, action])
    return NOWHERE


@routine
def _vacancies(state: PibtState, graph: MotionGraph, agent: Record, place: int, enough: int) -> int:
    """Count the vacant cells that would lie ahead of an agent at a place on its way; 0 is now.

    Behind a goal where it will rest, a robot would be shut in, so no cell there counts.
    """
    scratch = state.scratch
    scratch[0].queue = scratch[place - 1].way if place else agent.cell
    scratch[1].queue = scratch[place].way
    scratch[scratch[0].queue].seen = scratch[scratch[1].queue].seen = True
    head, tail, vacant = 1, 2, 0
    while head < tail and vacant < enough:
        cell = scratch[head].queue
        head += 1
        vacant += state.occupied_now[cell] == NOBODY
        if graph.is_bay[cell] or (cell == agent.goal and agent.rests):
            continue
        for beside in graph.moves[cell]:
            usable = beside != NOWHERE and state.occupied_next[beside] != OBSTACLE
            if usable and not scratch[beside].seen:
                scratch[beside].seen = True
                scratch[tail].queue = beside
                tail += 1
    for entry in scratch[:tail]:
        scratch[entry.queue].seen = False
    return vacant
