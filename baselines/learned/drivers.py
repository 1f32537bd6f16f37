"""`learned`, and what it shares with `learned_local`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from baselines.execution.executor import executed
from baselines.execution.options import ExecutionOptions
from baselines.execution.planner import Setup
from baselines.learned import surroundings
from baselines.learned.model import SHIPPED, SUFFIX, Model
from baselines.learned.surroundings import ACTIONS, Frames, new_frames, write_surroundings
from baselines.learned.traffic import TRAFFIC_SIZE, new_traffic, note_jams, write_traffic
from baselines.planners.flow.guidance_graph import WAIT_COST, learn_lanes
from baselines.planners.stepwise import Stepwise
from baselines.search.query import Query
from warehouse_env import Observer, View
from warehouse_env.layout.distances import Distances
from warehouse_env.sensing.own_tables import OwnTables
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import Options

BUILDER: dict[str, Any] = {
    "observation": "flat",
    "view_radius": surroundings.RADIUS,
    "move_costs": "lanes",
}
# (robots, size) inputs and (robots, 5) allowed moves -> a score for each move, all in their frames
type Chooser = Callable[[Array, Array], Array]


class NetworkOptions(Options):
    weights: Path | None = Field(
        None, description="A file from `fleetgym train`; by default the shipped one"
    )


class LearnedOptions(NetworkOptions, ExecutionOptions):
    temperature: float = Field(0, ge=0, le=100, description="Above 0, moves are drawn at random")


class NetworkDriver:
    """What the two agents share: a network that scores each robot's moves from its inputs."""

    name: ClassVar[str]
    observation: ClassVar[Mapping[str, Any]]
    options: Any
    random: np.random.Generator
    frames: Frames
    older_observations: ClassVar[tuple[Mapping[str, Any], ...]] = ()  # each a start of the inputs

    def load_model(self, choose: Chooser | None) -> None:
        """Training puts its own `choose` in place of saved weights."""
        if choose is None:
            path = self.options.weights or SHIPPED / f"{self.name}{SUFFIX}"
            self.model = Model.load(path, self.name, self.observation, *self.older_observations)
        self._choose = choose

    def scores(self, inputs: Array, allowed: Array, step: int) -> Array:
        """(robots, 5) By true action; minus infinity where not `allowed`."""
        if self._choose:
            turned = self._choose(inputs, allowed)
        else:
            turned = self.model(inputs[:, : self.model.observation["size"]])
            if np.isnan(turned).any():
                raise ValueError(f"At step {step}, {self.name} gave NaN: check its weights.")
            if self.options.temperature:
                turned += self.options.temperature * self.random.gumbel(size=turned.shape)
        scores, robots = np.empty(turned.shape, np.float32), np.arange(len(turned))[:, None]
        scores[robots, self.true_actions()] = np.where(allowed, turned, -np.inf)
        return scores

    def true_actions(self) -> Array:
        """(robots, 5) The action behind each output of the network, this step."""
        return ACTIONS[self.frames.of_robot]


class Learned(NetworkDriver, Stepwise):
    """A network that learned to imitate `flow`. It drives through the shield."""

    name = "learned"
    observation = BUILDER | {"inputs": "traffic-1", "size": surroundings.SIZE + TRAFFIC_SIZE}
    Options = LearnedOptions
    wait_cost = WAIT_COST

    def __init__(self, choose: Chooser | None = None, /, **options: Any) -> None:
        super().__init__(**options)
        self.load_model(choose)

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self.random = setup.random
        self._traffic = new_traffic(view.layout.size, len(view.agents), view.service_steps)

    def new_tables(self, view: View) -> OwnTables:
        self.observer = Observer(view, learn_lanes(view, seed=0), "flat", surroundings.RADIUS)
        self.frames = new_frames(len(view.agents), view.layout)
        self.observer.tables.graph.is_bay[:] &= self.setup.endpoint_rule
        return self.observer.own

    def plan(self, query: Query, distances: Distances, view: View) -> Array:
        note_jams(self._traffic, distances, self._placed(query, query.starts, view), query.robots)
        return super().plan(query, distances, view)

    def preferences(self, query: Query, cells: Array, view: View, ahead: int) -> Array:
        robots, guidance = self._placed(query, cells, view), self.observer.tables
        inputs = np.zeros((len(robots), self.observation["size"]), np.float32)
        write_surroundings(self.frames, guidance, robots, self.observer.rows(view, robots), inputs)
        order = self.shield.state.order
        write_traffic(self._traffic, self.frames, guidance, query, order, robots, inputs)
        return self.scores(inputs, self.frames.allowed, view.step)[query.robots]

    def _placed(self, query: Query, cells: Array, view: View) -> Array:
        """The view's robots, on the cells being planned from, and bound for their targets."""
        robots = view.robots.copy()
        robots["cell"][query.robots], robots["goal"][query.robots] = cells, query.goals[:, 0]
        return robots


learned = executed(Learned)
