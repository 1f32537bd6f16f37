"""Shaped rewards: the change of a potential, so that no policy gains by them over an episode."""

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE
from flatland_bridge.engine.view import State, Timetable, steps_to_cover
from warehouse_env.support.jit import Array, kernel


@kernel
def shape(
    timetable: Timetable, trains: Array, step: int, over: bool, debts: Array, rewards: Array
) -> None:
    """Add the fall in each train's debt: the steps that it has to run, and its lateness then."""
    for number, train in enumerate(trains):
        service, debt = timetable.services[number], 0
        if not over and train.state != State.DONE:
            node = service.origin if train.node == NO_NODE else train.node
            if timetable.distances[service.target, node] >= UNREACHABLE:
                continue
            cells = timetable.distances[service.target, node]
            running = steps_to_cover(service, cells, train.progress)
            debt = running + max(step + running - service.latest_arrival, 0)
        rewards[number] += debts[number] - debt
        debts[number] = debt
