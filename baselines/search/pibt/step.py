"""One step of PIBT: priority inheritance with backtracking (Okumura et al., 2022, Algorithm 1).

Agents choose in order of priority. Each takes its best candidate cell that is free of conflicts. An
agent in its way inherits its priority, and must choose at once. If that agent has nowhere to go, it
stays, and the first backtracks to its next candidate.

The caller sorts the candidates, so the same step serves distances, guidance and networks.
"""

from baselines.search.pibt.state import OBSTACLE, PibtState, claim
from baselines.search.pibt.swap import prepare_swap, pull_partner
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, routine


@routine
def pibt_step(state: PibtState, distances: Distances, order: Array) -> bool:
    """Give every agent a next cell. Fails only if some were given theirs beforehand."""
    valid = True
    for number in order:
        if state.agents[number].next == NOWHERE:
            valid &= _pibt(state, distances, number)
    return valid


@inlined
def _pibt(state: PibtState, distances: Distances, first: int) -> bool:
    """The paper's recursive procedure, on a stack of frames. Returns its `valid` or `invalid`."""
    depth, heir = -1, first
    while heir != NOBODY or depth >= 0:
        if heir != NOBODY:
            depth += 1
            state.frames[depth].agent = heir
            state.frames[depth].tried = 0
            prepare_swap(state, distances, state.frames[depth])
            heir = NOBODY
        frame = state.frames[depth]
        agent = state.agents[frame.agent]
        if _claim_next_candidate(state, frame):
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
def _claim_next_candidate(state: PibtState, frame: Record) -> bool:
    while frame.tried < 5 and state.candidates[frame.agent, frame.tried] != NOWHERE:
        frame.tried += 1
        if claim(state, frame.agent, state.candidates[frame.agent, frame.tried - 1]):
            return True
    return False
