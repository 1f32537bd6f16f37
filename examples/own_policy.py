"""From a policy of your own to its place in the report.

python examples/own_policy.py
fleetgym compare small --policy examples/own_policy.py:greedy --policy pibt --policy ecbs
"""

import random
from dataclasses import dataclass

import baselines


def greedy(observations, view):
    """Each robot takes the free cell nearest its goal, with enough noise to break a standoff."""
    actions, taken = {}, set(view.cells)
    for robot, agent in enumerate(view.agents):
        cells = view.moves[view.cells[robot]]
        steps = view.distances(cells, view.goal[robot])
        allowed = [0] + [a for a in range(1, 5) if view.action_masks[robot, a] and steps[a] >= 0]
        free = [a for a in allowed if a == 0 or cells[a] not in taken]
        actions[agent] = min(free, key=lambda a: steps[a] + random.gauss(0, 0.5))
        taken.add(cells[actions[agent]])
    return actions


@dataclass
class Arguments:
    seeds: int = 5
    max_cycles: int = 1000
    rivals: tuple[str, ...] = ("pibt", "ecbs")
    out: str = "results"


def main(arguments: Arguments) -> None:
    results = baselines.evaluate(
        [greedy, *arguments.rivals],
        "small",
        arguments.seeds,
        max_cycles=arguments.max_cycles,
        out=arguments.out,
    )
    print(results)
    print(f"Open {arguments.out}/report.html")


if __name__ == "__main__":
    main(Arguments())
