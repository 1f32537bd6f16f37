"""A way out for a fleet that is stuck: the few joint moves that get some robot nearer than ever."""

import numpy as np

from baselines.search.configurations import search_configurations
from baselines.search.pibt_step import Crowd
from baselines.search.query import NO_WINDOW, Query
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances

_LEAST_BUDGET = 2_000_000
_RETRIES, _SHORT_STEPS = 32, 4


def find_escape(crowd: Crowd, query: Query, distances: Distances, bests: Array) -> Array | None:
    """Timed paths on which an agent beats its `bests` entry, or all agents reach their goals.

    LaCAM's first answer can wander for a hundred steps, which is a freeze by another name. So it is
    asked again with other priorities, each time within what that answer took.
    """
    query = query._replace(window=NO_WINDOW, budget=max(query.budget, _LEAST_BUDGET))
    best, used = search_configurations(crowd, query, distances, bests)
    if best is None or best.shape[1] == 1:
        return None
    rng, agents = np.random.default_rng(query.key), len(query.starts)
    for _ in range(_RETRIES):
        if best.shape[1] <= _SHORT_STEPS:
            break
        waited = rng.permutation(agents).astype(query.waited.dtype)
        budget = min(used, query.budget // _RETRIES)
        retry = query._replace(waited=waited, budget=budget, key=int(rng.integers(1 << 62)))
        paths, _ = search_configurations(crowd, retry, distances, bests)
        if paths is not None and paths.shape[1] < best.shape[1]:
            best = paths
    return best
