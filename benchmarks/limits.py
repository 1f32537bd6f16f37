"""Time and memory at ten times the usual size, over a million steps, and under overload.

`python -m benchmarks.limits [NAME...]`. Each case runs in a process of its own, in CPU seconds.
"""

import resource
import subprocess
import sys
import time

import numpy as np

import baselines
import warehouse_env

TEN_PARISES = "random(height=810, width=810, density=0.25)"
LARGE = {
    "map": {"map": TEN_PARISES, "task": "goals", "robots": 1000},
    "fleet": {"map": TEN_PARISES, "task": "goals", "robots": 100_000, "goal_cells": 1000},
    "orders": {"map": "warehouse(block_rows=100, block_columns=100)", "robots": 1000},
    "cells": {"map": "random(height=2048, width=2048)", "task": "goals", "robots": 100},
}


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timed(call, *arguments, **keywords):
    began = time.process_time()
    return call(*arguments, **keywords), time.process_time() - began


def drive(env, policy, steps):
    """Seconds a step in the environment, and in the policy."""
    stepping = acting = 0.0
    for _ in range(steps):
        actions, seconds = timed(policy.act, {}, env.view())
        acting, stepping = acting + seconds, stepping + timed(env.step, actions)[1]
    return stepping / steps, acting / steps


def large(name):
    settings = LARGE[name] | {"order_rate": 5}
    if count := settings.get("goal_cells"):
        layout = warehouse_env.load_layout(settings["map"])
        cells = np.random.default_rng(0).choice(layout.largest_part, count, replace=False)
        settings["goal_cells"] = layout.positions(cells)
    env, making = timed(warehouse_env.parallel_env, **settings)
    print(f"{name}: make {making:.2f} s", flush=True)
    for policy_name in ("pibt", "flow"):
        policy = baselines.make(policy_name)
        _, reset = timed(env.reset, seed=0)
        _, set_up = timed(policy.reset, env.view(), seed=0)
        first = sum(drive(env, policy, 1))
        stepping, acting = drive(env, policy, 10)
        print(
            f"  {policy_name}: reset {reset:.1f} s, set-up {set_up + first:.1f} s,"
            f" step {1e3 * stepping:.0f} ms, act {1e3 * acting:.0f} ms, {peak_mb():.0f} MB",
            flush=True,
        )


def million():
    faults = {"message_loss": 0.1, "fault_rate": 1e-4, "repair_steps": 60, "route_length": 4}
    env = warehouse_env.parallel_env(max_cycles=10**6, order_rate=0.08, **faults)
    policy = baselines.make("flow")
    env.reset(seed=0)
    policy.reset(env.view(), seed=0)
    for _ in range(4):
        seconds, metrics = sum(drive(env, policy, 250_000)), env.metrics()
        shown = {key: metrics[key] for key in ("steps", "delivered", "orders_open", "safety_stops")}
        print(f"million: {1e6 * seconds:.0f} us a step, {peak_mb():.1f} MB, {shown}", flush=True)


def overload():
    def walk(view, robots, orders):
        return view.distances(view.cells[robots, None], orders["pickup"])

    for allocator in ("nearest", "hungarian", "cost_aware", walk, None):
        env = warehouse_env.parallel_env(order_rate=200, max_cycles=10**6, allocator=allocator)
        policy, costs = baselines.make("flow"), []
        env.reset(seed=0)
        policy.reset(env.view(), seed=0)
        for _ in range(10):
            began = time.process_time()
            for _ in range(1000):
                if allocator is None and len(free := env.view().free_robots):
                    oldest = env.view().oldest_pending(len(free))
                    env.assign(zip(free, oldest["number"], strict=False))
                env.step(policy.act({}, env.view()))
                backlog = env.metrics()["orders_open"]
            costs.append(f"{1e3 * (time.process_time() - began):.0f} us at {backlog:,}")
        print(f"overload, {getattr(allocator, '__name__', allocator)}: {costs[1]}; {costs[-1]}")


if __name__ == "__main__":
    if len(names := sys.argv[1:] or [*LARGE, "million", "overload"]) > 1:
        for each in names:
            subprocess.run([sys.executable, "-m", "benchmarks.limits", each], check=True)
    elif names[0] in LARGE:
        large(names[0])
    else:
        {"million": million, "overload": overload}[names[0]]()
