import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tests.support import EVERY_FAULT, random_actions, started
from warehouse_env import Observer, observation_layout


@pytest.mark.parametrize("form", ["flat", "compact"])
@pytest.mark.parametrize("cost", [None, 8])
def test_even_costs_give_the_environments_own_observations(form, cost):
    env, rng = started(robots=20, observation=form, **EVERY_FAULT), np.random.default_rng(0)
    costs = cost and np.full((env.view().layout.size, 5), cost)
    observer, steps = Observer(env.view(), costs, form), []
    for _ in range(100):
        observations, *_ = env.step(random_actions(env, rng))
        steps.append((env.view(), np.stack(list(observations.values()))))
    for view, expected in steps:  # afterwards, since an old view must keep its own closures
        np.testing.assert_allclose(observer(view), expected, atol=1e-6)


def test_the_plane_follows_the_cheapest_ways_under_the_costs():
    view = started(map="random(height=12, width=15)", task="goals", robots=6).view()
    layout, costs = view.layout, np.random.default_rng(0).integers(1, 30, (view.layout.size, 5))
    cells, actions = np.nonzero(layout.neighbours[:, 1:] >= 0)
    paid, ends = costs[cells, actions + 1], layout.neighbours[cells, actions + 1]
    backwards = csr_array((paid, (ends, cells.astype(np.int32))), shape=(layout.size,) * 2)
    rows = Observer(view, costs, view_radius=2)(view)
    for row, (down, right), goal in zip(rows, view.positions, view.goal, strict=True):
        to_go = dijkstra(backwards, indices=goal).reshape(12, 15)
        window = np.pad(to_go, 2, constant_values=np.inf)[down : down + 5, right : right + 5]
        expected = ((window - to_go[down, right]) / (4 * paid.mean())).clip(-1, 1)
        plane = row[observation_layout("flat", 2)["cost_to_go"]]
        assert plane == pytest.approx(expected.ravel(), abs=1e-6)


@pytest.mark.parametrize(
    "costs", [np.ones((570, 4), int), np.zeros((570, 5), int), np.ones((570, 5)), "lanes"]
)
def test_bad_costs_are_refused(costs):
    with pytest.raises(ValueError, match=r"move_costs: must be a \(570, 5\) array"):
        Observer(started().view(), costs)


def test_a_view_of_another_map_is_refused():
    with pytest.raises(ValueError, match="another map"):
        Observer(started().view())(started(map="warehouse_large").view())
