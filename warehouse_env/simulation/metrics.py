"""The monitor's counts as users read them."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from warehouse_env.layout.grid import Layout
from warehouse_env.simulation.coordinator.book import extent_of
from warehouse_env.simulation.floor.state import Outcome
from warehouse_env.simulation.monitor.state import (
    BUCKETS_PER_DOUBLING,
    EXACT_WAITS,
    LOG_ROWS,
    STALL_STEPS,
    STARVATION_FACTOR,
    Monitor,
    Trouble,
)
from warehouse_env.simulation.rules import Task
from warehouse_env.simulation.world import World
from warehouse_env.support.jit import Array, kernel


@dataclass(frozen=True)
class Incident:
    """When, where and who."""

    kind: str  # violation, deadlock, stall, starvation or safety_stop
    step: int
    robots: tuple[int, ...]
    cells: tuple[tuple[int, int], ...]  # where each stood; for a safety stop, what it wanted
    behind: tuple[int, ...] = ()  # robots queued behind a deadlock


def metrics(world: World) -> dict[str, Any]:
    monitor, step = world.monitor, int(world.clock[0])
    totals = dict(zip(monitor.totals.dtype.names or (), monitor.totals.item(), strict=True))
    troubles, outcomes = monitor.troubles["incidents"].tolist(), monitor.outcomes.tolist()
    rated_steps = max(step - world.rules.warmup_steps, 1)
    frozen = step - totals["moving_step"] >= STALL_STEPS
    deadlocks = monitor.log[Trouble.DEADLOCK]
    return {
        "steps": step,
        "delivered": totals["delivered"],
        "orders_per_hour": 3600 * totals["rated_delivered"] / rated_steps,
        "goals": totals["goals"],
        "throughput": totals["rated_goals"] / rated_steps,
        **_one_shot_metrics(world, step),
        "safety_stops": outcomes[Outcome.STOPPED],
        "yields": outcomes[Outcome.YIELDED],
        "invalid_moves": totals["invalid_moves"],
        "violations": troubles[Trouble.VIOLATION],
        "wait_cycles": totals["wait_cycles"],
        "deadlocks": troubles[Trouble.DEADLOCK],
        "first_deadlock": int(deadlocks["step"][0]) if troubles[Trouble.DEADLOCK] else None,
        "stalls": troubles[Trouble.STALL],
        "frozen_from": totals["moving_step"] if frozen else None,
        "starved": len(_starved(monitor)),
        "decay_ratio": _decay_ratio(world, totals, step),
        "messages_lost": int(world.floor.tally["messages_lost"][0]),
        "deaths": int(world.floor.tally["deaths"][0]),
        "false_deaths": totals["false_deaths"],
        "duplicate_deliveries": totals["duplicates"],
        **_order_metrics(world, totals, step),
        **_trip_metrics(monitor, totals, step),
        "robot_steps_moving": outcomes[Outcome.MOVED],
        "robot_steps_waiting": outcomes[Outcome.WAITED] - totals["idle"],
        "robot_steps_idle": totals["idle"],
        "robot_steps_missed": outcomes[Outcome.MISSED],
        "robot_steps_serving": outcomes[Outcome.SERVED],
        "robot_steps_down": outcomes[Outcome.DOWN],
        "trajectory_hash": f"{totals['trajectory']:016x}",
    }


def incidents(monitor: Monitor, layout: Layout) -> list[Incident]:
    found = []
    for trouble in Trouble:
        rows = monitor.log[trouble, : monitor.troubles["logged"][trouble]].tolist()
        for _, group in groupby(rows, key=lambda row: row[0]):
            _, steps, robots, cells, behind = map(np.array, zip(*group, strict=True))
            places = tuple(map(tuple, layout.positions(cells[~behind]).tolist()))
            members, queue = (tuple(robots[part].tolist()) for part in (~behind, behind))
            found.append(Incident(trouble.name.lower(), int(steps[0]), members, places, queue))
    for robot in _starved(monitor)[:LOG_ROWS].tolist():
        watch = monitor.robots[robot]
        place = divmod(int(watch.overdue_cell), layout.width)
        found.append(Incident("starvation", int(watch.overdue_step), (robot,), (place,)))
    return sorted(found, key=lambda incident: incident.step)


def _starved(monitor: Monitor) -> Array:
    """The robots with a trip that took far too long, even for a fleet as slow as this one."""
    mean_trip = monitor.totals["trip_steps"][0] / max(monitor.totals["rated_goals"][0], 1)
    allowed = STARVATION_FACTOR * max(mean_trip, STALL_STEPS)
    return np.flatnonzero(monitor.robots["most_overdue"] > allowed)


def _decay_ratio(world: World, totals: dict[str, int], step: int) -> float | None:
    """Goals in the last quarter of the steps, over those in the first."""
    steps, goals, bits = step - world.rules.warmup_steps, totals["rated_goals"], totals["mark_bits"]
    if world.rules.task == Task.ONE_SHOT or steps < 4:
        return None
    marks = world.monitor.goal_marks

    def goals_by(time: int) -> float:
        place, past = divmod(time, 1 << bits)
        low, high = marks[place : place + 2].tolist()
        return low + (high - low) * past / (1 << bits)

    first = goals_by(steps // 4)
    return (goals - goals_by(steps - steps // 4)) / first if first else None


def _one_shot_metrics(world: World, step: int) -> dict[str, Any]:
    if world.rules.task != Task.ONE_SHOT:
        return dict.fromkeys(("sum_of_costs", "makespan", "solved"))
    # A robot's cost is the step of its last arrival; one that is not there has cost every step.
    costs = np.minimum(world.monitor.robots["away_step"] + 1, step)
    solved = np.array_equal(world.floor.robots["cell"], world.fleet.robots["goal"])
    return {"sum_of_costs": int(costs.sum()), "makespan": int(costs.max()), "solved": solved}


def _order_metrics(world: World, totals: dict[str, int], step: int) -> dict[str, Any]:
    """Open orders count at their age. Otherwise giving up would give the best waits."""
    monitor, (base, oldest, count, *_) = world.monitor, extent_of(world.book)
    receipts = monitor.receipts[oldest - base : count - base]
    eldest = next((step - int(each.created) for each in receipts if not each.delivered), None)
    (unpicked, picks_due), (undelivered, due) = monitor.backlogs.tolist()
    orders = totals["rated_delivered"] + undelivered
    pickups = totals["rated_pickups"] + unpicked
    return {
        "orders": count,
        "orders_open": count - totals["delivered"],
        "oldest_open_order": eldest,
        "pickup_wait_mean": _mean(totals["pickup_wait"] + unpicked * step - picks_due, pickups),
        "order_wait_mean": _mean(totals["order_wait"] + undelivered * step - due, orders),
        "order_wait_p95": (
            int(_wait_at(monitor.waits, receipts, step, orders // 20)) if orders else None
        ),
        "order_wait_max": max(totals["longest_order_wait"], eldest or 0) if orders else None,
    }


def _trip_metrics(monitor: Monitor, totals: dict[str, int], step: int) -> dict[str, Any]:
    under_way = step - monitor.robots["trip_start"][monitor.robots["working"]]
    return {
        "trip_mean": _mean(
            totals["trip_steps"] + int(under_way.sum()), totals["rated_goals"] + len(under_way)
        ),
        "trip_max": int(under_way.max(initial=totals["longest_trip"])),
    }


def _mean(total: int, count: int) -> float | None:
    return total / count if count else None


@kernel
def _wait_at(histogram: Array, receipts: Array, step: int, longer: int) -> int:
    """The wait that so many others exceed or equal. Only that many open orders are looked at."""
    row = 0
    for bucket in range(min(len(histogram) - 1, step), -1, -1):
        wait = bucket
        if bucket > EXACT_WAITS:
            wait = round(EXACT_WAITS * 2 ** ((bucket - EXACT_WAITS) / BUCKETS_PER_DOUBLING))
        while row < len(receipts) and step - receipts[row].created >= wait:
            longer -= not receipts[row].delivered
            if longer < 0:
                return step - receipts[row].created
            row += 1
        longer -= histogram[bucket]
        if longer < 0:
            return wait
    return 0
