"""One planning call."""

from typing import NamedTuple

from warehouse_env.support.jit import Array

NO_WINDOW = 1 << 29
RESTS = 1 << 30  # the steps that a robot which rests will stand on its goal


class Query(NamedTuple):
    """Agents come in priority order: oldest order first, idle robots last."""

    robots: Array  # (agents,) the robot that each agent is
    starts: Array  # (agents,) distinct cells
    goals: Array  # (agents, n) cells to visit in turn, then -1. The last is a place to rest
    waited: Array  # (agents,) steps since it was last on its goal, or was given it
    rests: Array  # (agents,) whether it will stay on its goal, and not get another there
    stuck: Array  # (agents,) whether it has gone too long without progress
    delays: Array  # (agents,) steps until its released moves are likely to bring it to its start
    fixed: Array  # (others, steps) timed paths to keep clear of; each stays on its last cell
    trails: Array  # (agents, lookahead - 1) its cell at each step from now until then, or -1
    pockets: Array  # (cells,) POCKET
    crowded: bool  # the agents outnumber the cells of the core, so all must clear their ways
    window: int  # steps that must be free of conflicts, or NO_WINDOW
    lookahead: int  # moves that can be released before the next report
    budget: int  # low-level expansions
    key: int  # for `chance.scramble`, where ties are shuffled
