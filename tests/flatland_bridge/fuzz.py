"""Random railways, fleets and malfunctions under `sipp_lns`, which must never deadlock.

`python tests/flatland_bridge/fuzz.py 0 300` runs those seeds; the slow tests run a slice.
"""

import itertools
import sys

import numpy as np

import flatland_bridge
from baselines import make
from flatland_bridge.settings import Recipe

RULES = ("4.2.6", "4.3.0")
_CHECK_EVERY = 10  # steps


def draw(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    recipe = Recipe(
        size=pick(25, 30, 40, 40, 50),
        cities=pick(2, 3, 4, 6),
        tracks=pick(1, 2, 2, 3),
        platforms=pick(1, 2, 3),
        trains=pick(2, 8, 15, 25, 50),
        stops=pick(0, 0, 1, 2),
        breakdown_rate=pick(0, 0.002, 0.005, 0.01, 0.03),
        departure_delay_rate=pick(0, 0.1, 0.5),
    )
    return recipe, {"effort": pick(0, 0.05, 0.2, 1), "caution": pick(0, 1, 1, 5)}


def check_schedule(policy, view):
    """Every train on the map has a plan from its cell to its target, and no two plans conflict."""
    resources, held, moves = view.network.nodes["resource"], {}, set()
    for number, state in enumerate(view.trains):
        path = policy._dispatcher.schedule.path(number)
        if state.node >= 0:
            assert path["node"][0] == state.node
            target = view.timetable.services[number].target
            assert view.timetable.distances[target, path["node"][-1]] == 0
        visits = np.c_[resources[path["node"]], path["enter"], path["leave"]].tolist()
        for resource, enter, leave in visits:
            for step in range(max(enter, view.step), leave):
                assert held.setdefault((resource, step), number) == number
        for (here, _, leave), (there, enter, _) in itertools.pairwise(visits):
            assert leave == enter > view.step
            assert (there, here, enter) not in moves
            moves.add((here, there, enter))


def run(seed):
    """The metrics of one scenario. It raises at a broken schedule or a deadlock."""
    recipe, options = draw(seed)
    env, policy = (
        flatland_bridge.parallel_env(recipe, rules=RULES[seed % 2]),
        make("sipp_lns", **options),
    )
    observations, _ = env.reset(seed=seed)
    policy.reset(env.view(), seed=seed)
    while env.agents:
        actions = policy.act(observations, env.view())
        if env.view().step % _CHECK_EVERY == 0:
            check_schedule(policy, env.view())
        observations, *_ = env.step(actions)
    metrics = env.metrics()
    assert metrics["deadlocked"] == 0, f"{metrics['deadlocked']} trains are deadlocked"
    return metrics


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    failures = delivered = trains = 0
    for seed in seeds:
        try:
            metrics = run(seed)
        except Exception as error:
            failures += 1
            print(seed, repr(error), *draw(seed), flush=True)
        else:
            delivered, trains = delivered + metrics["delivered"], trains + metrics["trains"]
    print(f"{failures} of {len(seeds)} scenarios failed; {delivered} of {trains} trains got home")
    sys.exit(failures > 0)
