"""The environment's observation builder, for use on views: with your own costs for the moves."""

from typing import Any

import numpy as np

from warehouse_env.config.observation_layout import observation_size
from warehouse_env.config.scenarios import load_settings
from warehouse_env.layout.distances import Distances
from warehouse_env.sensing.observations import Canvas, new_canvas, write_observations
from warehouse_env.sensing.own_tables import OwnTables
from warehouse_env.sensing.view import View
from warehouse_env.support.jit import Array, kernel


class Observer:
    """Builds the `flat` or `compact` observations of one episode from its views.

    With `move_costs`, (cells, 5) whole numbers from 1 to 255 for each action, cost-to-go follows
    those costs, in units of their mean. Without, the rows equal the environment's own.
    """

    def __init__(
        self, view: View, move_costs: Any = None, observation: str = "flat", view_radius: int = 5
    ) -> None:
        if observation not in ("flat", "compact"):
            raise ValueError(f"observation: must be 'flat' or 'compact', not {observation!r}")
        radius = load_settings(view_radius=view_radius).view_radius
        self._made_for = view.layout.plan, len(view.agents)
        costs = None if move_costs is None else _checked_costs(view, move_costs)
        window = 2 * radius + 1 if observation == "flat" else 0
        self.own = OwnTables(view.layout, view.table_budget, costs, window=window)
        self.tables = self.own.follow(view.access)
        lease = view.heartbeat_timeout_steps
        self.canvas = new_canvas(view.layout, observation == "compact", radius, lease, self.tables)
        self.size = observation_size(observation, radius)

    def __call__(self, view: View) -> Array:
        """(robots, size) float32"""
        return self.rows(view, view.robots.copy())

    def follow(self, view: View) -> None:
        """Bring `tables` up to this view's closures."""
        if (view.layout.plan, len(view.agents)) != self._made_for:
            raise ValueError("This view is of another map or fleet: start afresh after each reset.")
        self.own.follow(view.access)

    def rows(self, view: View, robots: Array) -> Array:
        """For compiled policies: from `view.robots` with other cells or goals, unchecked."""
        self.follow(view)
        rows = np.empty((len(robots), self.size), np.float32)
        _observe(self.canvas, robots, view.padded_reach, view.action_masks, self.tables, rows)
        return rows


def _checked_costs(view: View, move_costs: Any) -> Array:
    costs = np.asarray(move_costs)
    if (
        costs.shape != (view.layout.size, 5)
        or costs.dtype.kind not in "iu"
        or not 1 <= costs.min() <= costs.max() <= 255
    ):
        raise ValueError(
            f"move_costs: must be a ({view.layout.size}, 5) array of whole numbers from 1 to 255"
        )
    return np.array(costs, np.uint8, order="C")


@kernel
def _observe(
    canvas: Canvas, robots: Array, reach: Array, masks: Array, tables: Distances, rows: Array
) -> None:
    write_observations(canvas, robots, reach, masks, tables.graph, tables, rows)
