"""One step of PIBT: priority inheritance with backtracking (Okumura et al., 2022, Algorithm 1).

Agents choose in order of priority. Each takes its best candidate cell that is free of conflicts. An
agent in its way inherits its priority, and must choose at once. If that agent has nowhere to go, it
stays, and the first backtracks to its next candidate.

The caller sorts the candidates, so the same step serves distances, guidance and networks.
"""

from baselines.search.pibt.clearing import close_way, open_way, release_kept_cells, step_aside
from baselines.search.pibt.pockets import strays
from baselines.search.pibt.state import OBSTACLE, DeadEnds, PibtState, claim, keeps_pocket_rules
from baselines.search.pibt.swap import prepare_swap, pull_partner
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, routine, signed


@routine
def pibt_step(state: PibtState, distances: Distances, pockets: Array, count: int) -> bool:
    """Give every agent a next cell. Fails only if some were given theirs beforehand."""
    valid = True
    for number in state.order[:count]:
        if state.agents[number].next != NOWHERE:
            continue
        # Those that must get out of its way choose just before it.
        ahead = open_way(state, distances, pockets, number) if state.agents[number].clears else 0
        for place in range(ahead + 1):
            first = (
                signed(state.occupied_now[state.scratch[place].way]) if place < ahead else number
            )
            if first != NOBODY and state.agents[first].next == NOWHERE:
                valid &= _pibt(state, distances, pockets, first, number)
        if state.way[0].length:
            close_way(state)
    release_kept_cells(state)
    return valid


@inlined
def _pibt(state: PibtState, distances: Distances, pockets: Array, first: int, top: int) -> bool:
    """The paper's recursive procedure, on a stack of frames. Returns its `valid` or `invalid`.

    All choose with the priority of the agent `top`.
    """
    clearing = state.way[0].length > 0
    depth, heir = -1, first
    while heir != NOBODY or depth >= 0:
        if heir != NOBODY:
            depth += 1
            frame = state.frames[depth]
            frame.agent, frame.tried, frame.partner = heir, 0, NOBODY
            state.agents[heir].made_way |= state.agents[top].stuck
            if clearing and (depth or heir != top):
                step_aside(state, distances.graph, heir, top)
            elif state.dead_ends == DeadEnds.CORRIDORS and not clearing:
                prepare_swap(state, distances, frame)
            heir = NOBODY
        frame = state.frames[depth]
        agent = state.agents[frame.agent]
        if _claim_next_candidate(state, distances, pockets, frame, top, clearing):
            occupant = state.occupied_now[agent.next]
            if occupant == NOBODY or state.agents[occupant].next != NOWHERE:
                # Valid, and so are all the agents that pushed this one.
                for level in range(depth, -1, -1):
                    pull_partner(state, distances.graph, state.frames[level])
                return True
            heir = occupant  # priority inheritance
        else:
            # Invalid: it stays. Backtracking: the agent that pushed it tries another candidate.
            agent.next = agent.cell
            if state.occupied_next[agent.cell] != OBSTACLE:
                state.occupied_next[agent.cell] = frame.agent
            depth -= 1
    return False


@inlined
def _claim_next_candidate(
    state: PibtState, distances: Distances, pockets: Array, frame: Record, top: int, clearing: bool
) -> bool:
    while frame.tried < 5 and state.candidates[frame.agent, frame.tried] != NOWHERE:
        cell = state.candidates[frame.agent, frame.tried]
        frame.tried += 1
        barred = not clearing and _too_deep(state, distances, pockets, frame, top, cell)
        if not barred and claim(state, frame.agent, cell):
            return True
    return False


@inlined
def _too_deep(
    state: PibtState, distances: Distances, pockets: Array, frame: Record, top: int, cell: int
) -> bool:
    """The second pocket rule: none goes deeper where its goal is not, or when a leaver pushes it.

    An agent that is not pushed may take its first choice anywhere: that is its policy's affair.
    """
    agent = state.agents[frame.agent]
    if pockets[cell].depth <= pockets[agent.cell].depth:
        return False
    if not keeps_pocket_rules(state, distances.graph, cell) or (
        frame.agent == top and frame.tried == 1
    ):
        return False
    row = table_row(distances, agent.goal)
    return state.agents[top].leaving or strays(pockets, distances, row, agent.cell, cell)
