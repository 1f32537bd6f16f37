"""Recovery. A robot is *stuck* once it has gone too long without progress, by this table:

    no progress by                                  for
    its group: the robots that it touches, and on   GROUP_PATIENCE
    itself, while its group moves on                OWN_PATIENCE

A stuck robot chooses first in PIBT, heads straight for its goal, and has its way cleared. PIBT
then plans it and those that it moves, and a windowed planner plans the rest around them.
"""

import numpy as np

from baselines.search.pibt.rollout import roll_out
from baselines.search.pibt.state import PibtState
from baselines.search.query import Query
from warehouse_env.layout.distances import Distances
from warehouse_env.support.jit import Array

GROUP_PATIENCE, OWN_PATIENCE = 12, 200


def plan_stuck_groups(
    state: PibtState, query: Query, distances: Distances, steps: int
) -> tuple[Array, Array]:
    """PIBT's paths for all agents, and which of them must keep theirs. The others may all wait."""
    paths = roll_out(state, query, distances, steps)
    group = query.stuck | state.agents["made_way"][: len(paths)]
    swept = np.zeros(len(query.pockets), np.bool_)
    while True:
        swept[paths[group]] = True
        if (swept[query.starts] == group).all():
            return paths, group
        group = swept[query.starts]


def around(query: Query, paths: Array, group: Array) -> Query:
    """The query for the other agents."""
    own = {
        name: getattr(query, name)[~group]
        for name in ("robots", "starts", "goals", "waited", "rests", "stuck", "delays", "trails")
    }
    fixed = np.concatenate([padded(query.fixed, paths.shape[1]), paths[group]])
    return query._replace(**own, fixed=fixed)


def merged(paths: Array, group: Array, others: Array) -> Array:
    paths = padded(paths, others.shape[1])
    paths[~group] = padded(others, paths.shape[1])
    return paths


def padded(paths: Array, steps: int) -> Array:
    """At least so long: each stays on its last cell."""
    return paths[:, np.minimum(np.arange(max(steps, paths.shape[1])), paths.shape[1] - 1)]
