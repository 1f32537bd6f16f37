"""Station queues: one robot drives to a station, and the others wait in parking cells."""

from typing import NamedTuple

import numpy as np

from baselines.execution.options import ExecutionOptions
from warehouse_env import Job, Lease, View
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, records, routine

PLACE = records(
    asked=np.int64,  # its number in the line
    station=np.int32,
    ticket=np.int32,
    waiting_cell=np.int32,
    eligible=np.bool_,
)
STATION = records(holder=np.int32, next=np.int32)


class StationQueues(NamedTuple):
    enabled: bool
    home_if_nearer: bool
    places: Array  # (robots,) PLACE
    station_of: Array  # (cells,) index into `stations`
    stations: Array  # STATION
    waiting_cells: Array  # (stations, n) spare parking, nearest first
    occupied: Array  # (cells,) waiting cells that are given out
    asked: Array  # (1,) requests so far


def new_station_queues(view: View, options: ExecutionOptions) -> StationQueues:
    layout, enabled = view.layout, options.station_turns and view.task == "orders"
    cells = np.concatenate([layout.pickups, layout.dropoffs])[: None if enabled else 0]
    spare = np.setdiff1d(layout.parking, view.homes).astype(np.int32)
    walks = view.distances(spare, cells[:, None]).astype(np.uint64)  # no way sorts last
    station_of = np.zeros(layout.size, np.int32)
    station_of[cells] = np.arange(len(cells))
    places, stations = np.zeros(len(view.agents), PLACE), np.zeros(len(cells), STATION)
    places["station"] = places["waiting_cell"] = NOWHERE
    stations["holder"] = NOBODY
    nearest = np.ascontiguousarray(
        spare[np.argsort(walks, kind="stable")[:, : options.waiting_cells]]
    )
    occupied = np.zeros(layout.size, np.bool_)
    asked = np.zeros(1, np.int64)
    return StationQueues(
        enabled, options.home_if_nearer, places, station_of, stations, nearest, occupied, asked
    )


@routine
def update_queues(queues: StationQueues, robots: Array, distances: Distances) -> None:
    """First come, first served, among the robots that can get there."""
    for station in queues.stations:
        station.next = NOBODY
    for robot in range(len(robots)):
        _update_place(queues, robot, robots[robot], distances)
    for robot in range(len(robots)):
        place = queues.places[robot]
        if place.eligible:
            station = queues.stations[queues.station_of[place.station]]
            if station.next == NOBODY or place.asked < queues.places[station.next].asked:
                station.next = robot
    for station in queues.stations:
        if station.holder == NOBODY and station.next != NOBODY:
            station.holder = station.next
            _leave_waiting_cell(queues, queues.places[station.holder])
    for robot in range(len(robots)):
        place = queues.places[robot]
        if place.eligible and place.waiting_cell == NOWHERE and not _holds_turn(queues, robot):
            _take_waiting_cell(queues, place, robots[robot].home, distances)


@inlined
def queue_target(queues: StationQueues, robot: int, known: Record) -> int:
    """The station on its turn; else a waiting cell, or home."""
    place = queues.places[robot]
    if not queues.enabled or place.station == NOWHERE or _holds_turn(queues, robot):
        return known.goal
    return known.home if place.waiting_cell == NOWHERE else place.waiting_cell


@inlined
def _update_place(queues: StationQueues, robot: int, known: Record, distances: Distances) -> None:
    place = queues.places[robot]
    same_job = known.ticket == place.ticket
    # A station in a dead robot's reach is barred, so nobody else is eligible for it meanwhile.
    eligible = known.job != Job.IDLE and known.lease == Lease.LIVE
    place.eligible = (
        eligible and steps_between(distances, known.cell, known.goal) != distances.unreachable
    )
    if (
        place.station != NOWHERE
        and not (same_job and place.eligible)
        and _holds_turn(queues, robot)
    ):
        queues.stations[queues.station_of[place.station]].holder = NOBODY
    if not same_job:
        _leave_waiting_cell(queues, place)
        place.ticket = known.ticket
        place.station = NOWHERE if known.job == Job.IDLE else known.goal
        place.asked = queues.asked[0]
        queues.asked[0] += 1


@inlined
def _holds_turn(queues: StationQueues, robot: int) -> bool:
    return queues.stations[queues.station_of[queues.places[robot].station]].holder == robot


@inlined
def _take_waiting_cell(
    queues: StationQueues, place: Record, home: int, distances: Distances
) -> None:
    from_home = steps_between(distances, home, place.station)
    for cell in queues.waiting_cells[queues.station_of[place.station]]:
        if not queues.occupied[cell]:
            if queues.home_if_nearer and steps_between(distances, cell, place.station) > from_home:
                return
            queues.occupied[cell] = True
            place.waiting_cell = cell
            return


@inlined
def _leave_waiting_cell(queues: StationQueues, place: Record) -> None:
    if place.waiting_cell != NOWHERE:
        queues.occupied[place.waiting_cell] = False
        place.waiting_cell = NOWHERE
