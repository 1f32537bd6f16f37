"""The compiled engine, with real Flatland as its judge."""

import numpy as np
import pytest

import flatland_bridge
from flatland_bridge.engine.dice import new_dice, roll, seeded_state
from flatland_bridge.engine.scenario import Fault
from flatland_bridge.settings import Recipe
from tests.flatland_bridge import differential
from warehouse_env.support.jit import kernel

pytestmark = pytest.mark.usefixtures("flatland_version")


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 25))]
)
def test_generated_scenarios_play_alike(seed):
    assert differential.check_generated(seed)["steps"] > 10


@pytest.mark.slow
@pytest.mark.parametrize("driver", differential.DRIVERS)
def test_a_competition_file_plays_alike(data, driver):
    path = data / "flatland" / "curriculum" / "22_scene_4_ll-4_a-10.pkl"
    assert differential.check_file(path, driver)["steps"] > 100


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ["fork", "bridge"])
def test_dead_ends_symmetric_switches_and_repeated_visits_play_alike(
    scenario_file, train, name, seed
):
    if name == "fork":
        stop = ([(0, 7, "E"), (2, 7, "E"), (0, 7, "W")], 12, 25)
        trains = [train((1, 5, "E"), (1, 1), speed="3/5", stops=[stop]), train((1, 2, "W"), (1, 2))]
    else:
        stop = ([(3, 2, "E"), (3, 4, "E")], 3, 9)
        trains = [train((3, 1, "E"), (1, 3), stops=[stop]), train((1, 3, "S"), (4, 3), speed="1/3")]
    path = scenario_file(name, [*trains, trains[0]], steps=90, breakdowns=(0.05, 0, 4))
    assert differential.compare("random", seed, scenario=path)["steps"] > 20


@kernel
def _roll_all(dice, lengths):
    for turn in range(len(lengths)):
        lengths[turn] = roll(dice, turn % 2)


def test_the_dice_go_round_after_a_million_rolls_as_flatlands_do():
    from flatland.envs.malfunction_generators import MalfunctionParameters, ParamMalfunctionGen
    from flatland.utils import seeding

    faults = [Fault(0.3, 2, 11, rolls_used=999_900), Fault(0.5, 4, 4)]
    _roll_all(new_dice(faults, seeded_state(7)), ours := np.zeros(600, np.int64))
    random, _ = seeding.np_random(7)
    theirs = [ParamMalfunctionGen(MalfunctionParameters(*fault[:3])) for fault in faults]
    theirs[0]._rand_idx = 999_900
    rolled = (theirs[turn % 2].generate(random) for turn in range(600))
    assert ours.tolist() == [each.num_broken_steps if each else 0 for each in rolled]


@pytest.mark.parametrize("generator", ["fleetgym", "flatland"])
def test_a_saved_episode_scores_the_same_in_flatlands_own_loader(
    tmp_path, flatland_version, play, generator
):
    from flatland.envs.persistence import RailEnvPersister
    from flatland.envs.rewards import ECML2026Rewards

    recipe, script = Recipe(breakdown_rate=0.01, departure_delay_rate=0.3), []
    env = flatland_bridge.parallel_env(recipe, rules=flatland_version, generator=generator)
    step = env.step
    env.step = lambda actions: script.append(actions) or step(actions)
    metrics = play(env, "sipp", seed=5)
    env.save(tmp_path / "day.pkl")
    real, _ = RailEnvPersister.load_new(tmp_path / "day.pkl", rewards=ECML2026Rewards())
    totals, limit = np.zeros(recipe.trains), real._max_episode_steps
    for actions in script:
        _, paid, *_ = real.step({int(agent[6:]): action for agent, action in actions.items()})
        totals += [float(reward) for reward in paid.values()]
    assert real.dones["__all__"]
    assert 1 + np.maximum(totals, -limit).mean() / limit == pytest.approx(metrics["score"])
    assert metrics["score"] < 1
