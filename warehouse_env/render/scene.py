"""What a picture shows, apart from how it is drawn."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOWHERE, Layout
from warehouse_env.simulation.floor.state import Health, Outcome
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.simulation.world import World
from warehouse_env.support.jit import Array


class Look(IntEnum):
    """The first that applies."""

    DEAD = 0
    STOPPED = 1
    SILENT = 2
    LOADED = 3
    WORKING = 4
    IDLE = 5


class Scene(NamedTuple):
    layout: Layout
    step: int
    closure: Array  # (cells,) Access
    cells: Array  # (robots,) NOWHERE for one taken away
    goals: Array  # (robots,) NOWHERE for one with no work
    looks: Array  # (robots,) Look
    loaded: Array  # (robots,) whether it truly carries an order


def scene_of(layout: Layout, world: World) -> Scene:
    truth, known = world.floor.robots, world.fleet.robots
    working = (known["job"] != Job.IDLE) & (truth["health"] == Health.ALIVE)
    states = [
        truth["health"] != Health.ALIVE,
        truth["outcome"] == Outcome.STOPPED,
        known["age"] > 0,
        truth["load"] != NO_ORDER,
        working,
    ]
    return Scene(
        layout=layout,
        step=int(world.clock[0]),
        closure=world.closures.state.copy(),
        cells=truth["cell"].copy(),
        goals=np.where(working, known["goal"], NOWHERE),
        looks=np.select(states, range(len(states)), Look.IDLE),
        loaded=truth["load"] != NO_ORDER,
    )
