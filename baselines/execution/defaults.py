"""Settles the options that were left to `auto`, for one planner and one episode."""

import numpy as np

from baselines.execution.planner import Planner, Setup
from baselines.execution.rules import ExecutionRules, TrafficRule
from baselines.search.pibt.state import DeadEnds
from baselines.search.query import NO_WINDOW
from warehouse_env import View
from warehouse_env.layout.grid import NOWHERE

_ROUTE_LENGTH = 8
_ONE_SHOT_BUDGET = 20_000_000
_DEAD_ENDS = {
    "off": DeadEnds.OFF,
    "bays": DeadEnds.BAYS,
    "blind": DeadEnds.POCKETS,
    "corridors": DeadEnds.CORRIDORS,
}


def choose_interface(planner: Planner) -> dict[str, int]:
    """Routes, unless an option asks for a way of execution that has only single moves."""
    options = planner.options
    by_graph = options.traffic == "graph" or (
        options.traffic == "auto" and options.window is not None
    )
    if not by_graph or options.silent_robots == "trust":
        return {}
    return {"route_length": min(max(_ROUTE_LENGTH, options.route_moves or 0), 32)}


def choose_setup(planner: Planner, view: View, seed: int | None) -> Setup:
    options, one_shot = planner.options, view.task == "one_shot"
    window = options.window
    if window == "auto" and (window := planner.default_window(view)) is not None:
        window = max(window, options.replan_period or 1)
    least_budget = _ONE_SHOT_BUDGET if one_shot and window is None else 200_000
    usual = DeadEnds.CORRIDORS if one_shot else DeadEnds.POCKETS
    sidings = planner.coordinated and options.recovery and _needs_sidings(view)
    return Setup(
        window=window or NO_WINDOW,
        period=options.replan_period or planner.default_period(view, window or NO_WINDOW),
        budget=options.budget or max(8000 * len(view.agents), least_budget),
        dead_ends=_DEAD_ENDS.get(options.dead_ends, usual),
        endpoint_rule=options.endpoint_rule and not sidings,
        fallback=options.fallback and (planner.falls_back_on_one_shot or not one_shot),
        random=np.random.default_rng(seed),
    )


def choose_rules(planner: Planner, view: View, setup: Setup) -> ExecutionRules:
    options, traffic, window = planner.options, planner.options.traffic, setup.window
    one_by_one = window == NO_WINDOW and planner.avoids_moving_robots
    if traffic == "auto":
        joint = not one_by_one or view.task == "one_shot" or view.route_length > 1
        traffic = "graph" if joint else "reservations"
    if traffic == "reservations" and view.route_length > 1:
        raise ValueError("traffic='reservations' releases single moves: it needs route_length=1.")
    return ExecutionRules(
        window=window,
        horizon=NO_WINDOW if planner.searches_past_window else window,
        traffic=TrafficRule[traffic.upper()].value,
        routes=view.route_length > 1 and traffic == "graph",
        coordinated=planner.coordinated,
        share_goals=planner.shares_goals,
        piecemeal=one_by_one and traffic != "graph",
        trust_silent=options.silent_robots == "trust",
        replan_on_change=options.replan_on_change,
        recovery=options.recovery,
        frees_stuck=options.recovery and setup.fallback,
        one_shot=view.task == "one_shot",
        lease_steps=view.heartbeat_timeout_steps,
    )


def _needs_sidings(view: View) -> bool:
    """Whether orders send robots to and fro in one lane, where only its bays let them pass."""
    if view.task != "orders" or len(view.agents) < 2:
        return False
    layout = view.layout
    beside = layout.neighbours[~layout.is_bay, 1:]
    ways = ((beside != NOWHERE) & ~layout.is_bay[beside]).sum(axis=1)
    return bool(ways.max(initial=0) <= 2)
