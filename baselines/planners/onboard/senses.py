"""Reading a robot's own `flat` observation, and the policy that gives every robot just that."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from baselines.policy.protocol import check_warehouse
from baselines.search.pibt.pockets import Pockets
from warehouse_env import Observer, View, observation_layout
from warehouse_env.layout.grid import NOWHERE, OFFSETS
from warehouse_env.sensing.own_tables import OwnTables
from warehouse_env.support.jit import Array, inlined, kernel, records, unsigned

RADIUS = 5
SIDE = 2 * RADIUS + 1
MIDDLE = RADIUS * SIDE + RADIUS  # the robot's own place in a plane
SHIFTS = np.array(OFFSETS) @ (SIDE, 1)  # in a plane, for each action
AT = {name: part.start for name, part in observation_layout("flat", RADIUS, 1).items()}
_ROBOTS_AT, _ROW_AT, _GOAL_AT = AT["robots"], AT["row"], AT["goal_row"]
_DOWN_AT, _MASK_AT = AT["down"], AT["can_up"]
SELF = records(cell=np.int32, goal=np.int32)


class OnboardPolicy:
    """Under central control, it gives each robot the observation that the view implies."""

    name: ClassVar[str]
    controls = ("central", "onboard")
    interface: Mapping[str, Any] = {
        "control": "onboard",
        "observation": "flat",
        "view_radius": RADIUS,
    }

    def lanes(self, view: View) -> Array:
        """(cells, 5) The move costs that all robots share."""
        raise NotImplementedError

    def decide(self, rows: Array, own: Array, step: int) -> tuple[Array, Array | None]:
        """From each robot's observation and SELF: its move, and any messages."""
        raise NotImplementedError

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        onboard = view.control == "onboard"
        if onboard and (view.observation, view.view_radius) != ("flat", RADIUS):
            raise ValueError(
                f"On board, {self.name} needs observation='flat', view_radius={RADIUS}."
            )
        self.random = np.random.default_rng(seed)
        self.tables = OwnTables(view.layout, view.table_budget, self.lanes(view))
        self.pockets = Pockets()
        self._observer = None if onboard else Observer(view, None, "flat", RADIUS)
        self._made_for = view.layout.plan, view.agents, view.control

    def act(self, observations: Mapping[str, Any], view: View) -> dict[str, Any]:
        if getattr(self, "_made_for", None) != (view.layout.plan, view.agents, view.control):
            raise ValueError("Call policy.reset(env.view()) after each env.reset().")
        if self._observer:
            rows = self._observer(view)
            self.tables.follow(view.access)
        elif len(observations) == len(view.agents):
            rows = np.array([observations[agent] for agent in view.agents], np.float32)
        else:
            raise ValueError(f"On board, {self.name} needs every robot's observation.")
        self.pockets.follow(self.tables.distances.graph)
        self.own = np.empty(len(rows), SELF)
        _locate(rows, self.tables.distances.graph.neighbours, view.layout.width, self.own)
        moves, messages = self.decide(rows, self.own, view.step)
        actions: Any = moves.tolist()
        if messages is not None:
            actions = [{"move": a, "message": m} for a, m in zip(actions, messages, strict=True)]
        return dict(zip(view.agents, actions, strict=True))


@inlined
def sees_robot(row: Array, place: int) -> bool:
    return row[unsigned(_ROBOTS_AT + place)] > 0


@inlined
def may_move(row: Array, action: int) -> bool:
    return action == 0 or row[_MASK_AT + action - 1] > 0


@kernel
def _locate(rows: Array, neighbours: Array, width: int, own: Array) -> None:
    """A robot that is off the floor, or whose observation makes no sense, is NOWHERE."""
    for number, row in enumerate(rows):
        down, right = row[_ROW_AT], row[_ROW_AT + 1]
        cell = _cell_at(neighbours, width, down, right)
        goal = _cell_at(neighbours, width, down + row[_GOAL_AT], right + row[_GOAL_AT + 1])
        gone = row[_DOWN_AT] > 0 and not sees_robot(row, MIDDLE)
        own[number].cell = NOWHERE if gone or goal == NOWHERE else cell
        own[number].goal = goal


@inlined
def _cell_at(neighbours: Array, width: int, down: float, right: float) -> int:
    """From shares of the map's height and width."""
    height = len(neighbours) // width
    row, column = down * height + 0.5, right * width + 0.5
    if not (0 <= row < height and 0 <= column < width):
        return NOWHERE
    return neighbours[int(row) * width + int(column), 0]
