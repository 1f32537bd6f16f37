"""The shipped warehouse agents."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from baselines.execution.executor import executed
from baselines.execution.planner import Setup
from baselines.learned import surroundings
from baselines.learned.local import LOCAL_SIZE, new_memory, write_local
from baselines.learned.model import SHIPPED, SUFFIX, Model
from baselines.learned.surroundings import ACTIONS, new_frames, write_surroundings
from baselines.learned.traffic import TRAFFIC_SIZE, new_traffic, note_jams, write_traffic
from baselines.planners.flow.guidance_graph import WAIT_COST, learn_lanes
from baselines.planners.stepwise import Stepwise, StepwiseOptions
from baselines.policy.protocol import as_actions, check_warehouse
from baselines.search.query import Query
from warehouse_env import Observer, View
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.sensing.own_tables import OwnTables
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import Options

_BUILDER = {"observation": "flat", "view_radius": surroundings.RADIUS, "move_costs": "lanes"}
_ONE_WAY = 20  # the price of opposing traffic, where no shield parts robots that meet head-on
_GIVING_WAY = 0.1  # the chance, each step, that a robot on its goal heeds one beside it
# (robots, size) inputs and (robots, 5) allowed moves -> a score for each move, all in their frames
type Chooser = Callable[[Array, Array], Array]


class NetworkOptions(Options):
    weights: Path | None = Field(
        None, description="A file from `fleetgym train`; by default the shipped one"
    )


class LearnedOptions(NetworkOptions, StepwiseOptions):
    temperature: float = Field(0, ge=0, le=100, description="Above 0, moves are drawn at random")


class LocalOptions(NetworkOptions):
    temperature: float = Field(
        0.7, ge=0, le=100, description="With 0, two robots can block each other for good"
    )


class NetworkDriver:
    """What the two agents share: a network that scores each robot's moves from its inputs."""

    name: ClassVar[str]
    observation: ClassVar[Mapping[str, Any]]
    options: Any
    random: np.random.Generator

    def load(self, choose: Chooser | None) -> None:
        """Training puts its own `choose` in place of saved weights."""
        if choose is None:
            path = self.options.weights or SHIPPED / f"{self.name}{SUFFIX}"
            self.model = Model.load(path, self.name, self.observation)
        self._choose = choose

    def look(self, view: View, lanes: Array) -> None:
        self.observer = Observer(view, lanes, "flat", surroundings.RADIUS)
        self.frames = new_frames(len(view.agents), view.layout.width)

    def own_inputs(self, robots: Array, rows: Array) -> Array:
        inputs = np.zeros((len(robots), self.observation["size"]), np.float32)
        write_surroundings(self.frames, self.observer.tables, robots, rows, inputs)
        return inputs

    def scores(self, inputs: Array, allowed: Array, step: int) -> Array:
        """(robots, 5) By true action; minus infinity where not `allowed`."""
        if self._choose:
            turned = self._choose(inputs, allowed)
        else:
            turned = self.model(inputs)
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
    observation = _BUILDER | {"inputs": "traffic-1", "size": surroundings.SIZE + TRAFFIC_SIZE}
    Options = LearnedOptions
    wait_cost = WAIT_COST

    def __init__(self, choose: Chooser | None = None, /, **options: Any) -> None:
        super().__init__(**options)
        self.load(choose)

    def reset(self, view: View, setup: Setup) -> None:
        super().reset(view, setup)
        self.random = setup.random
        self._traffic = new_traffic(view.layout.size, len(view.agents), view.service_steps)

    def new_tables(self, view: View) -> OwnTables:
        self.look(view, learn_lanes(view, seed=0))
        self.observer.tables.graph.is_bay[:] &= self.setup.endpoint_rule
        return self.observer.own

    def plan(self, query: Query, distances: Distances, view: View) -> Array:
        note_jams(self._traffic, distances, self._placed(query, query.starts, view), query.robots)
        return super().plan(query, distances, view)

    def preferences(self, query: Query, cells: Array, view: View) -> Array:
        robots, guidance = self._placed(query, cells, view), self.observer.tables
        inputs = self.own_inputs(robots, self.observer.rows(view, robots))
        order = self.shield.state.order
        write_traffic(self._traffic, self.frames, guidance, query, order, robots, inputs)
        return self.scores(inputs, self.frames.allowed, view.step)[query.robots]

    def _placed(self, query: Query, cells: Array, view: View) -> Array:
        """The view's robots, on the cells being planned from, and bound for their targets."""
        robots = view.robots.copy()
        robots["cell"][query.robots], robots["goal"][query.robots] = cells, query.goals[:, 0]
        return robots


learned = executed(Learned)


class LearnedLocal(NetworkDriver):
    """A network on each robot's own observation, with lanes fixed before the run, and no shield."""

    name = "learned_local"
    observation = _BUILDER | {
        "inputs": "local-1",
        "size": surroundings.SIZE + LOCAL_SIZE,
    }
    Options = LocalOptions

    def __init__(self, choose: Chooser | None = None, /, **options: Any) -> None:
        self.options = self.Options(**options)
        self.load(choose)

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        self.random = np.random.default_rng(seed)
        self.look(view, learn_lanes(view, seed=0, opposing=_ONE_WAY))
        self._memory = new_memory(view.cells)

    def act(self, observations: Mapping[str, Any], view: View) -> dict[str, Any]:
        return as_actions(view, self.moves(view)[:, None])

    def moves(self, view: View) -> Array:
        if not hasattr(self, "observer"):
            raise ValueError("Call policy.reset(env.view()) after each env.reset().")
        robots = view.robots.copy()
        rows = self.observer.rows(view, robots)
        inputs = self.own_inputs(robots, rows)
        write_local(self._memory, self.frames, self.observer.tables, robots, rows, inputs)
        unmasked = np.take_along_axis(view.action_masks, self.true_actions(), axis=1) > 0
        moves = self.scores(inputs, self.frames.allowed & unmasked, view.step).argmax(axis=1)
        if view.task == "one_shot" and not self._choose:
            moves[self._resting(view)] = 0
        self._memory.last["tried"] = moves
        return moves

    def _resting(self, view: View) -> Array:
        """Stepping off a goal and back cost the network nothing, so it never learned to stay.

        A robot beside this one may want to pass, or be resting too: it cannot tell.
        """
        beside = view.layout.neighbours[view.cells, 1:]
        has_company = np.isin(beside, view.cells[view.cells != NOWHERE]).any(axis=1)
        gives_way = has_company & (self.random.random(len(beside)) < _GIVING_WAY)
        return (view.cells == view.goal) & ~gives_way
