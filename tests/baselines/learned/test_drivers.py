import subprocess
import sys

import numpy as np
import pytest

import baselines
import warehouse_env
from baselines.execution.executor import Executor
from baselines.learned.drivers import Learned
from baselines.learned.model import SHIPPED
from baselines.learned.neighbours import NEIGHBOURS_SIZE
from baselines.learned.onboard import LearnedLocal
from baselines.learned.surroundings import ACTIONS
from baselines.training import floors
from tests.support import EVERY_FAULT, STEPS, drive, placed, run, started

DENSE = {"map": "kiva", "task": "goals", "robots": 160, "max_cycles": 200}


def test_both_beat_pibt_on_a_map_they_never_saw():
    learned, local, pibt, flow = (
        run(name, **DENSE)["goals"] for name in ("learned", "learned_local", "pibt", "flow")
    )
    assert learned > 0.92 * flow
    assert local > 1.5 * pibt


@pytest.mark.parametrize("route_length", [1, 4])
@pytest.mark.parametrize("task", ["orders", "goals", "one_shot"])
@pytest.mark.parametrize("name", ["learned", "learned_local"])
def test_they_work_under_every_fault_and_repeat(name, task, route_length):
    settings = {"task": task, "robots": 12, "max_cycles": 250, "route_length": route_length}
    first, second = (run(name, **settings, **EVERY_FAULT) for _ in range(2))
    assert first["trajectory_hash"] == second["trajectory_hash"]
    assert first["violations"] == 0
    assert first["goals"] + first["delivered"] > 0 or first["solved"]
    assert name == "learned_local" or first["safety_stops"] == 0


def test_they_need_no_pytorch():
    program = """
import sys, baselines, warehouse_env
env = warehouse_env.parallel_env(allocator="learned")
for name in ("learned", "learned_local"):
    policy, (observations, _) = baselines.make(name), env.reset(seed=0)
    policy.reset(env.view(), seed=0)
    env.step(policy.act(observations, env.view()))
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_shipped_weights_are_small_and_name_their_command():
    assert all(path.stat().st_size < 10**6 for path in SHIPPED.iterdir())
    for name in ("learned", "learned_local"):
        assert getattr(policy := baselines.make(name), "planner", policy).model.command.startswith(
            f"fleetgym train {name} "
        )


def inputs_of(kind, env):
    seen = []

    def choose(inputs, allowed):
        seen.append(inputs)
        return np.zeros((len(inputs), 5), np.float32)

    policy = Executor(kind(choose)) if kind is Learned else kind(choose)
    policy.reset(env.view(), seed=0)
    policy.act({}, env.view())
    return seen[0]


def test_a_local_robot_knows_nothing_of_far_robots():
    floor = "\n".join(["." * 20] * 6)
    shared = {"task": "goals", "robots": 3, "map": floor}

    def first_robot(starts):
        env = warehouse_env.parallel_env(start_cells=starts, **shared)
        env.reset(seed=0)
        return inputs_of(LearnedLocal, env)[0]

    here = first_robot([[2, 2], [2, 4], [0, 19]])
    assert (here == first_robot([[2, 2], [2, 4], [5, 12]])).all()
    assert (here != first_robot([[2, 2], [3, 4], [0, 19]])).any()


@pytest.mark.parametrize("kind", [Learned, LearnedLocal])
@pytest.mark.parametrize(("turns", "mirrored"), [(1, False), (2, False), (3, True), (0, True)])
def test_a_turned_or_mirrored_floor_gives_the_same_inputs(kind, turns, mirrored, monkeypatch):
    # Costs with no ties, as a field over the floor that turns with it.
    rng = np.random.default_rng(0)
    shelves, heights = rng.random((9, 12)) < 0.12, rng.integers(16, 200, (9, 12))
    marks = np.zeros((9, 12), int)
    marks.flat[rng.choice(np.flatnonzero(~shelves), 16, replace=False)] = np.arange(1, 17)

    def seen(turn):
        floor = "\n".join("".join(row) for row in np.where(turn(shelves), "#", "."))
        cells = [np.argwhere(turn(marks) == mark)[0].tolist() for mark in range(1, 17)]
        env = placed(floor, cells[:8], cells[8:])
        costs = turn(heights).ravel()[env.view().layout.neighbours]
        for module in ("learned.drivers", "learned.onboard"):
            monkeypatch.setattr(
                f"baselines.{module}.learn_lanes", lambda *_, **__: costs.astype("u1")
            )
        # The lottery for precedence, which the last inputs tell of, goes by cell numbers.
        return inputs_of(kind, env)[:, : -NEIGHBOURS_SIZE if kind is LearnedLocal else None]

    turned = seen(lambda grid: np.rot90(np.fliplr(grid) if mirrored else grid, turns))
    assert turned == pytest.approx(seen(lambda grid: grid))


def test_the_frames_are_the_eight_symmetries_of_a_square():
    assert len({tuple(frame) for frame in ACTIONS}) == 8
    assert not (STEPS[ACTIONS[:, [1, 3]]] + STEPS[ACTIONS[:, [2, 4]]]).any()


def test_a_network_that_overflows_is_named_with_the_step():
    policy = baselines.make("learned_local")
    policy.model.layers[-1][1][:] = np.nan
    with pytest.raises(ValueError, match="At step 0, learned_local gave NaN"):
        next(drive(warehouse_env.parallel_env(), policy))


def test_no_test_map_is_trained_on(data):
    def plan(layout):
        return layout.width, (layout.kinds > 0).tobytes()

    names = floors.TRAINING_MAPS + floors.TRAINING_MAPS_WITH_STATIONS
    trained = {plan(warehouse_env.load_layout(name)) for name in names}
    for settings in floors.held_out(data).values():
        assert plan(started(**settings).view().layout) not in trained


def test_learned_local_stays_on_its_goal_and_solves_most_one_shot_problems():
    assert sum(run("learned_local", seed, scenario="one_shot")["solved"] for seed in range(10)) >= 7
