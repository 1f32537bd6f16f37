"""`learned_local`: one network on board each robot."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from baselines.learned import surroundings
from baselines.learned.drivers import BUILDER, Chooser, NetworkDriver, NetworkOptions
from baselines.learned.intents import MESSAGE_SIZE, announce, listen, new_talk
from baselines.learned.local import LOCAL_SIZE, new_memory, price_by_lanes, write_local
from baselines.learned.neighbours import NEIGHBOURS_SIZE, Advice, write_neighbours
from baselines.learned.surroundings import new_frames, write_surroundings
from baselines.planners.flow.guidance_graph import learn_lanes
from baselines.planners.onboard.right_of_way import NO_WAY, OPPOSING, choose_moves, new_recollection
from baselines.planners.onboard.senses import OnboardPolicy
from warehouse_env import View
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array

_LOAD = 2
_PATIENCE = 30  # steps without progress, after which it does as `right_of_way` does
_ONLY = np.eye(5, dtype=bool)
_FIRST_SIZE = surroundings.SIZE + LOCAL_SIZE


class LocalOptions(NetworkOptions):
    temperature: float = Field(
        0.5, ge=0, le=100, description="With 0, two robots can block each other for good"
    )
    messages: bool = Field(True, description="Tell the neighbours which move it will want next")


class LearnedLocal(NetworkDriver, OnboardPolicy):
    """A network on board each robot, on its own observation and its neighbours' messages."""

    name = "learned_local"
    observation = BUILDER | {"inputs": "local-2", "size": _FIRST_SIZE + NEIGHBOURS_SIZE}
    older_observations = (BUILDER | {"inputs": "local-1", "size": _FIRST_SIZE},)
    Options = LocalOptions

    def __init__(self, choose: Chooser | None = None, /, **options: Any) -> None:
        self.options = self.Options(**options)
        self.load_model(choose)
        talks: Mapping[str, Any] = {"message_size": MESSAGE_SIZE} if self.options.messages else {}
        self.interface = {**OnboardPolicy.interface, **talks}

    def lanes(self, view: View) -> Array:
        return learn_lanes(view, 0, OPPOSING, _LOAD)

    def reset(self, view: View, seed: int | None = None) -> None:
        super().reset(view, seed)
        robots, layout = len(view.agents), view.layout
        self.frames, self._memory = new_frames(robots, layout), new_memory(robots)
        self._recollection = new_recollection(robots, self.random)
        self._talks = self.options.messages and view.message_size == MESSAGE_SIZE
        self._talk, self._stops_cost = new_talk(robots, layout.width), view.safety_stop_steps > 0
        costs = self.tables.distances.costs[:, 1:][layout.neighbours[:, 1:] != NOWHERE]
        self._per_cost = 1 / costs.mean()

    def decide(self, rows: Array, own: Array, step: int) -> tuple[Array, Array | None]:
        lanes, options, talk = self.tables.distances, self._recollection.options, self._talk
        advised = np.zeros(len(own), np.int64)
        choose_moves(self._recollection, lanes, self.pockets.cells, rows, own, step, advised)
        if self._talks:
            listen(talk, lanes, options, self._recollection.sightings, own, rows, step)
        else:
            talk.safe[:] = options["safe"]
        inputs = np.zeros((len(own), self.observation["size"]), np.float32)
        price_by_lanes(lanes, self._per_cost, talk.width, own, rows)
        write_surroundings(self.frames, lanes, own, rows, inputs)
        write_local(self._memory, self.frames, lanes, own, rows, inputs)
        advice = Advice(advised, options, self._stops_cost, self._talks)
        write_neighbours(advice, talk, self.frames, own, inputs)
        # On its goal it has nothing to learn from, and in a gridlock no one move is rewarded.
        by_rule = (own["cell"] == own["goal"]) | (self._recollection.trips["stalled"] > _PATIENCE)
        moves = self.scores(inputs, self._allowed(own, advised, by_rule), step).argmax(axis=1)
        self._memory.last["tried"] = moves
        if not self._talks:
            return moves, None
        announce(talk, lanes, self._recollection.surcharges, own, rows, moves)
        talk.sent[by_rule] = 0
        return moves, talk.sent.copy()

    def _allowed(self, own: Array, advised: Array, by_rule: Array) -> Array:
        """(robots, 5) In each robot's frame. Where stops have a price, only safe moves."""
        allowed = self._recollection.options["cost"] != NO_WAY
        if self._stops_cost:
            allowed &= self._talk.safe
        allowed[by_rule] &= _ONLY[advised[by_rule]]
        allowed[own["cell"] == NOWHERE] = False
        allowed[:, 0] |= ~allowed.any(axis=1)
        return np.take_along_axis(allowed, self.true_actions(), axis=1)
