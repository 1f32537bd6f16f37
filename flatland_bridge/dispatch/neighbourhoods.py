"""Which trains to replan together."""

import numpy as np

from flatland_bridge.dispatch.schedule import Schedule

_LARGEST = 8
_NEAR_STEPS = 20  # with breakdowns about, a train this near may be in the way too


def neighbourhood(schedule: Schedule, centre: int, random: np.random.Generator) -> list[int]:
    """A train and a few of those in its way, in the order in which to replan them."""
    others = int(random.integers(_LARGEST))
    if not others:
        return [centre]
    path, start = schedule.path(centre), schedule.starts[centre]
    if random.random() < 0.7:
        # Look along the same route without its halts, at another time when it could set off.
        waits = np.maximum(path["leave"] - path["ready"], 0)
        waited = np.cumsum(waits)
        if start["on_map"]:
            shift = random.integers(waited[-1] + 1) * random.integers(2)
        else:
            shift = -random.integers(path["enter"][0] - start["ready"] + 1)
        path["enter"] += shift - waited + waits
        path["leave"] += shift - waited
    near = int(random.integers(1, _NEAR_STEPS + 1)) if len(schedule.prices.outlasts) else 1
    in_the_way = schedule.in_the_way(path, near)
    group = [centre, *random.permutation(in_the_way[in_the_way != centre])[:others].tolist()]
    if random.random() < 0.3:
        random.shuffle(group)
    return group
