"""From a file's saved state to a `RailScenario`, with no need of Flatland."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from flatland_bridge.engine.network import NO_NODE, Network, build_network
from flatland_bridge.engine.scenario import (
    MAX_STEPS,
    Call,
    Fault,
    Line,
    RailScenario,
    RandomState,
    node_of,
    timetable_of,
)
from flatland_bridge.official.unpickling import BREAKDOWNS, DELAYS, StandIn

MAX_TRAIN_CELLS = 1 << 27  # Flatland keeps 32 bytes for each train and cell, so this is 4 GB
# Of Flatland's `Agent`. Older releases have fewer, and 4.3.0 has two more.
AGENT_FIELDS = (
    "initial_position",
    "initial_direction",
    "direction",
    "target",
    "moving",
    "earliest_departure",
    "latest_arrival",
    "handle",
    "position",
    "arrival_time",
    "old_direction",
    "old_position",
    "speed_counter",
    "action_saver",
    "state_machine",
    "malfunction_handler",
    "waypoints",
    "waypoints_earliest_departure",
    "waypoints_latest_arrival",
)
_FEWEST_FIELDS, _MOST_FIELDS = 16, 21


def check_state(saved: Mapping[str, Any], cells: int) -> None:
    """What both engines need. `cells` counts those that the engine keeps distances for."""
    trains = len(saved["agents"])
    if saved.get("elapsed_steps"):
        raise ValueError(f"it was saved at step {saved['elapsed_steps']}, not at the start.")
    if not trains:
        raise ValueError("it has no trains.")
    if not 0 < (saved.get("max_episode_steps") or 0) <= MAX_STEPS:
        raise ValueError(f"it needs a step limit between 1 and {MAX_STEPS:,}.")
    if trains * cells > MAX_TRAIN_CELLS:
        raise ValueError(f"{trains:,} trains times {cells:,} cells is over {MAX_TRAIN_CELLS:,}.")


def scenario_of(saved: Mapping[str, Any], rules: str) -> RailScenario:
    grid = np.asarray(saved["grid"], np.int64).astype(np.uint16)
    check_state(saved, int(np.count_nonzero(grid)))
    level_free = frozenset((int(r), int(c)) for r, c in saved.get("level_free_positions") or ())
    network = build_network(grid, level_free)
    faults = tuple(_faults(saved))
    delayed = any(fault.only_at_stops for fault in faults)
    lines = [_line(network, n, agent, rules, delayed) for n, agent in enumerate(saved["agents"])]
    return RailScenario(
        grid=grid,
        level_free=level_free,
        network=network,
        timetable=timetable_of(network, lines),
        max_steps=int(saved["max_episode_steps"]),
        faults=faults,
        random_state=_random_state(saved.get("np_random_state")),
    )


def waypoint_groups(waypoints: Any) -> list[list[tuple[Any, Any]]]:
    """Each place's alternatives, as (cell, heading). Older files have one for each place."""
    groups = (each if isinstance(each, list) else [each] for each in waypoints)
    found = ([point.fields("position", "direction") for point in group] for group in groups)
    return [[(tuple(each["position"]), each["direction"]) for each in group] for group in found]


def _unsupported(feature: str) -> ValueError:
    return ValueError(f'{feature}, which the compiled engine lacks: use engine="flatland".')


def _line(network: Network, number: int, saved: StandIn, rules: str, delayed: bool) -> Line:
    if not _FEWEST_FIELDS <= len(saved.arguments) <= _MOST_FIELDS:
        age = "newer" if len(saved.arguments) > _MOST_FIELDS else "older"
        raise ValueError(f"its trains are from a Flatland {age} than those that can be read.")
    agent: dict[str, Any] = dict.fromkeys(AGENT_FIELDS) | saved.fields(*AGENT_FIELDS)
    speed = _top_speed(number, agent)
    origin = tuple(agent["initial_position"]), agent["initial_direction"]
    groups = waypoint_groups(agent["waypoints"]) if agent["waypoints"] else [[origin], []]
    if groups[0] != [origin]:
        raise _unsupported(f"train {number} has a first waypoint that is not just its origin")

    def nodes(places: Any) -> frozenset[int]:
        return frozenset(node_of(network, *place) for place in places) - {NO_NODE}

    times = agent["waypoints_latest_arrival"], agent["waypoints_earliest_departure"]
    calls = tuple(
        Call(nodes(groups[index]), *(_step(number, each[index]) for each in times))
        for index in range(1, len(groups) - 1)
    )
    target = nodes(_targets(agent["target"], groups[-1], rules))
    if delayed and nodes(place for place in groups[-1] if place[1] is not None) - target:
        raise _unsupported(f"train {number} can be delayed at a last waypoint that is no target")
    due = (_step(number, agent[name]) for name in ("earliest_departure", "latest_arrival"))
    return Line(node_of(network, *origin), target, next(due), next(due), speed, calls)


def _targets(target: Any, last_waypoint: list[tuple[Any, Any]], rules: str) -> Any:
    """4.2.6 has one cell, and 4.3.0 goes by the last waypoint."""
    is_cell = isinstance(target, tuple) and len(target) == 2 and not isinstance(target[0], tuple)
    if is_cell and (rules == "4.2.6" or not last_waypoint):
        last_waypoint = [(target, None)]
    if any(heading is None for _, heading in last_waypoint):
        return [(last_waypoint[0][0], heading) for heading in range(4)]
    return last_waypoint or target


def _step(number: int, time: Any) -> int:
    if time is None or not abs(time) < 2**31:
        raise ValueError(f"train {number} has the time {time}, which is no 32-bit number.")
    if time != int(time):
        raise _unsupported(f"train {number} has a time between two steps")
    return int(time)


def _top_speed(number: int, agent: Mapping[str, Any]) -> Fraction:
    counter = agent["speed_counter"].fields("speed", "max_speed")
    speed = _fraction(counter.get("_speed", counter.get("speed")))
    started = (
        agent["position"] is not None
        or agent["state_machine"].fields().get("_state")
        or counter.get("distance")
        or counter.get("counter")
    )
    if agent["handle"] != number or started or speed != _fraction(counter.get("max_speed", speed)):
        raise ValueError(f"train {number} is not waiting to start at its top speed.")
    if agent["malfunction_handler"].fields().get("_malfunction_down_counter"):
        raise _unsupported(f"train {number} is broken from the start")
    return speed


def _fraction(speed: Any) -> Fraction:
    """Flatland takes a float within 0.01 of 1 / n for that fraction."""
    if not isinstance(speed, float):
        return Fraction(speed)
    if 0 < speed < 1 and np.isclose(1 / round(1 / speed), speed, atol=0.01):
        return Fraction(1, round(1 / speed))
    return Fraction(Decimal(str(speed)))


def _faults(saved: Mapping[str, Any]) -> Iterator[Fault]:
    if saved.get("effects_generator") is not None:
        yield from _effects(saved["effects_generator"])
    elif (odds := saved.get("malfunction")) is not None:
        if saved.get("malfunction_cached_rand") is not None:
            raise _unsupported("it holds a table of breakdowns rolled in advance")
        if tuple(map(type, odds.arguments)) == (float, int, int):  # Flatland ignores any others
            yield _breakdowns(odds.arguments, saved)


def _effects(effect: Mapping[str, Any]) -> Iterator[Fault]:
    specs = effect.get("specs", {})
    for inner in specs.get("args", ()):
        yield from _effects(inner)
    given, names = specs.get("kwargs", {}), ("malfunction_rate", "min_duration", "max_duration")
    if effect["cls"] == DELAYS:
        rate, least, most = (given.get(name, 0) for name in names)
        yield Fault(
            float(rate), int(least), int(most), True, given.get("earliest_malfunction") or 0
        )
    elif effect["cls"] == BREAKDOWNS:
        odds = given.get("param_malfunction_gen")
        yield _breakdowns([odds[name] for name in names], given) if odds else Fault(0, 0, 0)


def _breakdowns(odds: Any, dice: Mapping[str, Any]) -> Fault:
    if (used := int(dice.get("malfunction_rand_idx") or 0)) < 0:
        raise ValueError("its dice are damaged.")
    rolled = _random_state(dice.get("malfunction_cached_random_state"))
    return Fault(float(odds[0]), int(odds[1]), int(odds[2]), False, 0, used, rolled)


def _random_state(state: Any) -> RandomState | None:
    if state is None:
        return None
    (checked := np.random.RandomState()).set_state(state)
    if not 0 <= state[2] <= len(state[1]):
        raise ValueError("its dice are damaged.")
    return tuple(checked.get_state())
