"""Ground truth as a flat vector, for centralised critics."""

import numpy as np

from warehouse_env.layout.grid import Layout
from warehouse_env.simulation.floor.state import Health
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.simulation.world import World
from warehouse_env.support.jit import Array

ROBOT_STATE = (
    *("present", "alive", "row", "column", "goal_row", "goal_column"),
    *("has_work", "loaded", "serving", "report_age"),
)
FLOOR_STATE = ("time", "backlog", "closed")


def state_size(robots: int) -> int:
    return robots * len(ROBOT_STATE) + len(FLOOR_STATE)


def global_state(world: World, layout: Layout, most_robots: int, max_cycles: int) -> Array:
    """ROBOT_STATE for each robot, then FLOOR_STATE. Every number lies between 0 and 1."""
    truth, known = world.floor.robots, world.fleet.robots
    state = np.zeros(state_size(most_robots), np.float32)
    robots = state[: len(truth) * len(ROBOT_STATE)].reshape(len(truth), -1)
    robots[:, 0] = 1
    robots[:, 1] = truth["health"] == Health.ALIVE
    robots[:, 2:4] = layout.shares[truth["cell"]]
    robots[:, 4:6] = layout.shares[known["goal"]]
    robots[:, 6] = known["job"] != Job.IDLE
    robots[:, 7] = truth["load"] != NO_ORDER
    robots[:, 8] = truth["service_left"] > 0
    robots[:, 9] = np.minimum(known["age"] / (world.rules.lease_steps + 1), 1)
    robots[truth["health"] == Health.TAKEN_AWAY] = 0
    pending = world.book.extent["pending"][0]
    closed = np.count_nonzero(world.closures.state) / layout.size
    state[-3:] = min(world.clock[0] / max_cycles, 1), pending / (pending + len(truth)), closed
    return state
