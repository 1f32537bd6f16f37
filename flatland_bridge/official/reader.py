"""Reads views out of a live `RailEnv`, through what Flatland 4.2.6 and 4.3.0 have in common."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network, build_network
from flatland_bridge.engine.scenario import Call, Fault, Line, node_of, opening_view, timetable_of
from flatland_bridge.engine.view import TRAIN, Penalties, RailView, State, Timetable
from flatland_bridge.official.installed import require_flatland
from warehouse_env.support.jit import Array, frozen, kernel


def first_view(rail_env: Any) -> RailView:
    """Everything about an episode at its present step."""
    if rail_env.acceleration_delta < 1 or rail_env.braking_delta > -1:
        raise ValueError("Only trains that start and stop within one step are supported.")
    network = build_network(rail_env.rail.grid, rail_env.resource_map.level_free_positions)
    timetable = timetable_of(network, [_line(agent, network) for agent in rail_env.agents])
    penalties, faults = _penalties(rail_env.rewards), list(_faults(rail_env.effects_generator))
    blank = opening_view(network, timetable, rail_env._max_episode_steps, penalties, faults)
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
    trains, served = np.array(rows, TRAIN), last.served.copy()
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


def _line(agent: Any, network: Network) -> Line:
    def nodes(configurations: Any) -> frozenset[int]:
        return frozenset(node_of(network, *each) for each in configurations) - {NO_NODE}

    calls = tuple(
        Call(
            nodes((each.position, each.direction) for each in platforms),
            agent.waypoints_latest_arrival[index],
            agent.waypoints_earliest_departure[index],
        )
        for index, platforms in enumerate(agent.waypoints[1:-1], start=1)
    )
    ends = node_of(network, *agent.initial_configuration), nodes(agent.targets)
    times = agent.earliest_departure, agent.latest_arrival
    return Line(*ends, *times, Fraction(agent.speed_counter.max_speed), calls)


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


def _faults(effects: Any) -> Iterator[Fault]:
    """Only the generators' parameters are read. Their dice stay inside Flatland."""
    for inner in getattr(effects, "effects_generators", ()):
        yield from _faults(inner)
    for attribute in ("malfunction_generator", "_malfunction_generator"):
        odds = getattr(getattr(effects, attribute, None), "MFP", None)
        if odds is not None:
            at_stops = type(effects).__name__.startswith("IntermediateStop")
            yield Fault(odds[0], int(odds[1]), int(odds[2]), at_stops)
