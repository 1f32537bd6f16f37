"""The compiled engine beside real Flatland: equal state and rewards at every step.

`python -m tests.flatland_bridge.differential 0 500` runs those generated scenarios, and
`python -m tests.flatland_bridge.differential FOLDER` every scenario file in a folder, under the
installed Flatland. The tests run a slice.
"""

import sys
from pathlib import Path
from unittest import mock

import numpy as np

import flatland_bridge
from baselines import make
from flatland_bridge.settings import Recipe

DRIVERS = ("random", "masked", "sipp(step_expansions=20000)")


def in_reading_order(items=()):
    """4.2.6 takes the first of a set of waypoints, which differs from process to process."""
    if isinstance(items, set) and all(hasattr(each, "direction") for each in items):
        return sorted(items, key=lambda each: (each.position, each.direction))
    return list(items)


def driver(name, env, seed):
    rng = np.random.default_rng(seed)
    if name in ("random", "masked"):
        # Even odds would leave trains standing for most of the time.
        odds = np.array([2, 3, 3, 3, 1]) * rng.uniform(0.3, 1, 5)

        def act(observations, infos):
            masks = np.array([info["action_mask"] for info in infos.values()]) | (name == "random")
            draws = np.where(masks, np.log(odds) + rng.gumbel(size=masks.shape), -np.inf)
            return dict(zip(infos, draws.argmax(axis=1).tolist(), strict=True))

        return act
    policy = make(name)
    policy.reset(env.view(), seed)
    return lambda observations, infos: policy.act(observations, env.view())


@mock.patch("flatland.envs.rewards.list", in_reading_order, create=True)
def compare(name, seed, **settings):
    """Raises at the first difference. Returns the metrics."""
    rules = flatland_bridge.require_flatland()
    ours, theirs = (
        flatland_bridge.parallel_env(engine=engine, rules=rules, **settings)
        for engine in ("compiled", "flatland")
    )
    theirs.reset(seed=seed)
    observations, infos = ours.reset(seed=seed)
    np.testing.assert_equal(ours.view()._asdict(), theirs.view()._asdict())
    act = driver(name, ours, seed)
    while theirs.agents:
        actions = act(observations, infos)
        observations, rewards, *ends, infos = ours.step(actions)
        _, paid, *their_ends, _ = theirs.step(actions)
        view, real = ours.view(), theirs.view()
        for number in np.flatnonzero(view.trains != real.trains)[:1]:
            raise AssertionError(view.step, number, view.trains[number], real.trains[number])
        assert (view.served == real.served).all(), view.step
        assert (ends, ours.agents) == (their_ends, theirs.agents), view.step
        gaps = np.subtract([*rewards.values()], [*paid.values()])
        assert abs(gaps).max() < 1e-6, (view.step, abs(gaps).argmax(), abs(gaps).max())
    mine, real = ours.metrics(), theirs.metrics()
    for metrics in (mine, real):  # visits that cost alike may split their price differently
        metrics["penalty_stops_late"] += metrics.pop("penalty_stops_early")
    for key in real.keys() - {"trajectory_hash", "flatland_version"}:
        assert abs(mine[key] - real[key]) <= 1e-9 * max(abs(real[key]), 1), key
    np.testing.assert_array_equal(ours.congestion(), theirs.congestion())
    return mine


def draw(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    recipe = Recipe(
        size=pick(30, 30, 36, 45),
        cities=pick(2, 3, 4, 6),
        tracks=pick(1, 2, 3),
        platforms=pick(1, 2),
        trains=pick(1, 3, 6, 10, 20),
        stops=pick(0, 1, 2),
        breakdown_rate=pick(0, 0.002, 0.01, 0.05),
        departure_delay_rate=pick(0, 0.1, 0.7),
    )
    return {
        "scenario": recipe,
        "map_seed": seed,
        "generator": "flatland" if seed % 5 == 4 else "fleetgym",
        "malfunctions": pick("seeded", "saved", "saved", "off"),
    }


def check_generated(seed):
    return compare(DRIVERS[seed % 3], seed, **draw(seed))


def check_file(path, name):
    return compare(name, 0, scenario=path, malfunctions="saved")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        jobs = [(check_generated, seed) for seed in range(*map(int, sys.argv[1:]))]
    else:
        files = sorted(
            set(Path(sys.argv[1]).rglob("*.pkl")) - set(Path(sys.argv[1]).rglob("stations.pkl"))
        )
        jobs = [(check_file, path, DRIVERS[n % 3]) for n, path in enumerate(files)]
    failures = 0
    for check, *arguments in jobs:
        try:
            check(*arguments)
        except Exception as error:
            failures += 1
            print(*arguments, repr(error)[:400], flush=True)
    print(f"{failures} of {len(jobs)} differ under Flatland {flatland_bridge.require_flatland()}")
    sys.exit(failures > 0)
