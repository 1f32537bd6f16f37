"""The flat observation and the action masks. Both derive from the view alone."""

from typing import Any, NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import (
    RailAction,
    RailView,
    State,
    Timetable,
    shortest_turn,
    steps_held,
    steps_to_cover,
)
from flatland_bridge.observations.bypass import NO_WAY, RUN, Scratch, due_at, new_scratch, way_round
from flatland_bridge.observations.decisions import find_decisions
from flatland_bridge.observations.features import BRANCH_FEATURES, FEATURES, OWN_FEATURES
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
    present_passage,
    resource_of,
)
from warehouse_env.support.jit import (
    Array,
    Record,
    choose,
    inlined,
    kernel,
    listed,
    records,
    unsigned,
)

LONG = 256  # the steps, or cells, at which a far quantity saturates
_SHORT = 64  # the same for a repair or a detour
_HALF_NEAR = 8
_NO_GAP = 1 << 40

__all__ = ["BRANCH_FEATURES", "FEATURES", "OWN_FEATURES", "RailObserver", "named", "observe"]

_OWN = records(**dict.fromkeys(OWN_FEATURES, np.float32))
_BRANCH = records(**dict.fromkeys(BRANCH_FEATURES, np.float32))
_ROW = np.dtype([("own", _OWN), ("branches", _BRANCH, 3)])
_OWN_COUNT = len(OWN_FEATURES)


class _Scene(NamedTuple):
    trains: Array
    served: Array
    network: Network
    timetable: Timetable
    max_steps: int
    brake: float
    forecast: Forecast
    scratch: Scratch
    run: Array  # (1,) RUN, of the train being described
    taken: Array  # (resources,) scratch


class _Place(NamedTuple):
    """A cell of the branch that is being followed."""

    cells: int  # past the next one
    enter: int  # a step
    leave: int
    switches: int  # passed on the way to it
    refuges: int


class RailObserver:
    """Observes the steps of one episode.

    Each branch is followed along the shortest route for `SIGHT` cells. A train off the map has one
    branch, which starts at its origin. Nearness is 8 / (8 + cells or steps), and 0 if there is
    nothing in sight. A refuge is a cell of plain track that no oncoming train still needs.
    """

    def __init__(self, view: RailView) -> None:
        self.timetable, self._view, network = view.timetable, view, view.network
        scene = _Scene(
            network=network,
            timetable=view.timetable,
            trains=view.trains,
            served=view.served,
            max_steps=view.max_steps,
            brake=view.penalties.own_brake,
            forecast=new_forecast(network, len(view.trains)),
            scratch=new_scratch(network),
            run=np.zeros(1, RUN),
            taken=np.zeros(network.resources, np.bool_),
        )
        self._lasting = listed(scene[2:])

    def __reduce__(self) -> tuple[Any, ...]:
        return RailObserver, (self._view,)

    def fill(self, now: Any, always: bool, out: Sheets, first_row: int = 0) -> None:
        """Write into zeros. `now` has the `trains`, `served` and `step` of a view.

        Unless `always`, only trains with a decision to make get what lies ahead of them.
        """
        _observe(self._lasting, now.trains, now.served, now.step, always, first_row, *out)


class Sheets(NamedTuple):
    """What is observed, with a row for each train."""

    rows: Array  # (trains, len(FEATURES)) float32 in [-1, 1]
    own: Array  # the same memory, as `named` gives it
    branches: Array
    masks: Array  # (trains, 5) int8
    required: Array  # (trains,) whether it has a decision to make


def new_sheets(trains: int) -> Sheets:
    rows = np.zeros((trains, len(FEATURES)), np.float32)
    masks = np.zeros((trains, len(RailAction)), np.int8)
    return Sheets(rows, *named(rows), masks, np.zeros(trains, np.bool_))


def observe(view: RailView, numbers: Array | None = None) -> tuple[Array, Array]:
    """Fresh observations, with every feature, and masks: of all trains, or those `numbers`."""
    sheets, chosen = new_sheets(len(view.trains)), slice(None) if numbers is None else numbers
    RailObserver(view).fill(view, True, sheets)
    return sheets.rows[chosen], sheets.masks[chosen]


def named(rows: Array) -> tuple[Array, Array]:
    """Observations as records that share their memory: (trains,) own and (trains, 3) branches."""
    both = rows.view(_ROW)[:, 0]
    return both["own"], both["branches"]


@kernel
def _observe(
    lasting: list[Any],
    trains: Array,
    served: Array,
    step: int,
    always: bool,
    first_row: int,
    rows: Array,
    own: Array,
    branches: Array,
    masks: Array,
    required: Array,
) -> None:
    scene = _Scene(trains, served, *lasting[0])
    sheets = Sheets(
        rows[first_row:],
        own[first_row:],
        branches[first_row:],
        masks[first_row:],
        required[first_row:],
    )
    _fill(scene, step, always, sheets)


@inlined
def _fill(scene: _Scene, step: int, always: bool, sheets: Sheets) -> None:
    rows, own, branches, masks, required = sheets
    network, timetable, trains, run = scene.network, scene.timetable, scene.trains, scene.run[0]
    run.now = step
    deciding = find_decisions(network, timetable, trains, scene.served, step, scene.taken, required)
    if always or deciding:
        foresee(network, timetable, trains, step, scene.forecast)
    for number, train in enumerate(trains):
        masks[number, RailAction.NOTHING.value] = 1
        if train.state == State.DONE:
            own[number].done = 1
            continue
        run.train, in_full = number, always or required[number]
        _describe(scene, run, in_full, own[number], branches[number], masks[number])
        for index in range(rows.shape[1] if in_full else _OWN_COUNT):
            rows[number, index] = min(max(rows[number, index], -1), 1)


@inlined
def _describe(
    scene: _Scene, run: Record, in_full: bool, mine: Record, branches: Array, mask: Array
) -> None:
    network, timetable = scene.network, scene.timetable
    train, service = scene.trains[run.train], timetable.services[run.train]
    distances, on_map = timetable.distances[service.target], train.node != NO_NODE
    node = train.node if on_map else service.origin
    wait = steps_held(service, train, run.now)
    run.came, run.progress = resource_of(network, train.node), train.progress
    run.start = run.now + wait + (not on_map)
    mine.held = wait / _SHORT
    _describe_own(scene, run, node, mine)
    if in_full:
        _look_behind(scene, run, node, mine)

    mask[RailAction.STOP.value] = on_map and wait == 0 and not network.nodes[node].must_turn
    for turn in range(3):
        ahead, branch = network.moves[node, turn], branches[turn]
        if ahead == NO_NODE:
            continue
        mask[RailAction.LEFT.value + turn] = wait == 0
        run.first = ahead if on_map else node
        chosen = on_map or turn == shortest_turn(network, timetable, service, node)
        if in_full and chosen and distances[run.first] < UNREACHABLE:
            branch.open = 1
            branch.detour = (distances[run.first] + on_map - distances[node]) / _SHORT
            branch.to_stop = _nearest_stop(scene, service, run.first)[0] / LONG
            _look_along(scene, run, branch)
            _look_round(scene, run, branch)


@inlined
def _describe_own(scene: _Scene, run: Record, node: int, mine: Record) -> None:
    network, timetable = scene.network, scene.timetable
    train, service = scene.trains[run.train], timetable.services[run.train]
    on_map, start = train.node != NO_NODE, run.start
    distance = timetable.distances[service.target, node]
    arrival = start + steps_to_cover(service, distance, train.progress)
    mine.off_map = not on_map
    mine.moving = train.state == State.MOVING
    mine.standing = on_map and train.state != State.MOVING
    mine.waited = on_map * (run.now - train.entered) / LONG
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


@inlined
def _look_behind(scene: _Scene, run: Record, node: int, mine: Record) -> None:
    """At the trains that are due in this one's cell."""
    network, timetable, forecast = scene.network, scene.timetable, scene.forecast
    ahead = resource_of(network, onward(network, timetable, timetable.services[run.train], node))
    index = forecast.first[network.nodes[node].resource]
    while index != NONE:
        passage = forecast.passages[index]
        index = passage.other
        if passage.train == run.train:
            continue
        if is_oncoming(passage, NONE, ahead):
            mine.in_the_way = max(mine.in_the_way, _nearness(passage.enter - run.now))
        else:
            mine.follower = max(mine.follower, _nearness(passage.enter - run.now))


@inlined
def _look_along(scene: _Scene, run: Record, branch: Record) -> None:
    network, forecast, service = scene.network, scene.forecast, scene.timetable.services[run.train]
    node, came, enter, own, now = run.first, run.came, due_at(service, run, 0), run.train, run.now
    switches = refuges = 0
    to_opposing = to_ahead = to_behind = _NO_GAP
    for cells in range(SIGHT):
        here, leave = network.nodes[unsigned(node)], due_at(service, run, cells + 1)
        node = onward(network, scene.timetable, service, node)
        place, ahead = _Place(cells, enter, leave, switches, refuges), resource_of(network, node)
        index, exposed = forecast.first[unsigned(here.resource)], False
        while index != NONE:
            passage = forecast.passages[unsigned(index)]
            index = passage.other
            if passage.train == own:
                continue
            oncoming = is_oncoming(passage, came, ahead)
            exposed |= exposes(passage, enter, oncoming)
            spare = gap(passage, enter, leave, oncoming)
            leads = passage.enter < enter + (passage.train < own)  # in a tie, the lower number
            to_opposing = min(to_opposing, choose(oncoming, spare, _NO_GAP))
            to_ahead = min(to_ahead, choose(leads & (not oncoming), spare, _NO_GAP))
            to_behind = min(to_behind, choose(leads | oncoming, _NO_GAP, spare))
            if passage.enter == now:
                _note_train(scene, place, passage, oncoming, branch)
            if spare < 0:
                _note_conflict(scene, place, passage, oncoming, leads, branch)

        if cells == 0:
            branch.exposed = exposed
        if (branch.merge == 0) & (here.entries > 1):
            branch.merge = _nearness(cells)
        if node == NO_NODE:
            break
        if (switches == 0) & (here.exits > 1):
            branch.switch = _nearness(cells)
        switches += here.exits > 1
        refuges += not (exposed | here.junction | (branch.meeting > 0))  # none past a meeting
        came, enter = here.resource, leave
    branch.gap_opposing, branch.gap_ahead = _closeness(to_opposing), _closeness(to_ahead)
    branch.gap_behind = _closeness(to_behind)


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
def _note_conflict(
    scene: _Scene, place: _Place, passage: Record, oncoming: bool, leads: bool, branch: Record
) -> None:
    near = _nearness(place.cells)
    if not oncoming:
        branch.catching = max(branch.catching, near * leads)
        branch.chased = max(branch.chased, near * (not leads))
    elif branch.meeting == 0:
        passed = present_passage(scene.forecast, passage.train).switches
        branch.meeting, branch.meeting_outranked = near, passage.train < scene.run[0].train
        branch.meeting_switches, branch.meeting_refuges = place.switches / 4, place.refuges / 8
        branch.meeting_their_switches = (passage.switches - passed) / 4
        branch.meeting_stands = scene.trains[passage.train].state != State.MOVING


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
def _closeness(spare: int) -> float:
    return 0.0 if spare == _NO_GAP else _nearness(max(spare, 0))


@inlined
def _nearest_stop(scene: _Scene, service: Record, node: int) -> tuple[int, int]:
    """Cells to the nearest unserved stop, and which that is; NONE if none can be reached."""
    timetable, least, nearest = scene.timetable, UNREACHABLE, NONE
    for stop in range(service.first_stop, service.end_stop):
        cells = timetable.distances[timetable.stops[stop].place, node]
        if not scene.served[stop] and cells < least:
            least, nearest = cells, stop
    return least, nearest
