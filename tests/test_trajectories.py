"""Every policy's trajectory on fixed seeds, so that no change alters behaviour unnoticed.

After a change that is meant to, `python -m tests.test_trajectories` pins the new ones, and the
changelog says so. A change to `random`'s needs a new version of the environment.
"""

import hashlib
import json
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pettingzoo
import pytest

import baselines
import flatland_bridge
import warehouse_env
from baselines.learned.model import Model
from flatland_bridge.domain import RAIL
from flatland_bridge.settings import Recipe
from tests.support import EVERY_FAULT

FILE = Path(__file__).with_name("trajectories.json")
TASKS = {
    "orders": {"robots": 14, "order_rate": 0.3},
    "goals": {"task": "goals", "robots": 30, "goals_revealed": 2},
    "one_shot": {"task": "one_shot", "robots": 16},
}
WORLDS = {"clean": {}, "faults": EVERY_FAULT, "routes": EVERY_FAULT | {"route_length": 4}}
POLICIES = [
    *(name for name in baselines.policy_names() if name not in (*RAIL.policies, "cbs", "ecbs")),
    "cbs(budget=20000)",
    "ecbs(budget=20000)",
    "prioritized(window=None)",
    "whca(endpoint_rule=False, home_if_nearer=False)",
    "flow(effort=0)",
    "shielded random",
]
_single_precision = Model.__call__


def double_precision(model, rows):
    """Processors round single-precision matrix products differently."""
    return _single_precision(model, rows.astype(np.float64)).astype(np.float32)


@mock.patch.object(Model, "__call__", double_precision)
def digest(env, name):
    """Of the trajectory, the observations and the rewards."""
    shielded = name.startswith("shielded ")
    policy = baselines.Shield(name.split()[1]) if shielded else baselines.make(name)
    seen = hashlib.blake2b(digest_size=4)
    observations, _ = env.reset(seed=1)
    policy.reset(env.view(), seed=1)
    while env.agents:
        observations, rewards, *_ = env.step(policy.act(observations, env.view()))
        seen.update(np.concatenate([*observations.values(), [*rewards.values()]]).round(4))
    return f"{env.metrics()['trajectory_hash']} {seen.hexdigest()}"


def warehouse_digests(name):
    shared = {"max_cycles": 150, "reward": "shaped", "view_radius": 2}
    return {
        f"{task}, {world}": digest(warehouse_env.parallel_env(**shared, **work, **faults), name)
        for task, work in TASKS.items()
        for world, faults in WORLDS.items()
    }


def onboard_digests():
    radio = {"burst_steps": 3, "dead_zones": {"rows": [2, 8], "columns": [5, 20], "loss": 0.6}}
    world = TASKS["goals"] | EVERY_FAULT | radio | {"max_cycles": 150, "safety_stop_steps": 5}
    found = {}
    for name in ("random", "right_of_way", "learned_local"):
        interface = {"control": "onboard", **baselines.make(name).interface}
        found[name] = digest(warehouse_env.parallel_env(**world, **interface), name)
    return found


def rail_digests(env_id, names):
    env = pettingzoo.make("parallel", env_id, scenario=Recipe(trains=8, breakdown_rate=0.005))
    return {name: digest(env, name) for name in names}


@pytest.fixture(scope="module")
def pinned():
    return json.loads(FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", POLICIES)
def test_warehouse_trajectories(pinned, name):
    found = warehouse_digests(name)
    assert found == pinned[name]
    assert len(set(found.values())) == len(found)


def test_onboard_trajectories(pinned):
    assert onboard_digests() == pinned["onboard"]


def test_rail_trajectories(pinned):
    assert rail_digests(flatland_bridge.ENV_ID, RAIL.policies) == pinned["rail"]


@pytest.mark.skipif(not find_spec("flatland"), reason="needs Flatland")
def test_trajectories_of_the_first_rail_version(pinned):
    expected = pinned[f"Flatland {flatland_bridge.require_flatland()}"]
    assert rail_digests("fleetgym/rail-v0", expected) == expected


if __name__ == "__main__":
    digests = json.loads(FILE.read_text(encoding="utf-8"))
    digests |= {name: warehouse_digests(name) for name in POLICIES} | {"onboard": onboard_digests()}
    digests["rail"] = rail_digests(flatland_bridge.ENV_ID, RAIL.policies)
    FILE.write_text(json.dumps(digests, indent=1) + "\n", encoding="utf-8")
