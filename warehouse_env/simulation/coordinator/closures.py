"""Closures drain: robots drive out but not in, and the cells close once no reach touches them."""

from warehouse_env.config.schedule import REOPEN
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.layout.motion import Access, MotionGraph
from warehouse_env.simulation.coordinator.reach import mark_reach, publish
from warehouse_env.simulation.coordinator.state import Closures, Fleet
from warehouse_env.support.jit import inlined, routine


@routine
def update_closures(closures: Closures, fleet: Fleet, graph: MotionGraph, step: int) -> None:
    summary = fleet.summary[0]
    while summary.next_change < len(closures.changes):
        change = closures.changes[summary.next_change]
        if change.step > step:
            break
        summary.next_change += 1
        closures.state[change.cell] = Access.OPEN if change.closure == REOPEN else Access.CLOSING
        closures.closure_of[change.cell] = change.closure
        publish(closures, graph, change.cell)
        if change.closure != REOPEN:
            closures.closing[summary.closing] = change.cell
            summary.closing += 1
    if summary.closing:
        _hold_occupied(closures, fleet, graph, step)
        summary.closing = _close_the_rest(closures, graph, summary.closing, step)


@inlined
def _hold_occupied(closures: Closures, fleet: Fleet, graph: MotionGraph, step: int) -> None:
    """Hold each closure that a reach touches, and those that such a robot may need as a way out."""
    marks, queue = closures.marks, closures.queue
    mark_reach(fleet, marks, True)
    head = tail = 0
    for cell in closures.closing[: fleet.summary[0].closing]:
        if marks[cell] and closures.state[cell] == Access.CLOSING:
            queue[tail] = cell
            tail += 1
    while head < tail:
        closures.held_at[closures.closure_of[queue[head]]] = step
        for cell in graph.neighbours[queue[head]]:
            if cell != NOWHERE and closures.state[cell] == Access.CLOSING and not marks[cell]:
                marks[cell] = True
                queue[tail] = cell
                tail += 1
        head += 1
    mark_reach(fleet, marks, False)
    for cell in queue[:tail]:
        marks[cell] = False


@inlined
def _close_the_rest(closures: Closures, graph: MotionGraph, count: int, step: int) -> int:
    """Returns how many cells are still closing."""
    kept = 0
    for place in range(count):
        cell = closures.closing[place]
        if closures.state[cell] != Access.CLOSING:
            continue
        if closures.held_at[closures.closure_of[cell]] == step:
            closures.closing[kept] = cell
            kept += 1
        else:
            closures.state[cell] = Access.CLOSED
            publish(closures, graph, cell)
    return kept
