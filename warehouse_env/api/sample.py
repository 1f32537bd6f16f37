"""A view that needs no compiled simulation, so that a policy can be compiled beside it."""

import numpy as np

from warehouse_env.api.episode import tables_for
from warehouse_env.config.problem import build_problem
from warehouse_env.config.scenarios import load_settings
from warehouse_env.sensing.own_tables import ViewTables
from warehouse_env.sensing.view import View, map_state
from warehouse_env.simulation.step import take_step
from warehouse_env.simulation.streams import new_streams
from warehouse_env.simulation.world import new_world


def sample_view() -> View:
    """Step 0 of the default warehouse, with two robots and no orders, run as plain Python."""
    problem = build_problem(load_settings(robots=2, order_rate=0))
    world = new_world(problem, new_streams(0, 0), tables_for(problem, None, wide=False))
    with np.errstate(over="ignore"):  # the random streams wrap round
        take_step(world, np.zeros((2, 1), np.int64))
    tables = ViewTables(problem.layout, problem.table_budget)
    return View(problem, ("robot_0", "robot_1"), world, map_state(world), tables)
