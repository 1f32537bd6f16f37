"""All that a dispatcher may know: rails, timetables, prices and train states. Never the future."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network
from warehouse_env.support.jit import Array, Record, inlined, records


class RailAction(IntEnum):
    NOTHING = 0  # a moving train rolls on, a standing one stays
    LEFT = 1
    FORWARD = 2
    RIGHT = 3
    STOP = 4


class State(IntEnum):
    WAITING = 0
    READY = 1
    BROKEN_OFF_MAP = 2
    MOVING = 3
    STOPPED = 4
    BROKEN = 5
    DONE = 6


SERVICE = records(
    origin=np.int32,  # a node
    target=np.int32,  # a row of `Timetable.distances`
    earliest_departure=np.int32,
    latest_arrival=np.int32,
    speed=np.int64,  # the top speed is exactly speed / cell_length
    cell_length=np.int64,
    first_stop=np.int32,  # its intermediate stops are stops[first_stop:end_stop], in order
    end_stop=np.int32,
)
STOP = records(
    place=np.int32,  # a row of `Timetable.distances`
    latest_arrival=np.int32,
    earliest_departure=np.int32,
)
TRAIN = records(
    state=np.int32,  # a State
    node=np.int32,  # NO_NODE off the map
    progress=np.int64,  # distance covered in its cell, out of the service's cell_length
    broken_steps=np.int32,  # further steps that it cannot move
    entered=np.int32,  # the step at which it came to this node, or arrived
)


class Timetable(NamedTuple):
    services: Array  # (trains,) SERVICE
    stops: Array  # (stops,) STOP
    distances: Array  # (places, nodes): moves to each target or stop; 0 on its platforms


class Penalties(NamedTuple):
    """The reward's weights, as positive prices."""

    forced_stop: float  # times the train's speed
    own_brake: float  # times the train's speed
    skipped_stop: float
    late_at_stop: float  # a step; a step late at the target costs 1
    early_from_stop: float  # a step
    cancellation: float  # times the shortest running time


def penalties_of(rules: str) -> Penalties:
    """The weights of the ECML 2026 reward, in that release of Flatland."""
    return Penalties(250.0, 250.0 if rules == "4.2.6" else 0.0, 50.0, 0.5, 0.5, 5.0)


class Hazard(NamedTuple):
    """The odds of one kind of malfunction, as an operator would know them from experience."""

    probability: float  # per train and step
    shortest: int  # steps; all lengths between are equally likely
    longest: int
    only_at_stops: bool  # strikes only a train that stands at one of its own stops


class RailView(NamedTuple):
    """A read-only snapshot. Only `step`, `trains` and `served` change within an episode."""

    step: int  # steps done so far
    max_steps: int
    agents: tuple[str, ...]  # the name of every train, by number
    network: Network
    timetable: Timetable
    penalties: Penalties
    hazards: tuple[Hazard, ...]
    trains: Array  # (trains,) TRAIN
    served: Array  # (stops,) whether the train has stood at that stop


@inlined
def is_move(action: int) -> bool:
    return RailAction.LEFT.value <= action <= RailAction.RIGHT.value


@inlined
def turn_of(action: int) -> int:
    """Its column of `Network.steered`."""
    return action - RailAction.LEFT.value if is_move(action) else 1


@inlined
def rolls(train: Record, action: int) -> bool:
    if train.node == NO_NODE or train.broken_steps:
        return False
    return is_move(action) or (action == RailAction.NOTHING.value and train.state == State.MOVING)


@inlined
def shortest_turn(network: Network, timetable: Timetable, service: Record, node: int) -> int:
    """Of left, forward and right (0 to 2), the first that leads nearest to the target."""
    best, least = 1, np.iinfo(np.int32).max
    for turn in range(3):
        ahead = network.moves[node, turn]
        if ahead != NO_NODE and timetable.distances[service.target, ahead] < least:
            best, least = turn, timetable.distances[service.target, ahead]
    return best


@inlined
def steps_to_cover(service: Record, cells: int, progress: int) -> int:
    """Moving steps until a train that is `progress` into a cell has left `cells` cells."""
    left = cells * service.cell_length - progress
    # Most speeds are 1 / n, and dividing is slow.
    return left if service.speed == 1 else (left + service.speed - 1) // service.speed


@inlined
def earliest_entry(service: Record, train: Record, step: int) -> int:
    """The first step that can put a train on the map."""
    repaired = step + train.broken_steps + 1
    if train.state != State.WAITING and repaired >= service.earliest_departure:
        return repaired
    return max(service.earliest_departure, repaired) + 1  # it spends a step becoming ready


@inlined
def steps_held(service: Record, train: Record, step: int) -> int:
    """Further steps for which a repair, or its departure time, keeps a train from moving."""
    if train.node != NO_NODE:
        return train.broken_steps
    return earliest_entry(service, train, step) - step - 1


def deadlocked(view: RailView) -> Array:
    """The numbers of the standing trains whose every way on is held by another such train."""
    resource, at = view.network.nodes["resource"], view.trains["node"]
    stuck = np.flatnonzero(np.isin(view.trains["state"], (State.STOPPED, State.BROKEN)))
    while True:
        ahead = view.network.moves[at[stuck]]
        barred = ((ahead == NO_NODE) | np.isin(resource[ahead], resource[at[stuck]])).all(axis=1)
        if barred.all():
            return stuck
        stuck = stuck[barred]


def facing(view: RailView) -> dict[int, int]:
    """Each train that has another's cell as its only way on, and the other its; and that other."""
    nodes, at = view.network.nodes, view.trains["node"]
    cornered = np.flatnonzero((at != NO_NODE) & (nodes["exits"][at] == 1))
    trains, ways_on = cornered.tolist(), view.network.moves[at[cornered]].max(axis=1)
    holder = dict(zip(nodes["resource"][at[cornered]].tolist(), trains, strict=True))
    ahead = dict(zip(trains, map(holder.get, nodes["resource"][ways_on].tolist()), strict=True))
    return {a: b for a, b in ahead.items() if b is not None and b != a and ahead[b] == a}


def head_on_pairs(view: RailView) -> list[tuple[int, tuple[int, int]]]:
    """Trains that face each other for good, with the step at which they met; the earliest first."""
    entered = view.trains["entered"].tolist()
    return sorted((max(entered[a], entered[b]), (a, b)) for a, b in facing(view).items() if a < b)
