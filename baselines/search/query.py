"""One planning call."""

from typing import NamedTuple

from warehouse_env.support.jit import Array

NO_WINDOW = 1 << 29


class Query(NamedTuple):
    """Agents come in priority order: oldest order first, idle robots last."""

    robots: Array  # (agents,) the robot that each agent is
    starts: Array  # (agents,) distinct cells
    goals: Array  # (agents, n) cells to visit in turn, then -1. The last is a place to rest
    waited: Array  # (agents,) steps since it was last on its goal, or was given it
    stalled: Array  # (agents,) steps since it got nearer than ever to its goal
    fixed: Array  # (others, steps) timed paths to keep clear of; each stays on its last cell
    window: int  # steps that must be free of conflicts, or NO_WINDOW
    lookahead: int  # moves that can be released before the next report
    budget: int  # low-level expansions
    key: int  # for `chance.scramble`, where ties are shuffled
