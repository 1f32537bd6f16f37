"""`flow` as a policy."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from baselines.execution.stepwise import Stepwise, StepwiseOptions
from baselines.planners.flow.forecast import new_forecast
from baselines.planners.flow.lanes import WAIT_COST, learn_lanes, needs_wide_costs
from baselines.planners.flow.step import Pace, foresee
from baselines.planners.flow.weave import new_weaver
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.compiled import Array
from warehouse_env.own_roads import tables_under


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


class FlowOptions(StepwiseOptions):
    effort: int = Field(
        2,
        ge=0,
        lt=len(_EFFORTS),
        description="CPU for throughput: 0 is lanes and PIBT alone; 1 to 3 search 8, 14 and 30"
        " steps ahead",
    )


class Flow(Stepwise):
    """The recommended planner: lanes learned from the expected traffic, a soft search, and PIBT."""

    Options = FlowOptions

    def prepare(self, view: View) -> None:
        costs, effort = learn_lanes(view, self.random), _EFFORTS[self.options.effort]
        #: Cost-to-go tables under the lanes, which are `lanes.costs`.
        self.lanes = tables_under(view, self.own_roads(), costs, needs_wide_costs(view))
        self.guide(view, self.lanes, WAIT_COST)
        self._forecast = new_forecast(view.layout.size, len(view.agents), effort.window)
        self._weaver = new_weaver(effort.window, effort.most_expansions)
        self._pace = Pace(effort.sweeps, effort.refresh_steps, view.service_steps)

    def preferences(self, query: Query, cells: Array) -> Array:
        wishes = np.zeros((len(cells), 5), np.float32)
        search = self._forecast, self._weaver, self._pace
        foresee(*search, self.usher, self.lanes, query, self.view.robots, cells, wishes)
        return wishes

    def counters(self) -> dict[str, int]:
        counters = super().counters()
        return counters and counters | {
            "expansions": int(self._weaver.expansions[0]),
            "tables": int(self.lanes.built[0]),
        }
