import numpy as np
import pytest

from tests.support import DOWN, LEFT, RIGHT, STEPS, UP, WAIT, placed, random_actions, started, step
from warehouse_env import Outcome

OPEN = "....\n...."
W, M, Y, S = Outcome.WAITED, Outcome.MOVED, Outcome.YIELDED, Outcome.STOPPED


@pytest.mark.parametrize(
    ("starts", "actions", "outcomes"),
    [
        ([[0, 0], [0, 1], [0, 2]], [RIGHT] * 3, [M, M, M]),
        ([[0, 0], [0, 1], [1, 1], [1, 0]], [RIGHT, DOWN, LEFT, UP], [M] * 4),
        ([[0, 2], [0, 0]], [LEFT, RIGHT], [M, S]),
        ([[0, 0], [0, 1]], [RIGHT, LEFT], [S, S]),
        ([[0, 0], [0, 1], [0, 2]], [RIGHT, RIGHT, WAIT], [Y, S, W]),
        ([[0, 0], [0, 1], [0, 2]], [RIGHT, RIGHT, LEFT], [Y, S, S]),
        ([[0, 0], [0, 1]], [RIGHT, UP], [S, W]),
    ],
    ids=["convoy", "loop", "same cell", "swap", "queue", "behind a swap", "behind an invalid move"],
)
def test_the_rules(starts, actions, outcomes):
    env = placed(OPEN, starts)
    step(env, *actions)
    assert env.outcomes().tolist() == outcomes
    moved = np.equal(outcomes, M)[:, None]
    assert np.array_equal(env.positions(), starts + moved * STEPS[actions])
    assert env.metrics()["safety_stops"] == outcomes.count(S)
    assert env.metrics()["yields"] == outcomes.count(Y)


def obvious_safety(cells, wanted):
    """The published rules, word for word."""
    robots = range(len(cells))
    going = {r for r in robots if wanted[r] != cells[r]}
    rivals = {r for r in going if any(o < r and wanted[o] == wanted[r] for o in going)}
    swaps = {r for r in going for o in going if (wanted[r], wanted[o]) == (cells[o], cells[r])}
    going -= rivals | swaps
    while blocked := {r for r in going for o in robots if o not in going and cells[o] == wanted[r]}:
        going -= blocked
    return [wanted[r] if r in going else cells[r] for r in robots]


def test_robot_safety_agrees_with_the_obvious_rules():
    floor, rng = "random(height=6, width=6, density=0.1)", np.random.default_rng(0)
    env = started(map=floor, task="goals", robots=22)
    free = {tuple(cell) for cell in np.argwhere(env.view().layout.kinds).tolist()}
    for _ in range(600):
        cells, actions = list(map(tuple, env.positions().tolist())), random_actions(env, rng)
        wanted = map(tuple, (cells + STEPS[list(actions.values())]).tolist())
        wanted = [
            there if there in free else here for here, there in zip(cells, wanted, strict=True)
        ]
        env.step(actions)
        assert list(map(tuple, env.positions().tolist())) == obvious_safety(cells, wanted)


def test_invalid_moves_become_waits():
    env = started(map="P...D\n#RR##\n", robots=2)
    _, _, _, _, infos = step(env, RIGHT, DOWN)
    assert infos["robot_0"]["action_mask"].tolist() == [1, 1, 0, 0, 0]
    step(env, LEFT)
    assert env.positions().tolist() == [[1, 1], [1, 2]]
    assert (env.metrics()["invalid_moves"], env.metrics()["safety_stops"]) == (3, 0)


@pytest.mark.parametrize("fault", ["miss_probability", "message_loss"])
def test_a_follower_yields_to_a_leader_that_is_late(fault):
    env = placed(
        "." * 300, [[0, 0], [0, 1]], route_length=1, heartbeat_timeout_steps=99, **{fault: 0.3}
    )
    while not env.metrics()["yields"]:
        env.reset()
        step(env, RIGHT, RIGHT)
        assert env.metrics()["safety_stops"] == 0
    assert env.outcomes().tolist() == [Y, Outcome.MISSED]


def test_steps_are_missed_at_the_set_rate():
    env = placed("." * 2000, [[0, 0]], miss_probability=0.2)
    for _ in range(1900):
        step(env, RIGHT)
    assert env.positions()[0, 1] == pytest.approx(1520, abs=60)
