"""Reads views out of a live `RailEnv`, through what Flatland 4.2.6 and 4.3.0 have in common."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network, build_network, distances_to
from flatland_bridge.engine.view import (
    SERVICE,
    STOP,
    TRAIN,
    Hazard,
    Penalties,
    RailView,
    State,
    Timetable,
)
from flatland_bridge.official.installed import require_flatland
from warehouse_env.support.jit import Array, frozen, kernel

_FINEST_SPEED = 10**9
_LONGEST_MALFUNCTION = 10**7  # sums of times must fit 32 bits


def first_view(rail_env: Any) -> RailView:
    """Everything about an episode at its present step."""
    if rail_env.acceleration_delta < 1 or rail_env.braking_delta > -1:
        raise ValueError("Only trains that start and stop within one step are supported.")
    network = build_network(rail_env.rail.grid, rail_env.resource_map.level_free_positions)
    timetable = _timetable(rail_env.agents, network)
    trains = np.zeros(len(rail_env.agents), TRAIN)
    trains["node"] = NO_NODE
    blank = RailView(
        step=0,
        max_steps=int(rail_env._max_episode_steps),
        agents=tuple(f"train_{number}" for number in range(len(trains))),
        network=network,
        timetable=timetable,
        penalties=_penalties(rail_env.rewards),
        hazards=tuple(_hazards(rail_env.effects_generator)),
        trains=frozen(trains),
        served=frozen(np.zeros(len(timetable.stops), bool)),
    )
    return next_view(blank, rail_env)


def next_view(last: RailView, rail_env: Any) -> RailView:
    """The view that follows `last`. It must be read after every step."""
    node_at, step = last.network.node_at, rail_env._elapsed_steps
    rows = []
    for agent, length in zip(
        rail_env.agents, last.timetable.services["cell_length"].tolist(), strict=True
    ):
        node, progress = NO_NODE, 0
        if agent.current_configuration is not None:
            (row, column), heading = agent.current_configuration
            node, covered = node_at[row, column, heading], agent.speed_counter.distance
            progress = covered.numerator * length // covered.denominator
        broken = agent.malfunction_handler.malfunction_down_counter
        rows.append((agent.state_machine.state.value, node, progress, broken, step))
    return view_after(last, np.array(rows, TRAIN), step)


def view_after(last: RailView, trains: Array, step: int) -> RailView:
    """The view with these trains, each of which has `entered` set to the new step."""
    served = last.served.copy()
    _carry_history(last.timetable, last.trains, trains, served)
    return last._replace(step=step, trains=frozen(trains), served=frozen(served))


@kernel
def _carry_history(timetable: Timetable, before: Array, trains: Array, served: Array) -> None:
    for number in range(len(trains)):
        train, service = trains[number], timetable.services[number]
        if train.node == before[number].node:
            train.entered = before[number].entered
        if train.state == State.STOPPED:
            for stop in range(service.first_stop, service.end_stop):
                if timetable.distances[timetable.stops[stop].place, train.node] == 0:
                    served[stop] = True


def _timetable(agents: list[Any], network: Network) -> Timetable:
    places: dict[frozenset[int], int] = {}

    def place(configurations: Any) -> int:
        nodes = {_node(network, *each) for each in configurations} - {NO_NODE}
        return places.setdefault(frozenset(nodes), len(places))

    services = []
    stops: list[tuple[int, int, int]] = []
    for agent in agents:
        origin = _node(network, *agent.initial_configuration)
        speed = Fraction(agent.speed_counter.max_speed)
        if origin == NO_NODE:
            raise ValueError(f"Train {agent.handle} starts off the rails.")
        if not 0 < speed <= 1 or speed.denominator > _FINEST_SPEED:
            raise ValueError(f"Train {agent.handle} has the unusable speed {float(speed)}.")
        first_stop = len(stops)
        for index, platforms in enumerate(agent.waypoints[1:-1], start=1):
            due = agent.waypoints_latest_arrival[index], agent.waypoints_earliest_departure[index]
            stops.append((place((each.position, each.direction) for each in platforms), *due))
        times = agent.earliest_departure, agent.latest_arrival
        ratio = speed.as_integer_ratio()
        services.append((origin, place(agent.targets), *times, *ratio, first_stop, len(stops)))
    return Timetable(
        frozen(np.array(services, SERVICE)),
        frozen(np.array(stops, STOP)),
        distances_to(network, list(places)),
    )


def _node(network: Network, cell: tuple[int, int], heading: int | None) -> int:
    rows, columns, _ = network.node_at.shape
    if heading is None or not (0 <= cell[0] < rows and 0 <= cell[1] < columns):
        return NO_NODE
    return int(network.node_at[cell[0], cell[1], int(heading)])


def _penalties(rewards: Any) -> Penalties:
    if not hasattr(rewards, "collision_factor"):
        raise ValueError(f"Cannot read prices from {type(rewards).__name__}: use ECML2026Rewards.")
    return Penalties(
        forced_stop=float(rewards.collision_factor),
        own_brake=float(rewards.collision_factor) if require_flatland() == "4.2.6" else 0.0,
        skipped_stop=float(rewards.intermediate_not_served_penalty),
        late_at_stop=float(rewards.intermediate_late_arrival_penalty_factor),
        early_from_stop=float(rewards.intermediate_early_departure_penalty_factor),
        cancellation=float(rewards.cancellation_factor),
    )


def _hazards(effects: Any) -> Iterator[Hazard]:
    """Only the generators' parameters are read. Their dice stay inside Flatland."""
    for inner in getattr(effects, "effects_generators", ()):
        yield from _hazards(inner)
    for attribute in ("malfunction_generator", "_malfunction_generator"):
        odds = getattr(getattr(effects, attribute, None), "MFP", None)
        if odds is not None and odds.malfunction_rate > 0:
            if not 0 <= odds.min_duration <= odds.max_duration < _LONGEST_MALFUNCTION:
                lengths = f"{odds.min_duration} to {odds.max_duration}"
                raise ValueError(f"Malfunctions cannot last from {lengths} steps.")
            yield Hazard(
                probability=-math.expm1(-odds.malfunction_rate),
                shortest=int(odds.min_duration) + 1,
                longest=int(odds.max_duration) + 1,
                only_at_stops=type(effects).__name__.startswith("IntermediateStop"),
            )
