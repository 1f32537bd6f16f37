"""The hand-written part of `rail_learned`: when a train asks the network, and what it may answer.

Nothing here looks further than the next cell. Avoiding deadlock is left to the network.
"""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network
from flatland_bridge.engine.view import (
    RailAction,
    RailView,
    State,
    Timetable,
    steps_held,
    steps_to_cover,
)
from flatland_bridge.observations import BRANCH_FEATURES, OWN_FEATURES, named, observe
from flatland_bridge.observations.forecast import shortest_turn
from warehouse_env.support.jit import Array, kernel

WAIT = 3  # the answer after left, forward and right
PATIENCE = 4  # steps between the questions of a train that is not moving
INPUTS = (*OWN_FEATURES, *BRANCH_FEATURES)


class Questions(NamedTuple):
    trains: Array  # (asking,) their numbers
    inputs: Array  # (asking, 3, len(INPUTS)) a train's own features beside each branch's
    allowed: Array  # (asking, 4) answers; at least one of each row
    actions: Array  # (trains,) what each does unless it is sent down a branch

    def answered(self, answers: Array) -> Array:
        """The action of every train."""
        actions, going = self.actions.copy(), answers != WAIT
        actions[self.trains[going]] = RailAction.LEFT + answers[going]
        return actions


def questions(view: RailView) -> Questions:
    actions, asking = _ask(view.network, view.timetable, view.trains, view.served, view.step)
    rows, masks = observe(view, asking)
    own, branches = named(rows)
    allowed = np.empty((len(asking), 4), bool)
    # A train is launched only if it could arrive, never to dodge the price of cancelling it.
    hopeless = (own["off_map"] > 0) & (own["time_left"] < 0)
    allowed[:, :WAIT] = (branches["open"] > branches["blocked"]) & ~hopeless[:, None]
    can_wait = (masks[:, RailAction.STOP] > 0) | (own["moving"] == 0)
    allowed[:, WAIT] = can_wait | ~allowed[:, :WAIT].any(axis=1)

    inputs, split = np.empty((len(asking), 3, len(INPUTS)), np.float32), len(OWN_FEATURES)
    inputs[..., :split] = rows[:, None, :split]
    inputs[..., split:] = rows[:, split:].reshape(len(asking), 3, len(BRANCH_FEATURES))
    return Questions(asking, inputs, allowed, actions)


@kernel
def _ask(
    network: Network, timetable: Timetable, trains: Array, served: Array, step: int
) -> tuple[Array, Array]:
    actions, asking = (
        np.full(len(trains), RailAction.NOTHING.value),
        np.zeros(len(trains), np.bool_),
    )
    taken = np.zeros(network.resources, np.bool_)
    for train in trains:
        if train.node != NO_NODE:
            taken[network.nodes[train.node].resource] = True

    for number, train in enumerate(trains):
        service = timetable.services[number]
        if train.state == State.DONE or steps_held(service, train, step):
            continue
        if train.state != State.MOVING:
            # Out of phase with each other, two that wait for the same track seldom take it at once.
            asking[number] = (step + number) % PATIENCE == 0
            continue
        turn = shortest_turn(network, timetable, service, train.node)
        actions[number] = RailAction.LEFT.value + turn
        if steps_to_cover(service, 1, train.progress) > 1:
            continue
        ahead = network.moves[train.node, turn]
        asks = network.nodes[train.node].exits != 1 or network.nodes[ahead].junction
        asks |= taken[network.nodes[ahead].resource]
        for stop in range(service.first_stop, service.end_stop):
            place = timetable.stops[stop].place
            asks |= not served[stop] and timetable.distances[place, train.node] == 0
        if asks:
            asking[number], actions[number] = True, RailAction.STOP.value
    return actions, np.flatnonzero(asking)
