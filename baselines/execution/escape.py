"""A way out for a fleet that is stuck: the few joint moves that get some robot nearer than ever."""

import numpy as np

from baselines.execution.plans import Plans
from baselines.search.configurations import search_configurations
from baselines.search.crowd import Crowd
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import Job, View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE

_STUCK_STEPS = 15  # with no robot getting any nearer
_CUT_OFF_STEPS = 8  # with no robot moving at all
_FIRST_RETRY_STEPS = 4  # soon, since the robot in the way may only have been silent
_LEAST_BUDGET = 2_000_000
_RETRIES, _SHORT_STEPS = 32, 4


class Escapes:
    """A windowed planner, or PIBT, can hold the whole fleet in place. A complete one cannot."""

    def __init__(self, crowd: Crowd, allowed: bool) -> None:
        self._crowd, self._allowed = crowd, allowed
        self._retry_step = self._failures = 0
        self._version: int | None = None  # of the map that the escape under way was planned on

    def plan(self, view: View, plans: Plans, query: Query, distances: Distances) -> Array | None:
        """Timed paths out, if the fleet is stuck and there are any."""
        self._version = None
        if not _is_stuck(view, plans):
            self._failures = 0
            return None
        if not self._allowed or view.step < self._retry_step:
            return None
        bests = plans.tracks["best"][query.robots]
        jobs = np.where(view.jobs == Job.IDLE.value, NOWHERE, view.goal)
        on_job = query.goals[:, 0] == jobs[query.robots]
        if (bests * on_job).any():
            bests *= on_job
        paths = _search(self._crowd, query, distances, bests)
        if paths is None and distances.roads.is_bay.any():
            paths = _search(_with_sidings(self._crowd), query, distances, bests)
        if paths is None:
            self._retry_step = view.step + (_FIRST_RETRY_STEPS << min(self._failures, 20))
            self._failures += 1
        else:
            self._version = distances.roads.version[0]
        return paths

    def under_way(self, view: View, plans: Plans, distances: Distances) -> bool:
        """An escape runs until it gets some robot nearer than ever, unless it is cut off.

        On a bad radio the map changes every few steps, as robots are declared dead and heard again.
        """
        if self._version is None or not _is_stuck(view, plans):
            return False
        tally, tracks = plans.tally[0], plans.tracks
        same_map = distances.roads.version[0] == self._version
        open_way = same_map or view.step - tally["moved_step"] < _CUT_OFF_STEPS
        return bool(open_way and not tally["jammed"] and (tracks["done"] < tracks["last"]).any())


def _is_stuck(view: View, plans: Plans) -> bool:
    return bool(view.step - plans.tally["progress_step"][0] >= _STUCK_STEPS)


def _with_sidings(crowd: Crowd) -> Crowd:
    """In an aisle with no way round, robots can pass only if one steps into a bay."""
    agents = crowd.agents.copy()
    agents["sidings"] = True
    return crowd._replace(agents=agents)


def _search(crowd: Crowd, query: Query, distances: Distances, bests: Array) -> Array | None:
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
