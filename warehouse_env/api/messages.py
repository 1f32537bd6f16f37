"""Actions that carry a message: `{"move": 2, "message": array}`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from warehouse_env.support.jit import Array


def split_named(actions: Any, names: Sequence[str], size: int) -> tuple[Any, Array]:
    """The moves by name, and (robots, size) messages with NaN where none is sent."""
    messages = np.full((len(names), size), np.nan, np.float32)
    if not isinstance(actions, Mapping):
        return actions, messages
    moves, speakers, given = dict(actions), [], []
    for robot, name in enumerate(names):
        if isinstance(action := actions.get(name), dict):
            moves[name] = _move_of(action, name)
            if (message := action.get("message")) is not None:
                speakers.append(robot)
                given.append(message)
    if speakers:
        messages[speakers] = _checked(given, [names[robot] for robot in speakers], size)
    return moves, messages


def split_batched(actions: Any, slots: int, size: int) -> tuple[Any, Array]:
    """Likewise from arrays. A mask under `"send"` leaves some slots silent."""
    messages = np.full((slots, size), np.nan, np.float32)
    if not isinstance(actions, Mapping):
        return actions, messages
    moves = _move_of(actions, "the batch", "send")
    if (given := actions.get("message")) is not None:
        send = np.asarray(actions.get("send", True), bool)
        if not hasattr(given, "__len__") or len(given) != slots or send.shape not in ((), (slots,)):
            raise ValueError(f"Expected {slots} messages, one for each slot.")
        messages = _checked(given, _SlotNames(), size)
        messages[~np.broadcast_to(send, slots)] = np.nan
    return moves, messages


def joined(routes: Array, messages: Array) -> Any:
    """The action of a vector environment: the reverse of `split_batched`."""
    moves = routes if routes.shape[1] > 1 else routes[:, 0]
    if not messages.shape[1]:
        return moves
    return {"move": moves, "message": np.nan_to_num(messages), "send": ~np.isnan(messages[:, 0])}


class _SlotNames:
    def __getitem__(self, slot: int) -> str:
        return f"slot {slot}"


def _move_of(action: Mapping[str, Any], who: str, *other_keys: str) -> Any:
    if "move" not in action or action.keys() - {"move", "message", *other_keys}:
        raise ValueError(f"The action of {who} has {list(action)}: it needs 'move' and 'message'.")
    return action["move"]


def _checked(messages: Any, names: Any, size: int) -> Array:
    if (rows := _as_rows(messages, size)) is not None:
        return rows
    first = next(row for row in range(len(messages)) if _as_rows([messages[row]], size) is None)
    raise ValueError(
        f"The message of {names[first]} is {messages[first]!r:.80}; it must be {size} finite"
        " numbers, as message_size says."
    )


def _as_rows(messages: Any, size: int) -> Array | None:
    try:
        given = np.asarray(messages)
    except ValueError:
        return None
    if given.dtype.kind not in "biuf" or given.shape[1:] != (size,):
        return None
    with np.errstate(over="ignore"):
        rows = given.astype(np.float32, order="C")
    return rows if np.isfinite(rows).all() else None
