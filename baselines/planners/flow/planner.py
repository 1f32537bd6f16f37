"""`flow` as a policy."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from baselines.execution.executor import executed
from baselines.execution.options import ExecutionOptions
from baselines.execution.planner import Setup
from baselines.planners.flow.guidance_graph import WAIT_COST, learn_lanes
from baselines.planners.flow.local_guidance import new_local_guidance
from baselines.planners.flow.soft_search import new_soft_search
from baselines.planners.flow.step import Pace, read_wishes, update_guidance
from baselines.planners.stepwise import Stepwise
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.sensing.own_tables import OwnTables
from warehouse_env.support.jit import Array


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


class Flow(Stepwise):
    """The recommended planner: a guidance graph, a soft-constraint search, and PIBT."""

    Options = FlowOptions
    wait_cost = WAIT_COST

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        effort = _EFFORTS[self.options.effort]
        self._local = new_local_guidance(view.layout.size, len(view.agents), effort.window)
        self._search = new_soft_search(effort.window, effort.most_expansions)
        service = view.service_steps if view.task == "orders" else 0
        self._pace = Pace(effort.sweeps, effort.refresh_steps, service)

    def new_tables(self, view: View) -> OwnTables:
        costs = learn_lanes(view, seed=0)
        return OwnTables(view.layout, view.table_budget, costs, self.setup.endpoint_rule)

    def preferences(self, query: Query, cells: Array, view: View, ahead: int) -> Array:
        wishes = np.zeros((len(cells), 5), np.float32)
        # Steps beyond the next call are planned only to be released early: no time passes in them.
        beyond = max(ahead + 1 - self.setup.period, 0)
        if not beyond:
            search = self._local, self._search, self._pace
            order = self.shield.state.order
            update_guidance(*search, self.tables.distances, query, order, cells, ahead, wishes)
        else:
            read_wishes(self._local, query.robots, cells, beyond, wishes)
        return wishes

    def counters(self) -> dict[str, int]:
        return super().counters() | {
            "expansions": int(self._search.expansions[0]),
            "tables": int(self.tables.distances.built[0]),
        }


flow = executed(Flow)
