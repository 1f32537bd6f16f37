"""The flat observation and the action masks. Both derive from the view alone."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import (
    RailAction,
    RailView,
    State,
    Timetable,
    steps_held,
    steps_to_cover,
)
from flatland_bridge.observations.bypass import NO_WAY, RUN, Scratch, due_at, new_scratch, way_round
from flatland_bridge.observations.forecast import (
    NONE,
    SIGHT,
    Forecast,
    exposes,
    foresee,
    gap,
    is_oncoming,
    new_forecast,
    onward,
    resource_of,
    shortest_turn,
)
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

LONG = 256  # the steps, or cells, at which a far quantity saturates
_SHORT = 64  # the same for a repair or a detour
_HALF_NEAR = 8

OWN_FEATURES = {
    "off_map": "1 before it has entered",
    "moving": "1 while it rolls",
    "standing": "1 while it is stopped or broken on the map",
    "done": "1 once it has arrived; all else is then 0",
    "held": "steps until a repair or its departure time lets it move, over 64",
    "waited": "steps since it came to this cell, over 256",
    "speed": "top speed, in cells a step",
    "at_exit": "1 if a move now takes it into the next cell, or onto the map",
    "at_junction": "1 if another track joins or crosses this cell",
    "distance": "cells to the target, over 256",
    "slack": "steps to spare if it runs non-stop from now, over 256; negative when late",
    "time_left": "steps to spare before the episode ends, over 256",
    "brake_price": "what its own brake costs, over 256",
    "at_stop": "1 on a platform of a stop that it has not served",
    "stop_slack": "steps to spare at the nearest unserved stop, over 256",
    "stop_early": "steps by which it would be there before it may leave, over 256",
    "follower": "nearness in steps of the first train due in this cell, if not oncoming",
    "in_the_way": "nearness in steps of the first oncoming train due in this cell",
}
BRANCH_FEATURES = {
    "open": "1 if this action leads somewhere from which the target can be reached",
    "detour": "cells longer than the best branch, over 64",
    "to_stop": "cells to the nearest unserved stop, over 256; 1 if there is none",
    "switch": "nearness of the next choice of route",
    "merge": "nearness of the first cell after another track has joined",
    # Trains, where they are now.
    "occupied": "1 if a train holds the next cell",
    "blocked": "1 if that train stands, is oncoming, or will not have left in time",
    "opposing": "nearness of the first oncoming train",
    "opposing_count": "oncoming trains, over 4",
    "opposing_switches": "choices of route before the first of them, over 4",
    "head_on": "1 if there is no such choice, and no refuge before it",
    "passable": "1 if some route down this branch avoids all oncoming trains",
    "sidings": "refuges that it can reach without passing one, over 8; 1 if passable",
    "stopped": "nearness of the first standing train",
    "stopped_steps": "steps until that train is repaired, over 64",
    "leader": "nearness of the first train that is not oncoming",
    "leader_count": "such trains before the first oncoming one, over 8",
    "leader_speed": "the top speed of that train",
    # Trains, where they are forecast to be.
    "meeting": "nearness of the first conflict with an oncoming train",
    "meeting_switches": "this train's choices of route before it, over 4",
    "meeting_refuges": "refuges before it, over 8",
    "meeting_their_switches": "the other train's choices of route before it, over 4",
    "meeting_outranked": "1 if the other train has the lower number",
    "meeting_stands": "1 if the other train is not moving",
    "exposed": "1 if an oncoming train still needs the next cell",
    "catching": "nearness of the first other conflict in which this train comes second",
    "chased": "nearness of the first other conflict in which it comes first",
    "gap_opposing": "nearness in steps of the least gap to an oncoming train, on any cell",
    "gap_ahead": "the same, to another train that is there before this one",
    "gap_behind": "the same, to another train that is there after it",
    "clear": "1 if some route down this branch, run non-stop, has no conflict",
    "clear_detour": "cells by which that route is longer than the best branch, over 64",
    "refuges": "refuges that it can reach without conflict by any route, over 8; 1 if clear",
}
FEATURES = (
    *OWN_FEATURES,
    *(f"{turn}_{name}" for turn in ("left", "forward", "right") for name in BRANCH_FEATURES),
)

_OWN = records(**dict.fromkeys(OWN_FEATURES, np.float32))
_BRANCH = records(**dict.fromkeys(BRANCH_FEATURES, np.float32))


class _Scene(NamedTuple):
    network: Network
    timetable: Timetable
    trains: Array
    served: Array
    step: int
    max_steps: int
    brake: float
    forecast: Forecast
    scratch: Scratch


class _Place(NamedTuple):
    """A cell of the branch that is being followed."""

    cells: int  # past the next one
    enter: int  # steps from now
    leave: int
    switches: int  # passed on the way to it
    refuges: int


def observe(view: RailView, numbers: Array | None = None) -> tuple[Array, Array]:
    """Fresh arrays: (trains, len(FEATURES)) float32 in [-1, 1], and (trains, 5) int8 masks.

    They are for all trains, or those with the given `numbers`. Each branch is followed along the
    shortest route for `SIGHT` cells. A train off the map has one branch, which starts at its
    origin. Nearness is 8 / (8 + cells or steps), and 0 if there is nothing in sight. A refuge is
    a cell of plain track that no oncoming train still needs.
    """
    everyone, network = np.arange(len(view.trains)), view.network
    numbers = everyone if numbers is None else everyone[numbers]
    rows = np.zeros((len(numbers), len(FEATURES)), np.float32)
    masks = np.zeros((len(numbers), len(RailAction)), np.int8)
    _observe(
        network,
        view.timetable,
        view.trains,
        view.served,
        view.step,
        view.max_steps,
        view.penalties.own_brake,
        new_forecast(network, len(everyone)),
        new_scratch(network),
        numbers,
        *named(rows),
        masks,
    )
    return rows.clip(-1, 1, out=rows), masks


def named(rows: Array) -> tuple[Array, Array]:
    """Observations as records that share their memory: (trains,) own and (trains, 3) branches."""
    own, branches = rows[:, : len(OWN_FEATURES)], rows[:, len(OWN_FEATURES) :]
    return own.view(_OWN)[:, 0], branches.view(_BRANCH)


@kernel
def _observe(
    network: Network,
    timetable: Timetable,
    trains: Array,
    served: Array,
    step: int,
    max_steps: int,
    brake: float,
    forecast: Forecast,
    scratch: Scratch,
    numbers: Array,
    own: Array,
    branches: Array,
    masks: Array,
) -> None:
    scene = _Scene(network, timetable, trains, served, step, max_steps, brake, forecast, scratch)
    run = np.zeros(1, RUN)[0]
    foresee(network, timetable, trains, forecast)
    for row, number in enumerate(numbers):
        masks[row, RailAction.NOTHING.value] = 1
        if trains[number].state == State.DONE:
            own[row].done = 1
        else:
            run.train = number
            _describe(scene, run, own[row], branches[row], masks[row])


@routine
def _describe(scene: _Scene, run: Record, mine: Record, branches: Array, mask: Array) -> None:
    network, timetable = scene.network, scene.timetable
    train, service = scene.trains[run.train], timetable.services[run.train]
    distances, on_map = timetable.distances[service.target], train.node != NO_NODE
    node = train.node if on_map else service.origin
    held = steps_held(service, train, scene.step)
    run.came, run.progress = resource_of(network, train.node), train.progress
    run.delay = held + (not on_map)
    mine.held = held / _SHORT
    _describe_own(scene, run, node, mine)

    mask[RailAction.STOP.value] = on_map and held == 0 and not network.nodes[node].must_turn
    for turn in range(3):
        ahead, branch = network.moves[node, turn], branches[turn]
        if ahead == NO_NODE:
            continue
        mask[RailAction.LEFT.value + turn] = held == 0
        run.first = ahead if on_map else node
        chosen = on_map or turn == shortest_turn(network, timetable, service, node)
        if chosen and distances[run.first] < UNREACHABLE:
            branch.open = 1
            branch.detour = (distances[run.first] + on_map - distances[node]) / _SHORT
            branch.to_stop = _nearest_stop(scene, service, run.first)[0] / LONG
            _look_along(scene, run, branch)
            _look_round(scene, run, branch)


@inlined
def _describe_own(scene: _Scene, run: Record, node: int, mine: Record) -> None:
    network, timetable, forecast = scene.network, scene.timetable, scene.forecast
    train, service = scene.trains[run.train], timetable.services[run.train]
    on_map, start = train.node != NO_NODE, scene.step + run.delay
    distance = timetable.distances[service.target, node]
    arrival = start + steps_to_cover(service, distance, train.progress)
    mine.off_map = not on_map
    mine.moving = train.state == State.MOVING
    mine.standing = on_map and train.state != State.MOVING
    mine.waited = on_map * (scene.step - train.entered) / LONG
    mine.speed = service.speed / service.cell_length
    mine.at_exit = not on_map or steps_to_cover(service, 1, train.progress) == 1
    mine.at_junction = network.nodes[node].junction
    mine.distance = distance / LONG
    mine.slack = (service.latest_arrival - arrival) / LONG
    mine.time_left = (scene.max_steps - arrival) / LONG
    mine.brake_price = scene.brake * mine.speed / LONG

    cells, stop = _nearest_stop(scene, service, node)
    if stop != NONE:
        there = start + steps_to_cover(service, cells, train.progress)
        mine.at_stop = cells == 0
        mine.stop_slack = (timetable.stops[stop].latest_arrival - there) / LONG
        mine.stop_early = max(0, timetable.stops[stop].earliest_departure - there) / LONG

    ahead = resource_of(network, onward(network, timetable, service, node))
    index = forecast.first[network.nodes[node].resource]
    while index != NONE:
        passage = forecast.passages[index]
        index = passage.other
        if passage.train == run.train:
            continue
        if is_oncoming(passage, NONE, ahead):
            mine.in_the_way = max(mine.in_the_way, _nearness(passage.enter))
        else:
            mine.follower = max(mine.follower, _nearness(passage.enter))


@inlined
def _look_along(scene: _Scene, run: Record, branch: Record) -> None:
    network, forecast, service = scene.network, scene.forecast, scene.timetable.services[run.train]
    node, came, enter = run.first, run.came, due_at(service, run, 0)
    switches = refuges = 0
    for cells in range(SIGHT):
        here, leave = network.nodes[node], due_at(service, run, cells + 1)
        node = onward(network, scene.timetable, service, node)
        place = _Place(cells, enter, leave, switches, refuges)
        index, exposed = forecast.first[here.resource], False
        while index != NONE:
            passage = forecast.passages[index]
            index = passage.other
            if passage.train == run.train:
                continue
            oncoming = is_oncoming(passage, came, resource_of(network, node))
            exposed |= exposes(passage, enter, oncoming)
            if passage.enter == 0:
                _note_train(scene, place, passage, oncoming, branch)
            _note_passage(scene, place, passage, oncoming, passage.train < run.train, branch)

        if cells == 0:
            branch.exposed = exposed
        if here.entries > 1:
            branch.merge = max(branch.merge, _nearness(cells))
        if node == NO_NODE:
            return
        if here.exits > 1:
            branch.switch, switches = max(branch.switch, _nearness(cells)), switches + 1
        refuges += not (exposed or here.junction or branch.meeting > 0)  # none past a meeting
        came, enter = here.resource, leave


@inlined
def _note_train(
    scene: _Scene, place: _Place, passage: Record, oncoming: bool, branch: Record
) -> None:
    other, near = scene.trains[passage.train], _nearness(place.cells)
    stands = other.state != State.MOVING
    if place.cells == 0:
        branch.occupied, branch.blocked = 1, stands or oncoming or passage.leave > place.enter
    if oncoming and branch.opposing == 0:
        branch.opposing, branch.opposing_switches = near, place.switches / 4
        branch.head_on = place.switches + place.refuges == 0
    branch.opposing_count += oncoming / 4
    branch.leader_count += (branch.opposing == 0) / 8
    if not oncoming and branch.leader == 0:
        leader = scene.timetable.services[passage.train]
        branch.leader, branch.leader_speed = near, leader.speed / leader.cell_length
    if stands and branch.stopped == 0:
        branch.stopped, branch.stopped_steps = near, other.broken_steps / _SHORT


@inlined
def _note_passage(
    scene: _Scene, place: _Place, passage: Record, oncoming: bool, outranked: bool, branch: Record
) -> None:
    spare = gap(passage, place.enter, place.leave, oncoming)
    close, conflict = _nearness(max(spare, 0)), _nearness(place.cells) if spare < 0 else 0.0
    if oncoming:
        branch.gap_opposing = max(branch.gap_opposing, close)
        if conflict and branch.meeting == 0:
            branch.meeting, branch.meeting_outranked = conflict, outranked
            branch.meeting_switches, branch.meeting_refuges = place.switches / 4, place.refuges / 8
            branch.meeting_their_switches = passage.switches / 4
            branch.meeting_stands = scene.trains[passage.train].state != State.MOVING
    elif passage.enter < place.enter + outranked:  # of two that come at once, the lower is first
        branch.gap_ahead = max(branch.gap_ahead, close)
        branch.catching = max(branch.catching, conflict)
    else:
        branch.gap_behind = max(branch.gap_behind, close)
        branch.chased = max(branch.chased, conflict)


@inlined
def _look_round(scene: _Scene, run: Record, branch: Record) -> None:
    """Search for other routes, where the shortest has something in the way."""
    network, timetable, forecast = scene.network, scene.timetable, scene.forecast
    detour = refuges = 0
    if branch.meeting or branch.catching or branch.chased:
        detour, refuges = way_round(network, timetable, forecast, scene.scratch, run, True)
    if detour == NO_WAY:
        branch.refuges = refuges / 8
    else:
        branch.clear, branch.clear_detour, branch.refuges = 1, branch.detour + detour / _SHORT, 1
    branch.passable = branch.sidings = 1
    if branch.opposing:
        detour, refuges = way_round(network, timetable, forecast, scene.scratch, run, False)
        if detour == NO_WAY:
            branch.passable, branch.sidings = 0, refuges / 8


@inlined
def _nearness(apart: int) -> float:
    return _HALF_NEAR / (_HALF_NEAR + apart)


@inlined
def _nearest_stop(scene: _Scene, service: Record, node: int) -> tuple[int, int]:
    """Cells to the nearest unserved stop, and which that is; NONE if none can be reached."""
    timetable, least, nearest = scene.timetable, UNREACHABLE, NONE
    for stop in range(service.first_stop, service.end_stop):
        cells = timetable.distances[timetable.stops[stop].place, node]
        if not scene.served[stop] and cells < least:
            least, nearest = cells, stop
    return least, nearest
