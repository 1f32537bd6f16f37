"""The warehouse as a `Domain`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from baselines.compare.experiment.fingerprints import package_digest
from baselines.domain import Domain
from baselines.policy.interface import granted
from baselines.policy.registry import BUILT_IN, make
from baselines.replay.warehouse import WarehouseCamera
from warehouse_env import SCENARIOS, Kind, Settings, View, WarehouseEnv, load_settings
from warehouse_env.api.sample import sample_view
from warehouse_env.config.problem import CheckedProblem, build_problem
from warehouse_env.support.files.digests import file_digest
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import parse_call

# `run` takes the last.
DEFAULT_POLICIES = ("pibt", "right_of_way", "learned_local", "learned", "flow")
_SAMPLED_GOALS = 128
_KEEPING_UP = 0.97  # of the orders, delivered
_TROUBLES = ("safety_stops", "deadlocks", "starved")
_LIFELONG = ("throughput", "goals", "trip_mean", "trip_max", "decay_ratio", *_TROUBLES)
_WAITS = ("order_wait_mean", "order_wait_p95", "order_wait_max", "pickup_wait_mean")
_METRICS = {
    "goals": _LIFELONG,
    "orders": ("orders_per_hour", "delivered", "orders_open", *_WAITS, *_LIFELONG),
    "one_shot": ("sum_of_costs", "cost_ratio", "makespan", "solved", *_TROUBLES),
}
_GRAVEST_FIRST = ("deadlock", "starvation", "safety_stop", "stall")


def _columns(metrics: Mapping[str, Any]) -> tuple[str, ...]:
    troubles = (*_TROUBLES, "frozen")
    if metrics["solved"] is not None:
        return ("sum_of_costs", "solved", "cost_ratio", "makespan", *troubles)
    if metrics["task"] == "orders":
        return ("orders_per_hour", *troubles, "decay_ratio", "order_wait_mean", "order_wait_p95")
    return ("throughput", *troubles, "decay_ratio", "trip_mean", "trip_max")


def _review(env: WarehouseEnv, row: Mapping[str, Any]) -> dict[str, Any]:
    found = {"frozen": row["frozen_from"] is not None, **_first_trouble(env, row["frozen_from"])}
    if row["solved"] is None:
        return found
    # What a fallback solved is not the policy's, and a cost means nothing unless all arrived.
    helped = row["solved"] and bool(row.get("policy_fallback_paths"))
    found["solved_by_fallback"] = helped
    if helped or not row["solved"]:
        return found | {"solved": False} | dict.fromkeys(("sum_of_costs", "makespan", "cost_ratio"))
    return found | {"cost_ratio": max(row["sum_of_costs"], 1) / max(row["free_flow"], 1)}


def _first_trouble(env: WarehouseEnv, frozen_from: int | None) -> dict[str, Any]:
    if frozen_from is not None:
        return {"trouble": "freeze", "trouble_step": frozen_from}
    firsts = {each.kind: each.step for each in reversed(env.incidents())}
    kind = next((kind for kind in _GRAVEST_FIRST if kind in firsts), None)
    return {"trouble": kind and kind.replace("_", " "), "trouble_step": kind and firsts[kind]}


def _saturated(mean: Callable[[str], Any]) -> str | None:
    """A fleet keeps up if it leaves few orders open, or no more than it has robots to hold."""
    if not (orders := mean("orders")):
        return None
    few = max((1 - _KEEPING_UP) * orders, min(mean("robots"), orders / 4))
    return "order_wait_mean" if mean("orders_open") <= few else None


def _describe(scenario: str, **settings: Any) -> tuple[Mapping[str, Any], bytes]:
    problem = build_problem(load_settings(scenario, **settings))
    cells = (problem.starts, problem.goals, problem.task_offsets)
    content = [problem.layout.text(), *(part.tolist() for part in cells)]
    return dict(problem.settings), repr(content + _allocator_digests(problem)).encode()


def _interface(policy: Any, scenario: str, /, **settings: Any) -> Mapping[str, Any]:
    world = load_settings(scenario, **settings)
    further = granted(policy, world.given())
    world.changed(**further)  # which says so if they do not fit together
    return further


def _allocator_digests(problem: CheckedProblem) -> list[str]:
    """Of an installed allocator's package, and of the files that its options name."""
    if problem.cost is None or not isinstance(text := problem.settings.allocator, str):
        return []
    files = [file_digest(value) for value in parse_call(text)[1].values() if isinstance(value, str)]
    return [package_digest(problem.cost.__module__.partition(".")[0]), *files]


def _free_flow(env: WarehouseEnv, first: View) -> float | None:
    """The main metric if no robot ever met another, a fault or a closure."""
    settings, robots = env.settings, len(first.agents)
    if settings.task == "one_shot":
        return float(np.maximum(first.distances(first.cells, first.goal), 0).sum())
    if settings.task == "goals":
        trip = _mean_trip(first) if settings.instance is None else 0
        return robots / trip if trip else None
    steps = first.distances(first.layout.pickups[:, None], first.layout.dropoffs)
    round_trip = steps.mean() + steps.min(axis=0).mean() + 2 * settings.service_steps
    metrics = env.metrics()
    return float(3600 * min(robots / round_trip, metrics["orders"] / max(metrics["steps"], 1)))


def _mean_trip(view: View) -> float:
    cells = np.flatnonzero(view.goal_weights)
    goals = np.random.default_rng(0).permutation(cells)[:_SAMPLED_GOALS]
    steps = sum(int(view.distances(cells, goal).sum()) for goal in goals)
    return steps / max(len(goals) * (len(cells) - 1), 1)


def _congestion(env: WarehouseEnv) -> Array:
    return np.where(env.view().layout.kinds == Kind.SHELF, -1, env.heat_maps()["jams"])


def _warm_up(name: str) -> None:
    """The simulation takes longest to compile. While one worker does that, others do planners."""
    if name in BUILT_IN:
        policy, view = make(name), sample_view()
        policy.reset(view, seed=0)
        policy.act({}, view)


WAREHOUSE = Domain(
    name="warehouse",
    scenarios={name: scenario.description for name, scenario in SCENARIOS.items()},
    suffixes=(".yaml", ".yml", ".json", ".scen", ".map", ".txt"),
    make=WarehouseEnv,
    policies=DEFAULT_POLICIES,
    columns=_columns,
    settings=Settings,
    default_scenarios=("dense", "bad_radio", "disrupted"),
    describe=_describe,
    interface=_interface,
    free_flow=_free_flow,
    metrics=lambda settings: _METRICS[settings["task"]],
    review=_review,
    saturated=_saturated,
    congestion=_congestion,
    camera=WarehouseCamera,
    warm_up=_warm_up,
)
