"""A robot's cheapest way through the forecast, to its goal or the end of the window.

This is A* with prices where the shared search has prohibitions. Its states fit in a small box
around the robot, which makes it several times quicker; `flow` runs it for most robots every step.
"""

from typing import NamedTuple

import numpy as np

from baselines.planners.flow.forecast import Forecast, cell_at, clashes, intend
from baselines.planners.flow.lanes import STEP, WAIT_COST
from baselines.search import heap
from baselines.search.usher import RESTS
from warehouse_env.compiled import Array, Record, inlined, records, routine, signed, unsigned
from warehouse_env.layout.distances import Distances, table_row
from warehouse_env.layout.grid import NOWHERE, OFFSETS
from warehouse_env.layout.roads import onward

_UNSEEN = 1 << 30
# Within the window real clashes are priced, so the lanes' guess at them counts only in part.
_LANE_SHARE, _LANE_SHARE_BITS = 11, 4
NODE = records(
    cell=np.int32,
    cost=np.int32,
    state=np.uint32,  # its place in the box
    parent=np.int32,
    ahead=np.int8,  # steps
    action=np.int8,
    arrived=np.bool_,
)


class Weaver(NamedTuple):
    most_expansions: int
    nodes: Array  # NODE
    open: Array  # heap
    least_cost: Array  # the box: (steps, rows, columns), flat
    strides: Array  # (5,) what each action adds to a place in the box
    expansions: Array  # (1,) so far


def new_weaver(window: int, most_expansions: int) -> Weaver:
    side, capacity = 2 * window + 1, 5 * most_expansions + 1
    return Weaver(
        most_expansions=most_expansions,
        nodes=np.zeros(capacity, NODE),
        open=heap.new_heap(capacity),
        least_cost=np.full((window + 1) * side * side, _UNSEEN, np.int32),
        strides=np.array([(side + down) * side + right for down, right in OFFSETS]),
        expansions=np.zeros(1, np.int64),
    )


@inlined
def move_cost(
    forecast: Forecast, lanes: Distances, source: int, cell: int, action: int, ahead: int
) -> int:
    met = clashes(forecast, source, cell, action, forecast.clock[0] + ahead)
    lane = signed(lanes.costs[unsigned(source), action]) - STEP
    plain = STEP + (lane * _LANE_SHARE >> _LANE_SHARE_BITS) if action else WAIT_COST
    return plain + met * forecast.clash_costs[ahead]


@routine
def weave(weaver: Weaver, forecast: Forecast, lanes: Distances, robot: int) -> None:
    """Give a robot with no path a new one. Out of expansions, it takes the longest so far."""
    nodes, intent = weaver.nodes, forecast.intents[robot]
    to_go = lanes.steps[table_row(lanes, intent.goal)]
    heap.clear(weaver.open)
    nodes[0].cell = cell_at(forecast, robot, forecast.clock[0])
    nodes[0].state = forecast.window * (2 * forecast.window + 2)
    count, index, furthest = 1, 0, 0
    for _ in range(weaver.most_expansions):
        weaver.expansions[0] += 1
        count = _expand(weaver, forecast, lanes, to_go, intent, index, count)
        index = heap.pop(weaver.open)
        while nodes[index].cost > weaver.least_cost[nodes[index].state]:
            index = heap.pop(weaver.open)
        if nodes[index].arrived or nodes[index].ahead > nodes[furthest].ahead:
            furthest = index
            if nodes[index].arrived or nodes[index].ahead == forecast.window:
                break
    for node in nodes[:count]:
        weaver.least_cost[node.state] = _UNSEEN
    _adopt(weaver, forecast, robot, furthest)


@inlined
def _expand(
    weaver: Weaver,
    forecast: Forecast,
    lanes: Distances,
    to_go: Array,
    intent: Record,
    index: int,
    count: int,
) -> int:
    node = weaver.nodes[index]
    ahead = node.ahead + 1
    for action in range(5):
        cell = onward(lanes.roads, node.cell, action, intent.goal)
        if cell == NOWHERE:
            continue
        cost = node.cost + move_cost(forecast, lanes, node.cell, cell, action, ahead)
        arrived = cell == intent.goal and intent.dwell != RESTS
        if arrived:
            for later in range(ahead + 1, min(ahead + intent.dwell, forecast.window) + 1):
                cost += move_cost(forecast, lanes, cell, cell, 0, later) - WAIT_COST
        elif cell == intent.goal and action == 0:
            cost -= WAIT_COST
        state = unsigned(node.state + weaver.strides[action])
        if cost < weaver.least_cost[state]:
            weaver.least_cost[state] = cost
            child = weaver.nodes[count]
            child.cell = cell
            child.cost = cost
            child.state = state
            child.parent = index
            child.ahead = ahead
            child.action = action
            child.arrived = arrived
            total = cost + signed(to_go[unsigned(cell)])
            heap.push(weaver.open, (total << 6) + forecast.window - ahead, count)  # ties: furthest
            count += 1
    return count


@inlined
def _adopt(weaver: Weaver, forecast: Forecast, robot: int, index: int) -> None:
    now, end, intent = forecast.clock[0], weaver.nodes[index], forecast.intents[robot]
    while index:
        node = weaver.nodes[index]
        intend(forecast, robot, now + node.ahead, node.cell, node.action)
        index = node.parent
    if end.arrived:
        for ahead in range(end.ahead + 1, min(end.ahead + intent.dwell, forecast.window) + 1):
            intend(forecast, robot, now + ahead, end.cell, 0)
    intent.searched = now


@routine
def lengthen(forecast: Forecast, lanes: Distances, robot: int) -> None:
    """Between searches, keep a path as long as the window with the best single move."""
    intent, now = forecast.intents[robot], forecast.clock[0]
    end = cell_at(forecast, robot, intent.until)
    if (end == intent.goal and intent.dwell != RESTS) or intent.until >= now + forecast.window:
        return
    to_go, ahead = lanes.steps[table_row(lanes, intent.goal)], intent.until + 1 - now
    least, choice = 1 << 62, 0
    for action in range(5):
        cell = onward(lanes.roads, end, action, intent.goal)
        if cell != NOWHERE:
            total = move_cost(forecast, lanes, end, cell, action, ahead) + signed(to_go[cell])
            if total < least:
                least, choice = total, action
    intend(forecast, robot, now + ahead, lanes.roads.moves[end, choice], choice)
