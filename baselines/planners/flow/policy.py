"""`flow` as a policy."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from baselines.execution.executor import Executor
from baselines.execution.options import ExecutionOptions
from baselines.planners.flow.forecast import new_forecast
from baselines.planners.flow.lanes import learn_lanes, needs_wide_costs
from baselines.planners.flow.priorities import dead_ends
from baselines.planners.flow.step import Pace, foresee, move
from baselines.planners.flow.weave import new_weaver
from baselines.search import heap
from baselines.search.pibt_step import DeadEnds, new_crowd
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import View
from warehouse_env.compiled import Array
from warehouse_env.layout.distances import Distances, new_distances, tables_in_use

_LEAST_TABLE_BYTES = 256 << 20
_LONGEST_ROLLOUT = 20


class _Effort(NamedTuple):
    window: int
    sweeps: int
    refresh_steps: int
    most_expansions: int  # in one robot's search


_EFFORTS = (
    _Effort(window=0, sweeps=0, refresh_steps=0, most_expansions=1),
    _Effort(window=8, sweeps=1, refresh_steps=5, most_expansions=60),
    _Effort(window=14, sweeps=2, refresh_steps=2, most_expansions=200),
    _Effort(window=30, sweeps=3, refresh_steps=1, most_expansions=600),
)


class FlowOptions(ExecutionOptions):
    effort: int = Field(
        2,
        ge=0,
        lt=len(_EFFORTS),
        description="CPU for throughput: 0 is lanes and PIBT alone; 1 to 3 search 8, 14 and 30"
        " steps ahead",
    )
    station_turns: bool = Field(False, description="Off, the first robot to arrive is served")


class Flow(Executor):
    """The recommended planner: lanes learned from the expected traffic, a soft search, and PIBT."""

    Options = FlowOptions
    shares_goals = True
    looks_past_goal = False

    def default_window(self, view: View) -> int:
        return view.route_length

    def default_period(self, view: View) -> int:
        return 1

    def prepare(self, view: View) -> None:
        cells, robots, effort = view.layout.size, len(view.agents), _EFFORTS[self.options.effort]
        wide = needs_wide_costs(view)
        tables = tables_in_use(view.goal_weights, robots) + robots * (view.task != "goals")
        memory = max(_LEAST_TABLE_BYTES, 3 * tables * cells * (4 if wide else 2) // 2)
        #: Cost-to-go tables under the lanes, which are `lanes.costs`.
        self.lanes = new_distances(self.own_roads(), memory, wide, learn_lanes(view, self.random))
        self._forecast = new_forecast(cells, robots, effort.window)
        self._weaver = new_weaver(effort.window, effort.most_expansions)
        self._crowd = new_crowd(cells, robots, DeadEnds.OFF)
        self._pace = Pace(
            sweeps=effort.sweeps,
            refresh_steps=effort.refresh_steps,
            service_steps=view.service_steps,
            one_shot=view.task == "one_shot",
            dead_ends=self.dead_ends.value,
            ends=dead_ends(view.layout.neighbours),
            order=np.empty(robots, np.int64),
            sorter=heap.new_heap(robots),
        )

    def plan(self, query: Query, distances: Distances) -> Array:
        """As many steps as can be released, or as must last until the next call."""
        steps = max(self.moves_ahead(self.view), self.period)
        if query.window == NO_WINDOW:
            steps = max(steps, _LONGEST_ROLLOUT)
        cells = np.empty((steps + 1, len(query.starts)), np.int32)
        cells[0] = query.starts
        forecast, pace, robots = self._forecast, self._pace, self.view.robots
        for step in range(steps):
            foresee(forecast, self._weaver, pace, self.lanes, query, robots, cells[step])
            move(forecast, pace, self._crowd, self.lanes, query, cells[step], cells[step + 1])
        return cells.T

    def counters(self) -> dict[str, int]:
        counters = super().counters()
        return counters and counters | {
            "expansions": int(self._weaver.expansions[0]),
            "tables": int(self.lanes.built[0]),
        }
