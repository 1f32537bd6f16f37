"""Recovery: what is done when the fleet is stuck, and when a search keeps failing."""

import numpy as np

from baselines.execution.adg import Adg
from baselines.execution.options import DEFAULT_PERIOD
from baselines.execution.progress import Progress
from baselines.search.lacam import lacam_search
from baselines.search.pibt.state import PibtState
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import Job, View
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array, routine

_WINDOW_PATIENCE = 7  # failures in a row, after which a windowed search is tried less often
_WINDOW_DOUBLINGS = 5
_HELD_UP_STEPS = 4  # with no robot getting any nearer
_STUCK_STEPS = 15  # with no robot getting any nearer
_CUT_OFF_STEPS = 8  # with no robot moving at all
_FIRST_RETRY_STEPS = 4  # soon, since the robot in the way may only have been silent
_LEAST_BUDGET = 2_000_000
_RETRIES, _SHORT_STEPS = 32, 4


@routine
def rank_idle_robots_last(progress: Progress, robots: Array, step: int) -> None:
    """PIBT ranks by time away, so robots on a long way home could drive a loaded one far back."""
    if step - progress.last[0].progress >= _HELD_UP_STEPS:
        for robot, known in enumerate(robots):
            if known.job == Job.IDLE:
                progress.away_since[robot] = step


class BackOff:
    """A search that failed would soon fail again, at the full budget."""

    def __init__(self, step: int, windowed: bool) -> None:
        self.retry_step, self._windowed = step, windowed
        self._failures = 0

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, step: int) -> None:
        doublings = min(self._failures, 20)
        if self._windowed:  # a window moves on, and often past the trouble
            doublings = min(self._failures - _WINDOW_PATIENCE, _WINDOW_DOUBLINGS)
        if doublings >= 0:
            self.retry_step = step + (DEFAULT_PERIOD << doublings)
        self._failures += 1


class Escapes:
    """A windowed planner, or PIBT, can hold the whole fleet in place. A complete one cannot."""

    def __init__(self, state: PibtState, allowed: bool) -> None:
        self._state, self._allowed = state, allowed
        self._retry_step = self._failures = 0
        self._version: int | None = None  # of the map that the escape under way was planned on

    def plan(
        self, view: View, progress: Progress, query: Query, distances: Distances
    ) -> Array | None:
        """Timed paths out, if the fleet is stuck and there are any."""
        self._version = None
        if not _is_stuck(view, progress):
            self._failures = 0
            return None
        if not self._allowed or view.step < self._retry_step:
            return None
        bests = progress.trips["best"][query.robots]
        jobs = np.where(view.jobs == Job.IDLE.value, NOWHERE, view.goal)
        on_job = query.goals[:, 0] == jobs[query.robots]
        if (bests * on_job).any():
            bests *= on_job
        paths = _search(self._state, query, distances, bests)
        if paths is None and distances.graph.is_bay.any():
            paths = _search(_with_sidings(self._state), query, distances, bests)
        if paths is None:
            self._retry_step = view.step + (_FIRST_RETRY_STEPS << min(self._failures, 20))
            self._failures += 1
        else:
            self._version = distances.graph.version[0]
        return paths

    def under_way(self, view: View, progress: Progress, adg: Adg, distances: Distances) -> bool:
        """An escape runs until it gets some robot nearer than ever, unless it is cut off.

        On a bad radio the map changes every few steps, as robots are declared dead and heard again.
        """
        if self._version is None or not _is_stuck(view, progress):
            return False
        same_map = distances.graph.version[0] == self._version
        open_way = same_map or view.step - progress.last["move"][0] < _CUT_OFF_STEPS
        return bool(open_way and (adg.cursors["done"] < adg.cursors["last"]).any())


def _is_stuck(view: View, progress: Progress) -> bool:
    return bool(view.step - progress.last["progress"][0] >= _STUCK_STEPS)


def _with_sidings(state: PibtState) -> PibtState:
    """In an aisle with no way round, robots can pass only if one steps into a bay."""
    agents = state.agents.copy()
    agents["sidings"] = True
    return state._replace(agents=agents)


def _search(state: PibtState, query: Query, distances: Distances, bests: Array) -> Array | None:
    """Timed paths on which an agent beats its `bests` entry, or all agents reach their goals.

    LaCAM's first answer can wander for a hundred steps, which is a freeze by another name. So it is
    asked again with other priorities, each time within what that answer took.
    """
    query = query._replace(window=NO_WINDOW, budget=max(query.budget, _LEAST_BUDGET))
    best, used = lacam_search(state, query, distances, bests)
    if best is None or best.shape[1] == 1:
        return None
    rng, agents = np.random.default_rng(query.key), len(query.starts)
    for _ in range(_RETRIES):
        if best.shape[1] <= _SHORT_STEPS:
            break
        waited = rng.permutation(agents).astype(query.waited.dtype)
        budget = min(used, query.budget // _RETRIES)
        retry = query._replace(waited=waited, budget=budget, key=int(rng.integers(1 << 62)))
        paths, _ = lacam_search(state, retry, distances, bests)
        if paths is not None and paths.shape[1] < best.shape[1]:
            best = paths
    return best
