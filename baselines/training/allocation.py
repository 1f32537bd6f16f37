"""The `learned` allocator's recipe: regress the steps that robots really took to their pickups."""

from typing import Any, NamedTuple

import numpy as np
import torch

from baselines.learned.allocation import NAME, OBSERVATION, describe_pairs, expected_steps
from baselines.learned.model import Model
from baselines.policy.driver import Driver
from baselines.training.recipe import FIRST_SEED, TrainingRecipe
from warehouse_env import View, WarehouseVectorEnv, load_layout
from warehouse_env.support.jit import Array

# The training maps: `warehouse(...)` within these limits, which take in `warehouse_small`.
MAP_LIMITS = {"block_rows": (2, 8), "block_columns": (2, 7), "block_width": (4, 8)}
_DRIVERS = ("flow", "pibt(station_turns=True)")
_RUNS, _UPDATES, _BATCH = 5, 150, 512  # in a round
_STEPS, _STEPS_TO_FINISH = 400, 300


class Trips(NamedTuple):
    features: Array  # (trips, FEATURES) when the order was given out
    walks: Array
    steps: Array  # that it really took


class AllocationRecipe(TrainingRecipe):
    """The model allocates as it learns, with noise, so it also sees the pairs that it dislikes."""

    name = NAME
    observation = OBSERVATION
    widths = (64, 64, 1)
    rounds = 150
    plotted = "relative_error"

    def train_round(self, done: float, rng: np.random.Generator) -> dict[str, float]:
        model = self.model()
        runs = [
            record_trips(model, str(rng.choice(_DRIVERS)), rng, **draw_settings(rng))
            for _ in range(_RUNS)
        ]
        fresh = Trips(*map(np.concatenate, zip(*runs, strict=True)))
        for name, part in fresh._asdict().items():
            self.memory[name] = np.concatenate([self.memory.get(name, part[:0]), part])
        features, walks, steps = (
            torch.as_tensor(self.memory[name], device=self.device) for name in Trips._fields
        )
        for rows in torch.as_tensor(rng.integers(len(steps), size=(_UPDATES, _BATCH))):
            # The gamma likelihood: it is least at the mean, and a matching sums means.
            logs, ratios = self.network(features[rows])[:, 0], (steps[rows] + 1) / (walks[rows] + 1)
            self.descend((logs + ratios * torch.exp(-logs)).mean(), 3e-3 * (1 - done))
        guesses = expected_steps(model, fresh.features, fresh.walks)  # made before it saw them
        return {
            "relative_error": np.abs(guesses - fresh.steps).sum() / fresh.steps.sum(),
            "that_of_the_walk": np.abs(fresh.walks - fresh.steps).sum() / fresh.steps.sum(),
            "trips": len(steps),
        }


def draw_settings(rng: np.random.Generator) -> dict[str, Any]:
    """A training map, a fleet, a load from half to twice what it can carry, and maybe faults."""
    sizes = {name: int(rng.integers(low, high + 1)) for name, (low, high) in MAP_LIMITS.items()}
    written = ", ".join(f"{name}={size}" for name, size in sizes.items())
    layout = load_layout("warehouse_small" if rng.random() < 0.1 else f"warehouse({written})")
    robots = max(int(rng.uniform(0.1, 0.8) * len(layout.parking)), 4)
    settings = {
        "map": layout,
        "robots": robots,
        "order_rate": 2 ** rng.uniform(-1, 1) * robots / (3 * layout.width + layout.height),
        "service_steps": int(rng.choice([0, 2, 2, 2, 5])),
    }
    if rng.random() < 0.3:
        settings |= {
            "message_loss": rng.uniform(0, 0.3),
            "miss_probability": rng.uniform(0, 0.2),
            "route_length": int(rng.choice([1, 4])),
            "fault_rate": rng.uniform(0, 1e-4),
            "repair_steps": 60,
        }
    return settings


def record_trips(model: Model, policy: str, rng: np.random.Generator, **settings: Any) -> Trips:
    """One run. Orders are followed past the last that counts, or long trips would go unseen."""
    recorder, driver, steps = _Recorder(model, rng), Driver(policy), _STEPS + _STEPS_TO_FINISH
    envs = WarehouseVectorEnv(
        1, allocator=recorder.cost, observation="compact", max_cycles=steps, **settings
    )
    envs.reset(seed=(seed := int(rng.integers(FIRST_SEED, 2**62))))
    driver.reset(view := envs.view(), seed)
    recorder.note(view)
    while view.step < _STEPS or (recorder.under_way and view.step < steps):
        envs.step(driver.decide(view)[0])
        recorder.note(view := envs.view())
    return recorder.trips(view)


class _Trip(NamedTuple):
    order: int
    began: int
    features: Array
    walk: int


class _Recorder:
    """Allocates, and times each trip by the coordinator's reports."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self._model, self._rng, self._noise = model, rng, rng.choice([0.0, 0.2, 0.6])
        self._priced: tuple[Array, ...] | None = None
        self._finished: list[tuple[_Trip, int]] = []
        self.under_way: dict[int, _Trip] = {}

    def cost(self, view: View, robots: Array, orders: Array) -> Array:
        pickups, pickup_of = np.unique(orders["pickup"], return_inverse=True)
        features, walks = describe_pairs(view, robots, pickups)
        self._priced = robots, pickups, features, walks
        noise = self._rng.lognormal(0, self._noise, walks.shape)
        return (expected_steps(self._model, features, walks) * noise)[:, pickup_of]

    def note(self, view: View) -> None:
        orders, loaded = view.order.tolist(), view.loaded.tolist()
        for robot, trip in list(self.under_way.items()):
            if orders[robot] != trip.order or loaded[robot]:
                del self.under_way[robot]
                if orders[robot] == trip.order:  # else it was declared dead
                    self._finished.append((trip, view.step))
        if self._priced is not None and view.step < _STEPS:
            robots, pickups, features, walks = self._priced
            for row in np.flatnonzero(view.order[robots] >= 0):
                robot = int(robots[row])
                pair = row, np.searchsorted(pickups, view.goal[robot])
                self.under_way[robot] = _Trip(orders[robot], view.step, features[pair], walks[pair])
        self._priced = None

    def trips(self, last: View) -> Trips:
        """One still under way counts for the steps that it has taken."""
        ended = [*self._finished, *((trip, last.step) for trip in self.under_way.values())]
        features = np.array([trip.features for trip, _ in ended], np.float32)
        steps = [max(end - trip.began - last.service_steps, 0) for trip, end in ended]
        return Trips(
            features.reshape(len(ended), len(self._model.layers[0][0])),
            np.array([trip.walk for trip, _ in ended], np.float32),
            np.array(steps, np.float32),
        )
