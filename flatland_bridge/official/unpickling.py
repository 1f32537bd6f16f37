"""Reads a Flatland scenario file without running anything that it names.

A pickle may call any function that it can name, and Flatland imports the classes that a scenario
lists as strings. Both kinds of name are checked against the short lists below. For the compiled
engine, each of Flatland's classes has a stand-in, so Flatland need not be installed.
"""

import functools
import io
import pickle
import pkgutil
import re
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from flatland_bridge.official.installed import SUPPORTED

MAX_BYTES = 1 << 30

_VALUES = {
    "flatland.envs.agent_utils.Agent",
    "flatland.envs.malfunction_generators.MalfunctionProcessData",
}
_ENUMS = {
    "flatland.core.grid.grid4.Grid4TransitionsEnum",
    "flatland.envs.rail_env_action.RailEnvActions",
    "flatland.envs.step_utils.states.TrainState",
}
WAYPOINT = "flatland.envs.rail_trainrun_data_structures.Waypoint"
# Only instances of these may have their attributes set by the file.
_OBJECTS = {
    WAYPOINT,
    "flatland.envs.step_utils.action_saver.ActionSaver",
    "flatland.envs.step_utils.malfunction_handler.MalfunctionHandler",
    "flatland.envs.step_utils.speed_counter.SpeedCounter",
    "flatland.envs.step_utils.state_machine.TrainStateMachine",
    "flatland.envs.step_utils.states.StateTransitionSignals",
}
EFFECT_LIST = "flatland.core.effects_generator.MultiEffectsGeneratorWrapped"
BREAKDOWNS = "flatland.envs.malfunction_effects_generators.MalfunctionEffectsGenerator"
DELAYS = "flatland.envs.malfunction_effects_generators.IntermediateStopMalfunctionEffectsGenerator"
# Each effect, with the keywords that a file may give it.
_EFFECTS: dict[str, set[str]] = {
    EFFECT_LIST: set(),
    "flatland.core.effects_generator.EffectsGenerator": set(),
    BREAKDOWNS: {
        "param_malfunction_gen",
        "malfunction_cached_random_state",
        "malfunction_rand_idx",
    },
    DELAYS: {
        "malfunction_rate",
        "min_duration",
        "max_duration",
        "earliest_malfunction",
    },
}
_RECORDER = "flatland.envs.record_steps_effects_generator.RecordStepsEffectsGenerator"


class _RefusedError(Exception):
    """The file asks for something that is not on the lists."""


class StandIn:
    """An object of Flatland's, as a file holds it: what it was made from, and its state."""

    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> Self:
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments

    def fields(self, *names: str) -> dict[str, Any]:
        """Releases differ in whether they save these by name or in order."""
        found = self.arguments if self.state is None else self.state
        return found if isinstance(found, dict) else dict(zip(names, found, strict=False))


@functools.cache
def stand_in(name: str) -> type[StandIn]:
    return type(name.rpartition(".")[2], (StandIn,), {"name": name})


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None


def unpickle(content: bytes, path: object, for_flatland: bool = False) -> dict[str, Any]:
    """A scenario's saved state, vetted: with Flatland's own objects, or with stand-ins."""
    if re.match(rb"[\x81-\x8f](\xa4|\xc4\x04)grid", content):
        raise ValueError(
            f"Cannot read {path}: it is in Flatland's old msgpack format, which has no timetable."
        )
    try:
        saved = _Unpickler(content, for_flatland).load()
        if not isinstance(saved, dict) or not {"grid", "agents"} <= saved.keys():
            raise _RefusedError("it holds no Flatland scenario")
        if saved.get("effects_generator") is not None:
            saved["effects_generator"] = _vetted_effect(saved["effects_generator"])
    except _RefusedError as error:
        raise ValueError(f"Refusing {path}: {error}.") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ValueError(
            f"Cannot read {path}: it is truncated, damaged, or from a Flatland newer than "
            f"{SUPPORTED[-1]} ({type(error).__name__}: {error})."
        ) from None
    return saved


def _vetted_effect(effect: dict[str, Any]) -> dict[str, Any]:
    """Rebuild an effect's description from the parts that are known to be harmless."""
    name, specs = effect["cls"], effect.get("specs", {})
    if name == _RECORDER:  # only keeps a log, which would grow without bound
        return {"cls": EFFECT_LIST}
    if name not in _EFFECTS:
        raise _RefusedError(_not_listed(name))
    inner, keywords = list(specs.get("args", ())), dict(specs.get("kwargs", {}))
    if keywords.keys() - _EFFECTS[name] or (inner and name != EFFECT_LIST):
        raise _RefusedError(f"it passes unknown arguments to {name}")
    return {"cls": name, "specs": {"args": list(map(_vetted_effect, inner)), "kwargs": keywords}}


def _not_listed(name: object) -> str:
    return (
        f"it names {str(name)[:200]!r}, which is no part of a known scenario and could run code. "
        "The file is unsafe, or from an older or newer Flatland"
    )


class _Dtype:
    """Stands in for a NumPy dtype. A real one could describe raw pointers."""

    def __init__(self, code: str, *_flags: bool) -> None:
        if not re.fullmatch(r"[biuf][1248]", code):
            raise _RefusedError(f"it holds an array of {code!r}, not of numbers")
        self.plain = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.plain = self.plain.newbyteorder(state[1])


class _Array(np.ndarray):
    """An array that a file can fill with plain numbers only."""

    def __setstate__(self, state: Any) -> None:
        version, shape, dtype, fortran, content = state
        super().__setstate__((version, shape, dtype.plain, fortran, content))


class _Ignored:
    """Stands in for what no episode needs."""

    def __init__(self, *_arguments: Any) -> None:
        pass

    def __setstate__(self, _state: Any) -> None:
        pass

    def __setitem__(self, _key: Any, _value: Any) -> None:
        pass


def _from_buffer(
    content: bytes, dtype: _Dtype, shape: Any, order: Any, axes: Any = None
) -> np.ndarray:
    """How pickle's protocol 5 holds an array."""
    flat = np.frombuffer(content, dtype.plain).copy()
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


# NumPy 1 wrote `numpy.core` where NumPy 2 writes `numpy._core`.
_STAND_INS = {
    "fractions.Fraction": Fraction,
    "flatland.utils.ordered_set.OrderedSet": _Ignored,
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Ignored,
    "numpy._core.multiarray._reconstruct": lambda *_: _Array(0),
    "numpy._core.multiarray.scalar": lambda dtype, raw: np.frombuffer(raw, dtype.plain).item(),
    "numpy._core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle._Unpickler):
    """The pure-Python unpickler: unlike the C one, it lets us check what a file modifies."""

    dispatch = pickle._Unpickler.dispatch.copy()
    stack: list[Any]

    def __init__(self, content: bytes, for_flatland: bool) -> None:
        super().__init__(io.BytesIO(content))
        self._for_flatland = for_flatland

    def find_class(self, module: str, name: str) -> Any:
        dotted = f"{module}.{name}".replace("numpy.core.", "numpy._core.")
        if dotted in _STAND_INS:
            return _STAND_INS[dotted]
        if module == "flatland.envs.stations_links":
            return _Ignored
        if dotted not in _VALUES | _ENUMS | _OBJECTS:
            raise _RefusedError(_not_listed(dotted))
        if self._for_flatland and dotted != WAYPOINT:  # which was once a named tuple
            return pkgutil.resolve_name(dotted)
        return int if dotted in _ENUMS else stand_in(dotted)

    def _load_build(self) -> None:
        kind = type(self.stack[-2])
        own = issubclass(kind, StandIn)
        listed = (kind.name if own else f"{kind.__module__}.{kind.__name__}") in _OBJECTS
        if not listed and kind not in (_Dtype, _Array, _Ignored):
            raise _RefusedError("it tries to modify a class or a shared value")
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]

    dispatch[pickle.BUILD[0]] = _load_build  # type: ignore[assignment]
    # Read as bytes, which are laid out alike. A bytearray would fill any size that it is told.
    dispatch[pickle.BYTEARRAY8[0]] = dispatch[pickle.BINBYTES8[0]]
