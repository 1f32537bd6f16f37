import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import baselines
import warehouse_env
from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.learned.allocation import FEATURES, LearnedCost, describe_pairs
from tests.support import EVERY_FAULT, drive, run, started
from warehouse_env import Job, Lease

BUSY = {"robots": 25, "order_rate": 0.2, "max_cycles": 300}


def constant_model(path, log_ratio=0.0):
    """With 0, its cost is the walk."""
    layer = np.zeros((len(FEATURES), 1), np.float32), np.full(1, log_ratio, np.float32)
    replace(LearnedCost().model, layers=(layer,)).save(path)
    return f"learned(weights={str(path)!r})"


def test_it_is_the_cost_of_the_same_matching(tmp_path):
    plain = run("pibt", allocator=constant_model(tmp_path / "walk.safetensors"), **BUSY)
    assert plain == run("pibt", allocator="hungarian", **BUSY)
    assert plain != run("pibt", allocator="learned", **BUSY)


def test_features_match_a_slow_count():
    env, checked = warehouse_env.parallel_env(**BUSY | EVERY_FAULT), 0
    for _ in drive(env, baselines.make("pibt")):
        view = env.view()
        if view.step % 12 or not len(robots := view.free_robots[:2]):
            continue
        features, walks = describe_pairs(view, robots, view.layout.pickups)
        assert np.isfinite(features).all()
        for row, column in np.ndindex(walks.shape):
            robot, pickup = robots[row], view.layout.pickups[column]
            steps = view.distances(view.cells, pickup)
            if (walk := steps[robot]) < 0:
                continue
            fetching = (view.jobs == Job.PICKUP) & (view.lease == Lease.LIVE)
            bound = steps[fetching & (view.goal == pickup) & (steps >= 0)]
            corners = np.array([view.positions[robot], divmod(pickup, view.layout.width)])
            inside = (corners.min(axis=0) <= view.positions) & (
                view.positions <= corners.max(axis=0)
            )
            counts = {
                "walk": walk,
                "robots_between": inside.all(axis=1).sum() - 1,
                "bound": len(bound),
                "bound_nearer": (bound <= walk).sum(),
                "bound_abreast": (abs(bound - walk) <= 5).sum(),
                "bound_least_walk": min(bound, default=0),
            }
            ours = {name: features[row, column, FEATURES.index(name)] for name in counts}
            assert {name: round(np.expm1(2 * ours[name])) for name in counts} == counts
            checked += len(bound) > 1
    assert checked > 5


def test_the_shipped_model_foresees_queues_on_a_map_it_never_saw():
    model, guesses, errors = LearnedCost(), {}, []

    def cost(view, robots, orders):
        walks = view.distances(view.cells[robots, None], orders["pickup"])
        expected = model(view, robots, orders)
        for row, column in np.ndindex(walks.shape):
            guess = np.array([expected[row, column], walks[row, column]])
            guesses[robots[row], orders["number"][column]] = view.step + guess
        return expected

    settings = {"map": "warehouse_large", "robots": 60, "order_rate": 0.25, "max_cycles": 700}
    env = warehouse_env.parallel_env(allocator=cost, observation="compact", **settings)
    for _ in drive(env, baselines.make("pibt", station_turns=True)):
        view = env.view()
        for robot in np.flatnonzero(view.loaded):
            if (guess := guesses.pop((robot, view.order[robot]), None)) is not None:
                errors.append(abs(guess + view.service_steps - view.step))
    of_model, of_walk = np.mean(errors, axis=0)
    assert of_model < 0.7 * of_walk


def test_a_pickled_environment_keeps_its_weights(tmp_path):
    file = tmp_path / "walk.safetensors"
    env = started(allocator=constant_model(file), order_rate=1)
    file.unlink()
    copy = pickle.loads(pickle.dumps(env))
    for _ in range(10):
        copy.step({})
    assert (copy.view().order >= 0).any()


def test_changed_weights_make_another_case(tmp_path):
    def digest(log_ratio):
        allocator = constant_model(tmp_path / "mine.safetensors", log_ratio)
        study = Experiment().changed(policies="pibt", seeds=1, sweep={"allocator": [allocator]})
        return plan_runs(study)[0].case.digest

    assert digest(0) == digest(0) != digest(1)


def test_bad_allocators_are_named(tmp_path):
    other = tmp_path / "other.safetensors"
    replace(LearnedCost().model, observation={"features": ["walk"], "size": 1}).save(other)
    causes = {
        "lerned": "Did you mean 'learned'",
        "learned(wieghts='x')": "unexpected keyword argument 'wieghts'",
        "learned(weights=3)": "must name a file",
        "learned(weights='absent')": "absent: no such file",
        f"learned(weights={__file__!r})": "no safetensors file",
        f"learned(weights={str(other)!r})": "another observation layout",
        "hungarian(weights='x')": "takes no options",
    }
    for allocator, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            warehouse_env.parallel_env(allocator=allocator)


@pytest.mark.slow
def test_the_command_runs_it_without_pytorch():
    code = "import sys; sys.modules['torch'] = None; from baselines.cli import main; main()"
    flags = [
        "run",
        "busy",
        "--allocator",
        "learned",
        "--max-cycles",
        "200",
        "--route-length=1",
        "--json",
    ]
    printed = subprocess.check_output([sys.executable, "-c", code, *flags], text=True)
    assert (
        run("flow", allocator="learned", **BUSY | {"max_cycles": 200})["trajectory_hash"] in printed
    )


@pytest.mark.slow
def test_training_times_real_trips_and_makes_usable_weights(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from baselines.training import allocation, trainer
    from baselines.training.catalogue import recipe_class

    rng, model = np.random.default_rng(0), LearnedCost().model
    alone = allocation.record_trips(model, "flow", rng, robots=1, order_rate=0.5)
    assert len(alone.steps) > 3
    assert alone.steps.tolist() == alone.walks.tolist()
    crowd = allocation.record_trips(model, "pibt", rng, robots=40, order_rate=0.5)
    assert crowd.steps.mean() > 1.5 * crowd.walks.mean()

    floors = [allocation.draw_settings(rng)["map"] for _ in range(200)]
    assert (
        max(floor.height for floor in floors) < warehouse_env.load_layout("warehouse_large").height
    )
    weights = trainer.train(recipe_class("learned_allocation"), tmp_path, rounds=2)
    assert run("pibt", allocator=f"learned(weights={str(weights)!r})", **BUSY)["delivered"] > 10
