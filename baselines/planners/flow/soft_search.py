"""Soft-constraint space-time A*: a robot's cheapest way to its goal or the end of the window.

Meeting another robot has a price here, where the shared search forbids it. Its states fit in a
small box around the robot, which makes it several times quicker. `flow` runs it for most robots in
every step.
"""

from typing import NamedTuple

import numpy as np

from baselines.planners.flow.guidance_graph import STEP, WAIT_COST
from baselines.planners.flow.local_guidance import (
    LocalGuidance,
    cell_at,
    clashes,
    crossings,
    intend,
)
from baselines.search import heap
from baselines.search.pibt.pockets import breaks_rules
from baselines.search.query import RESTS
from warehouse_env.layout.distances import Distances, steps_from, table_row
from warehouse_env.layout.grid import NOWHERE, OFFSETS
from warehouse_env.layout.motion import onward
from warehouse_env.support.jit import Array, Record, inlined, records, routine, signed, unsigned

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


class SoftSearch(NamedTuple):
    most_expansions: int
    nodes: Array  # NODE
    open: Array  # heap
    least_cost: Array  # the box: (steps, rows, columns), flat
    strides: Array  # (5,) what each action adds to a place in the box
    expansions: Array  # (1,) so far


def new_soft_search(window: int, most_expansions: int) -> SoftSearch:
    side, capacity = 2 * window + 1, 5 * most_expansions + 1
    return SoftSearch(
        most_expansions=most_expansions,
        nodes=np.zeros(capacity, NODE),
        open=heap.new_heap(capacity),
        least_cost=np.full((window + 1) * side * side, _UNSEEN, np.int32),
        strides=np.array([(side + down) * side + right for down, right in OFFSETS]),
        expansions=np.zeros(1, np.int64),
    )


@inlined
def move_cost(
    local: LocalGuidance,
    guidance: Distances,
    source: int,
    cell: int,
    action: int,
    ahead: int,
    delay: int,
) -> int:
    met = clashes(local, source, cell, action, local.clock[0] + ahead)
    lane = signed(guidance.costs[unsigned(source), action]) - STEP
    plain = STEP + (lane * _LANE_SHARE >> _LANE_SHARE_BITS) if action else WAIT_COST
    if local.headway[0] and action:
        plain += local.headway[0] * crossings(local, cell, action, local.clock[0] + ahead)
    return plain + met * local.clash_costs[ahead - delay]


@routine
def search_path(
    search: SoftSearch, local: LocalGuidance, guidance: Distances, pockets: Array, robot: int
) -> None:
    """Give a robot with no path a new one. Out of expansions, it takes the longest so far."""
    nodes, intent = search.nodes, local.intents[robot]
    table = table_row(guidance, intent.goal)
    heap.clear(search.open)
    nodes[0].cell = cell_at(local, robot, local.clock[0] + intent.delay)
    nodes[0].ahead = intent.delay
    nodes[0].state = local.window * (2 * local.window + 2)
    count, index, furthest = 1, 0, 0
    for _ in range(search.most_expansions):
        search.expansions[0] += 1
        count = _expand(search, local, guidance, pockets, table, intent, index, count)
        index = heap.pop(search.open)
        while nodes[index].cost > search.least_cost[nodes[index].state]:
            index = heap.pop(search.open)
        if nodes[index].arrived or nodes[index].ahead > nodes[furthest].ahead:
            furthest = index
            if nodes[index].arrived or nodes[index].ahead == local.window:
                break
    for node in nodes[:count]:
        search.least_cost[node.state] = _UNSEEN
    _adopt(search, local, robot, furthest)


@inlined
def _expand(
    search: SoftSearch,
    local: LocalGuidance,
    guidance: Distances,
    pockets: Array,
    table: int,
    intent: Record,
    index: int,
    count: int,
) -> int:
    node = search.nodes[index]
    ahead = node.ahead + 1
    for action in range(5):
        cell = onward(guidance.graph, node.cell, action, intent.goal)
        if cell == NOWHERE or breaks_rules(pockets, guidance, table, node.cell, cell):
            continue
        cost = node.cost + move_cost(local, guidance, node.cell, cell, action, ahead, intent.delay)
        arrived = cell == intent.goal and intent.dwell != RESTS
        if arrived:
            for later in range(ahead + 1, min(ahead + intent.dwell, local.window) + 1):
                cost += move_cost(local, guidance, cell, cell, 0, later, intent.delay) - WAIT_COST
        elif cell == intent.goal and action == 0:
            cost -= WAIT_COST
        state = unsigned(node.state + search.strides[action])
        if cost < search.least_cost[state]:
            search.least_cost[state] = cost
            child = search.nodes[count]
            child.cell = cell
            child.cost = cost
            child.state = state
            child.parent = index
            child.ahead = ahead
            child.action = action
            child.arrived = arrived
            total = cost + steps_from(guidance, table, cell)
            heap.push(search.open, (total << 6) + local.window - ahead, count)  # ties: furthest
            count += 1
    return count


@inlined
def _adopt(search: SoftSearch, local: LocalGuidance, robot: int, index: int) -> None:
    now, end, intent = local.clock[0], search.nodes[index], local.intents[robot]
    while index:
        node = search.nodes[index]
        intend(local, robot, now + node.ahead, node.cell, node.action)
        index = node.parent
    if end.arrived:
        for ahead in range(end.ahead + 1, min(end.ahead + intent.dwell, local.window) + 1):
            intend(local, robot, now + ahead, end.cell, 0)
    intent.searched = now


@routine
def lengthen(local: LocalGuidance, guidance: Distances, pockets: Array, robot: int) -> None:
    """Between searches, keep a path as long as the window with the best single move."""
    intent, now = local.intents[robot], local.clock[0]
    end = cell_at(local, robot, intent.until)
    if (end == intent.goal and intent.dwell != RESTS) or intent.until >= now + local.window:
        return
    table, ahead = table_row(guidance, intent.goal), intent.until + 1 - now
    least, choice = 1 << 62, 0
    for action in range(5):
        cell = onward(guidance.graph, end, action, intent.goal)
        if cell != NOWHERE and not breaks_rules(pockets, guidance, table, end, cell):
            total = move_cost(local, guidance, end, cell, action, ahead, intent.delay) + steps_from(
                guidance, table, cell
            )
            if total < least:
                least, choice = total, action
    intend(local, robot, now + ahead, guidance.graph.moves[end, choice], choice)
