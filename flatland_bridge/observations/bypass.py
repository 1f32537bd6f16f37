"""Whether a train could get round the others: a short best-first search over the forecast."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.network import NO_NODE, UNREACHABLE, Network
from flatland_bridge.engine.view import Timetable, steps_to_cover
from flatland_bridge.observations.forecast import (
    NONE,
    SIGHT,
    Forecast,
    exposes,
    gap,
    is_oncoming,
    onward,
)
from warehouse_env.support.jit import Array, Record, inlined, records, unsigned

NO_WAY = -1
_BUDGET = 3 * SIGHT  # cells looked at

# A train's way ahead, from its first node on.
RUN = records(
    train=np.int32,
    first=np.int32,  # the next node, which is the origin for a train off the map
    came=np.int32,  # the resource that it is on, or NONE
    now=np.int32,  # the step
    start=np.int32,  # that at which it starts to roll
    progress=np.int64,
)
_FORK = records(node=np.int32, came=np.int32, cells=np.int32, length=np.int32)


class Scratch(NamedTuple):
    forks: Array  # _FORK: turns not yet tried
    seen: Array  # (nodes,) the last search to reach each node
    searches: Array  # (1,) so far


def new_scratch(network: Network) -> Scratch:
    forks = np.empty(2 * _BUDGET + 1, _FORK)
    return Scratch(forks, np.zeros(len(network.nodes), np.int32), np.zeros(1, np.int32))


@inlined
def due_at(service: Record, run: Record, cells: int) -> int:
    """The step that brings the train `cells` past the first node of its run."""
    return run.start + steps_to_cover(service, cells + (run.came != NONE), run.progress)


@inlined
def way_round(
    network: Network,
    timetable: Timetable,
    forecast: Forecast,
    scratch: Scratch,
    run: Record,
    timed: bool,
) -> tuple[int, int]:
    """The cells of detour that take a train unhindered to its target or out of sight, or NO_WAY;
    and the refuges that the search came to.

    If `timed`, it is hindered by any train due in a cell with it. Otherwise only by oncoming
    trains, where they are now.
    """
    service, forks, seen = timetable.services[run.train], scratch.forks, scratch.seen
    distances = timetable.distances[service.target]
    scratch.searches[0] += 1
    search = scratch.searches[0]
    _note(forks[0], run.first, run.came, 0, distances[run.first])
    untried, budget, refuges = 1, _BUDGET, 0
    while untried:
        best = 0
        for index in range(1, untried):
            best = index if forks[index].length <= forks[best].length else best
        node, came, cells = forks[best].node, forks[best].came, forks[best].cells
        untried -= 1
        forks[best] = forks[untried]

        while budget and seen[unsigned(node)] != search:
            here = network.nodes[unsigned(node)]
            resource = here.resource
            hindered, exposed = _inspect(forecast, service, run, came, resource, cells, timed)
            if hindered:
                break
            refuges += not (exposed | here.junction)
            ahead = onward(network, timetable, service, node)
            if ahead == NO_NODE or cells + 1 == SIGHT:
                return cells + distances[node] - distances[run.first], refuges
            seen[unsigned(node)], budget, cells = search, budget - 1, cells + 1
            for turn in range(3 if here.exits > 1 else 0):
                other = network.moves[node, turn]
                if other != NO_NODE and other != ahead and distances[other] < UNREACHABLE:
                    _note(forks[untried], other, resource, cells, cells + distances[other])
                    untried += 1
            node, came = ahead, resource
    return NO_WAY, refuges


@inlined
def _note(fork: Record, node: int, came: int, cells: int, length: int) -> None:
    fork.node, fork.came, fork.cells, fork.length = node, came, cells, length


@inlined
def _inspect(
    forecast: Forecast,
    service: Record,
    run: Record,
    came: int,
    resource: int,
    cells: int,
    timed: bool,
) -> tuple[bool, bool]:
    """Whether the train is hindered on a resource, and whether it would be exposed there."""
    enter, leave = due_at(service, run, cells), due_at(service, run, cells + 1)
    hindered = exposed = False
    index = forecast.first[unsigned(resource)]
    while index != NONE and not hindered:
        passage = forecast.passages[unsigned(index)]
        index = passage.other
        if passage.train != run.train:
            oncoming = is_oncoming(passage, came, NONE)
            conflict = gap(passage, enter, leave, oncoming) < 0
            hindered = conflict if timed else oncoming & (passage.enter == run.now)
            exposed |= exposes(passage, enter, oncoming) if timed else oncoming
    return hindered, exposed
