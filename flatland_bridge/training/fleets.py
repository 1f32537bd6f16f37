"""Many railways with fresh timetables, side by side in one view, so one call steps them all."""

from collections.abc import Sequence

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import TRAIN, RailView, Timetable
from warehouse_env.support.jit import Array, frozen

_NODES_A_TRAIN = (25, 100)
_DEPARTURE_WINDOW = (50, 450)  # steps over which a fleet sets out
_MOST_SLACK = 300
_CLOSING_STEPS = (20, 300)  # from a fleet's last due time to the end of the episode


def draw_fleets(maps: Sequence[RailView], count: int, rng: np.random.Generator) -> RailView:
    """The first view of `count` of these maps. Its network has no `node_at`."""
    chosen = [maps[index] for index in rng.permutation(count) % len(maps)]
    timetables = [_drawn_timetable(view, rng) for view in chosen]
    ends = [each.services["latest_arrival"].max() for each in timetables]
    ends += rng.integers(*_CLOSING_STEPS, count)
    places = max(len(each.distances) for each in timetables)

    nodes, moves, distances = [], [], []
    first_node = first_resource = first_stop = 0
    for view, (services, stops, table), end in zip(chosen, timetables, ends, strict=True):
        network = view.network
        nodes.append(network.nodes.copy())
        nodes[-1]["resource"] += first_resource
        moves.append(np.where(network.moves == NO_NODE, NO_NODE, network.moves + first_node))
        unused = ((0, places - len(table)), (0, 0))
        distances.append(np.pad(table, unused, constant_values=UNREACHABLE))
        services["origin"] += first_node
        services["first_stop"] += first_stop
        services["end_stop"] += first_stop
        for times in (services, stops):  # all fleets end together
            _postpone(times, max(ends) - end)
        first_node, first_stop = first_node + len(network.nodes), first_stop + len(stops)
        first_resource += network.resources

    services, stops = (_joined([each[part] for each in timetables]) for part in range(2))
    trains = np.zeros(len(services), TRAIN)
    trains["node"] = NO_NODE
    return maps[0]._replace(
        max_steps=int(max(ends)),
        agents=(),
        network=Network(
            _joined(nodes), _joined(moves), maps[0].network.node_at[:0], first_resource
        ),
        timetable=Timetable(services, stops, frozen(np.hstack(distances))),
        trains=frozen(trains),
        served=frozen(np.zeros(len(stops), bool)),
    )


def _drawn_timetable(view: RailView, rng: np.random.Generator) -> Timetable:
    """Some of a map's services, a few more than once, with other departures and less slack."""
    timetable, old = view.timetable, view.timetable.services
    trains = 2 + len(view.network.nodes) // rng.integers(*_NODES_A_TRAIN)
    cells = timetable.distances[old["target"], old["origin"]]
    picked = rng.choice(np.flatnonzero(cells < UNREACHABLE), trains)
    services = old[picked]
    calls = services["end_stop"] - services["first_stop"]
    stops = _joined([timetable.stops[each["first_stop"] : each["end_stop"]] for each in services])
    stops = stops.copy()
    services["end_stop"] = calls.cumsum()
    services["first_stop"] = services["end_stop"] - calls

    departures = rng.integers(rng.integers(*_DEPARTURE_WINDOW), size=trains)
    shifts = departures - services["earliest_departure"]
    _postpone(services, shifts)
    _postpone(stops, shifts.repeat(calls))
    soonest = departures + cells[picked] * services["cell_length"] // services["speed"]
    slack = np.minimum(services["latest_arrival"] - soonest, _MOST_SLACK)
    services["latest_arrival"] = soonest + slack * rng.uniform(0.2, 1)
    return Timetable(services, stops, timetable.distances)


def _postpone(times: Array, steps: Array) -> None:
    times["earliest_departure"] += steps
    times["latest_arrival"] += steps


def _joined(parts: list[Array]) -> Array:
    """NumPy would pack the fields of records, and the kernels would compile again for that."""
    return frozen(np.concatenate(parts, dtype=parts[0].dtype))
