"""One robot's spaces, and the checks and reshaping between them and the kernel's arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from warehouse_env.api.batch import Batch
from warehouse_env.config.observation_layout import (
    MESSAGES_HEARD,
    OWN_STATE,
    PLANES,
    observation_layout,
)
from warehouse_env.config.settings import Settings
from warehouse_env.support.jit import Array


def action_space(settings: Settings) -> spaces.Space[Any]:
    if settings.route_length > 1:
        return spaces.MultiDiscrete([5] * settings.route_length)
    if settings.message_size:
        message = spaces.Box(-1, 1, (settings.message_size,), np.float32)
        return spaces.Dict({"move": spaces.Discrete(5), "message": message})
    return spaces.Discrete(5)


def observation_space(batch: Batch) -> spaces.Space[Any]:
    settings = batch.given
    if callable(settings.observation):
        return settings.observation_space or _probe_space(settings)
    bounds = np.ones((1, batch.columns), np.float32)
    if settings.message_size:  # a message may hold any finite numbers
        parts = observation_layout(
            settings.observation, settings.view_radius, settings.message_size
        )
        bounds[:, parts["messages"]] = np.inf
    shaped = _in_form(settings, bounds)
    if isinstance(shaped, dict):
        return spaces.Dict({name: spaces.Box(-most[0], most[0]) for name, most in shaped.items()})
    return spaces.Box(-shaped[0], shaped[0])


def shaped_observations(batch: Batch, space: spaces.Space[Any], rows: Array) -> Any:
    """The kernel's rows in the chosen form, with one entry for each robot of each warehouse."""
    if callable(batch.given.observation):
        made = [_call(batch, index, space.shape) for index in range(len(rows))]
        return np.concatenate(made).astype(space.dtype, copy=False)
    return _in_form(batch.given, rows.reshape(-1, batch.columns))


def _in_form(settings: Settings, rows: Array) -> Any:
    if settings.observation in ("flat", "compact"):
        return rows
    side = 2 * settings.view_radius + 1
    own_at = len(PLANES) * side * side
    grid = rows[:, :own_at].reshape(-1, len(PLANES), side, side)
    if settings.observation == "grid":
        return grid
    parts = {"grid": grid, "state": rows[:, own_at : own_at + len(OWN_STATE)]}
    if settings.message_size:
        parts["messages"] = rows[:, own_at + len(OWN_STATE) :].reshape(
            len(rows), MESSAGES_HEARD, -1
        )
    return parts


def named_routes(actions: Mapping[str, Any], names: list[str], route_length: int) -> Array:
    """(robots, route_length) from a dict of actions. A robot left out waits."""
    if not isinstance(actions, Mapping):
        raise ValueError(f"Actions are a dict from robot names, not a {type(actions).__name__}.")
    if list(actions) == names:
        moves = list(actions.values())
    elif strangers := actions.keys() - set(names):
        raise ValueError(
            f"Unknown agent {min(strangers, key=str)!r}: they are robot_0 to {names[-1]}."
        )
    else:
        moves = [actions.get(name, 0) for name in names]
    routes = as_routes(moves, len(moves), route_length)
    return as_routes_one_by_one(moves, names, route_length) if routes is None else routes


def as_routes(actions: Any, robots: int, route_length: int) -> Array | None:
    """(robots, route_length) int64, or None unless all are moves or all are whole routes."""
    try:
        moves = np.asarray(actions)
    except ValueError:
        return None
    if moves.dtype.kind not in "iu" or moves.shape not in ((robots,), (robots, route_length)):
        return None
    routes = np.array(moves, np.int64, order="C").reshape(robots, -1)
    if routes.shape[1] < route_length:
        routes = np.column_stack([routes, np.zeros((robots, route_length - 1), np.int64)])
    return routes if routes.view(np.uint64).max() < 5 else None


def as_routes_one_by_one(actions: Any, names: Any, route_length: int) -> Array:
    """The slow way, for a mix of moves and routes. Names the first action that is neither."""
    routes = []
    for name, action in zip(names, actions, strict=True):
        route = as_routes([action], 1, route_length)
        if route is None:
            if isinstance(action, dict) and "message" in action:
                raise ValueError(f"{name} sent a message, which needs a message_size above 0.")
            routes_too = f", or a route of {route_length} of them" if route_length > 1 else ""
            raise ValueError(
                f"The action of {name} is {action!r:.80}, which is outside the action space:"
                f" an integer from 0 to 4{routes_too}."
            )
        routes.append(route)
    return np.concatenate(routes)


def _probe_space(settings: Settings) -> spaces.Space[Any]:
    probe = Batch(settings, 1, fixed_fleet=False)
    probe.reset({0: 0}, {})
    probe.begin()
    sample = _call(probe, 0, None)
    return spaces.Box(-np.inf, np.inf, sample.shape[1:], np.float32)


def _call(batch: Batch, index: int, shape: tuple[int, ...] | None) -> Array:
    function: Any = batch.episode(index).problem.settings.observation
    made = np.asarray(function(batch.view(index)))
    if made.shape != (batch.robots, *(made.shape[1:] if shape is None else shape)):
        raise ValueError(
            f"The observation function gave shape {made.shape}; expected {batch.robots} rows,"
            " one for each robot" + ("." if shape is None else f", of shape {shape}.")
        )
    return made
