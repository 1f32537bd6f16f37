"""Hand-drawn railways, saved as Flatland scenario files, and a way to play them."""

import itertools
import pickle
from fractions import Fraction
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

import flatland_bridge
from baselines import make
from flatland_bridge.settings import Recipe

NORTH, EAST, SOUTH, WEST = range(4)
# The pairs of cell sides that each piece of track joins.
PIECES = {
    " ": "",
    "-": "EW",
    "|": "NS",
    "+": "EW NS",
    "#": "EW NS",  # a level-free crossing
    "r": "SE",
    "7": "SW",
    "L": "NE",
    "J": "NW",
    "a": "EW WN",  # switches
    "b": "EW EN",
    "c": "EW WS",
    "d": "EW ES",
    "Y": "WN WS",  # a symmetric switch
    "K": "EN ES",
    "[": "EE",  # dead ends
    "]": "WW",
    "^": "SS",
    "v": "NN",
}
MAPS = {
    "line": ["[--------------]"],
    "siding": ["     r----7     ", "[----a----b----]"],
    "bridge": ["   ^   ", "   |   ", "   |   ", "[--#--]", "   |   ", "   v   "],
    "fork": ["     r---7    ", "[----Y   K---]", "     L---J    "],
    "corridor": [" r--7" + " " * 24 + "r--7 ", "[a--b" + "-" * 24 + "a--b]"],
}
MAPS["crossing"] = [row.replace("#", "+") for row in MAPS["bridge"]]


@pytest.fixture(scope="session")
def flatland_version():
    """For the tests that need Flatland itself."""
    if find_spec("flatland") is None:
        pytest.skip("Flatland is not installed: see docs/install.md")
    return flatland_bridge.require_flatland()


def grid_of(rows):
    grid = np.zeros((len(rows), len(rows[0])), np.uint16)
    for (row, column), piece in np.ndenumerate([list(row) for row in rows]):
        for pair in PIECES[piece].split():
            for side_in, side_out in (pair, pair[::-1]):
                heading = ("NESW".index(side_in) + 2) % 4
                grid[row, column] |= 1 << (15 - 4 * heading - "NESW".index(side_out))
    return grid


@pytest.fixture
def train():
    """A timetable entry. Places are (row, column, heading); stops are (platforms, due, leaves)."""

    def make_train(origin, target, *, speed=1, departs=0, due=100, stops=()):
        return SimpleNamespace(**locals())

    return make_train


@pytest.fixture
def scenario_file(tmp_path, flatland_version):
    """Flatland itself writes it."""
    names = (tmp_path / f"scenario_{number}.pkl" for number in itertools.count())

    def save(map_name, trains, steps=200, breakdowns=(0.0, 0, 0)):
        from flatland.core.env_observation_builder import DummyObservationBuilder
        from flatland.envs.malfunction_generators import MalfunctionParameters, ParamMalfunctionGen
        from flatland.envs.persistence import RailEnvPersister
        from flatland.envs.rail_env import RailEnv
        from flatland.envs.rail_grid_transition_map import RailGridTransitionMap
        from flatland.envs.rail_trainrun_data_structures import Waypoint
        from flatland.envs.timetable_utils import Line, Timetable

        rows = MAPS[map_name]
        rail = RailGridTransitionMap(width=len(rows[0]), height=len(rows))
        rail.grid = grid_of(rows)
        bridges = {(r, row.index("#")) for r, row in enumerate(rows) if "#" in row}

        def places(*configurations):
            return [Waypoint(each[:2], "NESW".index(each[2])) for each in configurations]

        line = Line(
            agent_waypoints={
                number: [
                    places(each.origin),
                    *(places(*stop[0]) for stop in each.stops),
                    [Waypoint(each.target, None)],
                ]
                for number, each in enumerate(trains)
            },
            agent_speeds=[Fraction(each.speed) for each in trains],
        )
        timetable = Timetable(
            earliest_departures=[[t.departs, *(stop[2] for stop in t.stops), None] for t in trains],
            latest_arrivals=[[None, *(stop[1] for stop in t.stops), t.due] for t in trains],
            max_episode_steps=steps,
        )
        rail_env = RailEnv(
            width=rail.width,
            height=rail.height,
            number_of_agents=len(trains),
            rail_generator=lambda *_: (rail, {"level_free_positions": bridges}),
            line_generator=lambda *_: line,
            timetable_generator=lambda *_: timetable,
            obs_builder_object=DummyObservationBuilder(),
            malfunction_generator=ParamMalfunctionGen(MalfunctionParameters(*breakdowns)),
        )
        rail_env.reset(random_seed=1)
        path = next(names)
        path.write_bytes(pickle.dumps(RailEnvPersister.get_full_state(rail_env)))
        return path

    return save


@pytest.fixture
def railway(scenario_file, flatland_version):
    """An environment on a hand-drawn map, already reset."""

    def build(*arguments, engine="compiled", **keywords):
        settings = {"engine": engine, "rules": flatland_version, "branch_features": "always"}
        env = flatland_bridge.parallel_env(scenario_file(*arguments, **keywords), **settings)
        env.reset(seed=0)
        return env

    return build


@pytest.fixture(scope="session")
def break_down():
    """Make a train fail at the start of the next step, as the dice would."""

    def strike(env, number, steps):
        train = env._railway.episode._railway.trains[number]
        train.broken_steps = train.broken_steps or steps

    return strike


@pytest.fixture(scope="session")
def play(break_down):
    """Run an episode. `failures` maps a step to a (train, steps) breakdown; returns the metrics."""

    def run(env, name, seed=0, failures=None, watch=None):
        policy = make(name) if isinstance(name, str) else name
        observations, _ = env.reset(seed=seed)
        policy.reset(env.view(), seed=seed)
        while env.agents:
            actions = policy.act(observations, env.view())
            if watch:
                watch(policy, env.view())
            if failures and env.view().step + 1 in failures:
                break_down(env, *failures[env.view().step + 1])
            observations, *_ = env.step(actions)
        return env.metrics() | policy.counters()

    return run


@pytest.fixture(scope="session")
def busy():
    """A small generated railway with frequent malfunctions of both kinds."""
    recipe = Recipe(trains=12, breakdown_rate=1 / 150, departure_delay_rate=0.1)
    return flatland_bridge.parallel_env(recipe, map_seed=0, branch_features="always")
