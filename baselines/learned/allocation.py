"""The `learned` allocator: a model of the steps that a robot will really take to a pickup."""

import os
from typing import Any

import numpy as np

from baselines.learned.model import SHIPPED, SUFFIX, Model
from warehouse_env import Job, Kind, Lease, View
from warehouse_env.simulation.coordinator.summed_area import robots_between, sum_robots
from warehouse_env.support.jit import Array, kernel

NAME = "learned_allocation"
FEATURES = (
    # Of the pair
    *("walk", "robots_between", "density_between", "bound_nearer", "bound_abreast"),
    # Of the robot
    "in_bay",
    # Of the pickup
    *("bound", "bound_walks", "bound_least_walk", "bound_in_bays", "robots_near", "silent_near"),
    *("busy_station", "walk_from_homes"),
    # Of the floor
    *("density", "busy", "busy_in_parking", "silent", "robots_a_pickup", "service", "routes"),
)
OBSERVATION = {"features": list(FEATURES), "size": len(FEATURES)}
_NEAR = 5  # steps
_MOST_LOG_RATIO = 10


class LearnedCost:
    """Expected steps to each pickup, queues and traffic included, as the cost of the matching."""

    def __init__(self, weights: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(weights, str | os.PathLike | None):
            raise ValueError(f"weights: must name a file, not {weights!r:.60}")
        file = SHIPPED / f"{NAME}{SUFFIX}" if weights is None else weights
        self.model = Model.load(file, NAME, OBSERVATION)

    def __call__(self, view: View, robots: Array, orders: Array) -> Array:
        # A backlog has many orders and few pickups.
        pickups, pickup_of = np.unique(orders["pickup"], return_inverse=True)
        return expected_steps(self.model, *describe_pairs(view, robots, pickups))[:, pickup_of]


def expected_steps(model: Model, features: Array, walks: Array) -> Array:
    """The model gives the log of (steps + 1) over (walk + 1), which carries over to larger maps."""
    ratios = model(features.reshape(-1, len(FEATURES))).reshape(walks.shape)
    return (walks + 1) * np.exp(np.minimum(ratios, _MOST_LOG_RATIO)) - 1


def describe_pairs(view: View, robots: Array, pickups: Array) -> tuple[Array, Array]:
    """(robots, pickups, FEATURES) float32, and the (robots, pickups) walks on an empty floor."""
    layout, cells = view.layout, view.cells
    to_pickups = view.distances(np.concatenate([cells, view.homes])[:, None], pickups)
    steps, from_homes = np.split(to_pickups, 2)
    walks = np.maximum(steps[robots], 0)  # the matching forbids pairs with no way
    live, in_bay, silent = view.lease == Lease.LIVE.value, layout.is_bay[cells], view.report_age > 0
    busy = live & (view.jobs != Job.IDLE.value)
    bound = (busy & ~view.loaded)[:, None] & (view.goal[:, None] == pickups) & (steps >= 0)
    near = (steps >= 0) & (steps <= _NEAR)
    between, area = _robots_between(view, robots, pickups)
    nearer = _count_up_to(steps, bound, walks + np.array([-_NEAR - 1, 0, _NEAR])[:, None, None])
    counts: dict[str, Any] = {
        "walk": walks,
        "robots_between": between,
        "bound_nearer": nearer[1],
        "bound_abreast": nearer[2] - nearer[0],
        "bound": bound.sum(axis=0),
        "bound_walks": (steps * bound).sum(axis=0),
        "bound_least_walk": steps.min(axis=0, where=bound, initial=steps.max() + 1) * bound.any(0),
        "bound_in_bays": (bound & in_bay[:, None]).sum(axis=0),
        "robots_near": near.sum(axis=0),
        "silent_near": (near & silent[:, None]).sum(axis=0),
        "walk_from_homes": np.maximum(from_homes, 0).mean(axis=0),
        "robots_a_pickup": live.sum() / len(layout.pickups),
        "service": view.service_steps,
    }
    parked = layout.kinds.ravel()[cells] == Kind.PARKING.value
    shares: dict[str, Any] = {
        "density_between": between / area,
        "in_bay": in_bay[robots, None],
        "busy_station": (steps == 0).any(axis=0),
        "density": np.count_nonzero(~in_bay & live) / np.count_nonzero(layout.kinds),
        "busy": busy.mean(),
        "busy_in_parking": (busy & parked).sum() / max(busy.sum(), 1),
        "silent": (live & silent).sum() / max(live.sum(), 1),
        "routes": view.route_length > 1,
    }
    features = np.empty((*walks.shape, len(FEATURES)), np.float32)
    for column, name in enumerate(FEATURES):
        features[..., column] = np.log1p(counts[name]) / 2 if name in counts else shares[name]
    return features, walks


def _count_up_to(steps: Array, counted: Array, limits: Array) -> Array:
    """For each limit, the counted robots that are at most so many steps from its pickup."""
    span = steps.max() + 2
    offsets = span * np.arange(steps.shape[1])  # so that one sorted list serves every pickup
    listed = np.sort((steps + offsets)[counted])
    ends = np.searchsorted(listed, np.clip(limits, -1, span - 2) + offsets, side="right")
    return ends - np.searchsorted(listed, offsets)


def _robots_between(view: View, robots: Array, pickups: Array) -> tuple[Array, Array]:
    """Other robots in the rectangle that each pair spans, and its area."""
    sums = np.empty((view.layout.height + 1, view.layout.width + 1), np.int64)
    others, areas = np.empty((2, len(robots), len(pickups)), np.int64)
    _count_between(sums, view.robots, view.cells[robots], np.array(pickups, int), others, areas)
    return others, areas


@kernel
def _count_between(
    sums: Array, robots: Array, cells: Array, pickups: Array, others: Array, areas: Array
) -> None:
    sum_robots(sums, robots)
    for row, cell in enumerate(cells):
        for column, pickup in enumerate(pickups):
            inside, areas[row, column] = robots_between(sums, cell, pickup)
            others[row, column] = inside - 1
