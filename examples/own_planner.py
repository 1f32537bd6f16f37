"""Plug a planner of your own into the execution layer: starts and goals in, timed paths out.

    python examples/own_planner.py
    fleetgym compare --policy examples.own_planner:in_turn --policy whca

Station turns, replanning, lost messages, dead robots and closures are handled for you.
"""

import baselines
import warehouse_env


@baselines.planner
def in_turn(problem):
    """Each robot takes the best path for ten steps that the robots before it leave free."""
    taken, paths = set(), []  # (step, cell), and (step, from, to)
    for start, goal in zip(problem.starts, problem.goals, strict=True):
        to_go = problem.view.distances_to(goal)
        ways = {start: [start]}  # the best way to each cell so far
        for step in range(1, 11):
            ways = {
                cell: [*way, cell]
                for way in sorted(ways.values(), key=lambda way: -to_go[way].sum())
                for cell in problem.successors(way[-1], goal)
                if (step, cell) not in taken and (step, cell, way[-1]) not in taken
            }
        if not ways:
            return None  # PIBT plans this call instead
        path = min(ways.values(), key=lambda way: to_go[way].sum())
        taken |= set(enumerate(path)) | set(zip(range(1, 11), path, path[1:], strict=False))
        paths.append(path)
    return paths


def main(steps=600):
    env = warehouse_env.parallel_env(robots=10, message_loss=0.1, max_cycles=steps)
    policy = in_turn(replan_period=3)
    observations, _ = env.reset(seed=0)
    policy.reset(env.view(), seed=0)
    while env.agents:
        observations, *_ = env.step(policy.act(observations, env.view()))
    metrics = env.metrics()
    print(
        f"{metrics['delivered']} orders, {metrics['safety_stops']} safety stops", policy.counters()
    )
    return metrics


if __name__ == "__main__":
    main()
