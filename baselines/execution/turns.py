"""Station turns: one robot drives to a station, and the others wait in parking cells."""

from typing import NamedTuple

import numpy as np

from baselines.execution.options import ExecutionOptions
from warehouse_env import Job, Lease, View
from warehouse_env.compiled import Array, Record, inlined, records, routine
from warehouse_env.layout.distances import Distances, steps_between
from warehouse_env.layout.grid import NOBODY, NOWHERE

PLACE = records(
    asked=np.int64,  # its number in the line
    station=np.int32,
    ticket=np.int32,
    waiting_cell=np.int32,
    eligible=np.bool_,
)
STATION = records(holder=np.int32, next=np.int32)


class Turns(NamedTuple):
    enabled: bool
    home_if_nearer: bool
    places: Array  # (robots,) PLACE
    station_of: Array  # (cells,) index into `stations`
    stations: Array  # STATION
    waiting_cells: Array  # (stations, n) spare parking, nearest first
    occupied: Array  # (cells,) waiting cells that are given out
    asked: Array  # (1,) requests so far


def new_turns(view: View, options: ExecutionOptions) -> Turns:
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
    return Turns(
        enabled, options.home_if_nearer, places, station_of, stations, nearest, occupied, asked
    )


@routine
def update_turns(turns: Turns, robots: Array, distances: Distances) -> None:
    """First come, first served, among the robots that can get there."""
    for station in turns.stations:
        station.next = NOBODY
    for robot in range(len(robots)):
        _update_place(turns, robot, robots[robot], distances)
    for robot in range(len(robots)):
        place = turns.places[robot]
        if place.eligible:
            station = turns.stations[turns.station_of[place.station]]
            if station.next == NOBODY or place.asked < turns.places[station.next].asked:
                station.next = robot
    for station in turns.stations:
        if station.holder == NOBODY and station.next != NOBODY:
            station.holder = station.next
            _leave_waiting_cell(turns, turns.places[station.holder])
    for robot in range(len(robots)):
        place = turns.places[robot]
        if place.eligible and place.waiting_cell == NOWHERE and not _holds_turn(turns, robot):
            _take_waiting_cell(turns, place, robots[robot].home, distances)


@inlined
def turn_target(turns: Turns, robot: int, known: Record) -> int:
    """The station on its turn; else a waiting cell, or home."""
    place = turns.places[robot]
    if not turns.enabled or place.station == NOWHERE or _holds_turn(turns, robot):
        return known.goal
    return known.home if place.waiting_cell == NOWHERE else place.waiting_cell


@inlined
def _update_place(turns: Turns, robot: int, known: Record, distances: Distances) -> None:
    place = turns.places[robot]
    same_job = known.ticket == place.ticket
    # A station in a dead robot's reach is barred, so nobody else is eligible for it meanwhile.
    eligible = known.job != Job.IDLE and known.lease == Lease.LIVE
    place.eligible = (
        eligible and steps_between(distances, known.cell, known.goal) != distances.unreachable
    )
    if place.station != NOWHERE and not (same_job and place.eligible) and _holds_turn(turns, robot):
        turns.stations[turns.station_of[place.station]].holder = NOBODY
    if not same_job:
        _leave_waiting_cell(turns, place)
        place.ticket = known.ticket
        place.station = NOWHERE if known.job == Job.IDLE else known.goal
        place.asked = turns.asked[0]
        turns.asked[0] += 1


@inlined
def _holds_turn(turns: Turns, robot: int) -> bool:
    return turns.stations[turns.station_of[turns.places[robot].station]].holder == robot


@inlined
def _take_waiting_cell(turns: Turns, place: Record, home: int, distances: Distances) -> None:
    from_home = steps_between(distances, home, place.station)
    for cell in turns.waiting_cells[turns.station_of[place.station]]:
        if not turns.occupied[cell]:
            if turns.home_if_nearer and steps_between(distances, cell, place.station) > from_home:
                return
            turns.occupied[cell] = True
            place.waiting_cell = cell
            return


@inlined
def _leave_waiting_cell(turns: Turns, place: Record) -> None:
    if place.waiting_cell != NOWHERE:
        turns.occupied[place.waiting_cell] = False
        place.waiting_cell = NOWHERE
