"""What each metric and setting is called on a chart, and which way is better."""

PENALTY = "penalty_"
TIMINGS = ("cpu_ms_per_step", "cpu_seconds", "decision_ms_median", "decision_ms_p95")
_LOWER_IS_BETTER = {
    "sum_of_costs": "sum of costs",
    "cost_ratio": "cost over the lower bound",
    "makespan": "makespan",
    "order_wait_mean": "mean wait, s",
    "order_wait_p95": "p95 wait, s",
    "order_wait_max": "longest wait, s",
    "pickup_wait_mean": "mean wait for pickup, s",
    "orders_open": "open orders",
    "trip_mean": "mean trip, s",
    "trip_max": "longest trip, s",
    "safety_stops": "safety stops",
    "deadlocks": "deadlocks",
    "deadlocked": "deadlocked trains",
    "charged_halts": "charged halts",
    "starved": "starved robots",
    "frozen": "frozen runs",
    "cpu_ms_per_step": "CPU, ms a step",
    "cpu_seconds": "CPU, s a run",
    "decision_ms_median": "median decision, wall ms",
    "decision_ms_p95": "p95 decision, wall ms",
}
_HEADINGS = _LOWER_IS_BETTER | {
    "orders_per_hour": "orders an hour",
    "throughput": "goals a step",
    "decay_ratio": "last / first quarter",
    "solved": "solved runs",
    "message_loss": "share of messages lost",
    "miss_probability": "share of steps missed",
    "order_rate": "orders offered a step",
    "fault_rate": "deaths a robot-step",
    "burst_steps": "mean outage, steps",
    "max_cycles": "steps in a run",
}


def heading(name: str) -> str:
    return _HEADINGS.get(name, name.removeprefix(PENALTY).replace("_", " "))


def is_cost(metric: str) -> bool:
    """Whether lower is better."""
    return metric in _LOWER_IS_BETTER or metric.startswith(PENALTY)
