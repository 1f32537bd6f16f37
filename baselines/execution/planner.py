"""What the executor needs of a planner."""

from collections import Counter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from baselines.execution.options import DEFAULT_PERIOD, DEFAULT_WINDOW, ExecutionOptions
from baselines.search.pibt.state import DeadEnds
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.sensing.own_tables import OwnTables
from warehouse_env.support.jit import Array


class Setup(NamedTuple):
    """The options, as the executor has settled them for one episode."""

    window: int  # or NO_WINDOW
    period: int
    budget: int
    dead_ends: DeadEnds
    endpoint_rule: bool
    fallback: bool
    random: np.random.Generator


class Planner:
    """Answers queries with timed paths. An `Executor` makes a policy of it."""

    Options: ClassVar[type[ExecutionOptions]] = ExecutionOptions
    coordinated: ClassVar[bool] = True  # its paths avoid one another
    avoids_moving_robots: ClassVar[bool] = False  # so it can plan a few robots around the rest
    shares_goals: ClassVar[bool] = False  # it copes with two robots bound for one cell
    clears_ways: ClassVar[bool] = False  # it moves by PIBT, which sees to stuck robots
    falls_back_on_one_shot: ClassVar[bool] = True
    searches_past_window: ClassVar[bool] = False
    looks_past_goal: ClassVar[bool] = True  # to the further goals that the view reveals

    def __init__(self, /, **options: Any) -> None:
        self.options: Any = self.Options(**options)
        self._plain_tables: dict[object, OwnTables] = {}  # of the last episode

    def default_window(self, view: View) -> int | None:
        return None if view.task == "one_shot" else DEFAULT_WINDOW

    def default_period(self, view: View, window: int) -> int:
        return min(DEFAULT_PERIOD, window)

    def reset(self, view: View, setup: Setup) -> None:
        self.setup = setup
        self.counts = Counter(expansions=0)
        self.tables = self.new_tables(view)

    def new_tables(self, view: View) -> OwnTables:
        """The costs to go that it plans by, and by which its robots' progress is judged."""
        layout, budget, rule = view.layout, view.table_budget, self.setup.endpoint_rule
        if (key := (layout.plan, budget, rule)) not in self._plain_tables:
            self._plain_tables = {key: OwnTables(layout, budget, endpoint_rule=rule)}
        return self._plain_tables[key]

    def plan(self, query: Query, distances: Distances, view: View) -> Array | None:
        """(agents, steps) int32 cells from each start on, or None if no plan was found."""
        raise NotImplementedError

    def counters(self) -> dict[str, int]:
        return {name: int(count) for name, count in self.counts.items()}
