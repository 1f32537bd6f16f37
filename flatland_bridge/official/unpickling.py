"""Reads a Flatland scenario file without running anything that it names.

A pickle may call any function that it can name, and Flatland imports the classes that a scenario
lists as strings. Both kinds of name are checked against the short lists below.
"""

import io
import pickle
import pkgutil
import re
from pathlib import Path
from typing import Any

import numpy as np

from flatland_bridge.official.installed import require_flatland

MAX_BYTES = 1 << 30

_VALUES = {
    "fractions.Fraction",
    "flatland.core.grid.grid4.Grid4TransitionsEnum",
    "flatland.envs.agent_utils.Agent",
    "flatland.envs.malfunction_generators.MalfunctionProcessData",
    "flatland.envs.rail_env_action.RailEnvActions",
    "flatland.envs.step_utils.states.TrainState",
}
# Only instances of these may have their attributes set by the file.
_OBJECTS = {
    "flatland.envs.rail_trainrun_data_structures.Waypoint",
    "flatland.envs.step_utils.action_saver.ActionSaver",
    "flatland.envs.step_utils.malfunction_handler.MalfunctionHandler",
    "flatland.envs.step_utils.speed_counter.SpeedCounter",
    "flatland.envs.step_utils.state_machine.TrainStateMachine",
    "flatland.envs.step_utils.states.StateTransitionSignals",
}
_EFFECT_LIST = "flatland.core.effects_generator.MultiEffectsGeneratorWrapped"
_MALFUNCTIONS = "flatland.envs.malfunction_effects_generators."
# Each effect, with the keywords that a file may give it.
_EFFECTS: dict[str, set[str]] = {
    _EFFECT_LIST: set(),
    "flatland.core.effects_generator.EffectsGenerator": set(),
    _MALFUNCTIONS + "MalfunctionEffectsGenerator": {
        "param_malfunction_gen",
        "malfunction_cached_random_state",
        "malfunction_rand_idx",
    },
    _MALFUNCTIONS + "IntermediateStopMalfunctionEffectsGenerator": {
        "malfunction_rate",
        "min_duration",
        "max_duration",
        "earliest_malfunction",
    },
}
_RECORDER = "flatland.envs.record_steps_effects_generator.RecordStepsEffectsGenerator"


class _RefusedError(Exception):
    """The file asks for something that is not on the lists."""


def read_scenario(path: Path) -> dict[str, Any]:
    """The saved state in a `.pkl` file, vetted, for Flatland's `RailEnvPersister`."""
    version = require_flatland()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        saved = _Unpickler(io.BytesIO(content)).load()
        if not isinstance(saved, dict) or not {"grid", "agents"} <= saved.keys():
            raise _RefusedError("it holds no Flatland scenario")
        if saved.get("effects_generator") is not None:
            saved["effects_generator"] = _vetted_effect(saved["effects_generator"])
    except _RefusedError as error:
        raise ValueError(f"Refusing {path}: {error}.") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ValueError(
            f"Cannot read {path}: it is truncated, damaged, or from a Flatland newer than "
            f"{version} ({type(error).__name__}: {error})."
        ) from None
    return saved


def _vetted_effect(effect: dict[str, Any]) -> dict[str, Any]:
    """Rebuild an effect's description from the parts that are known to be harmless."""
    name, specs = effect["cls"], effect.get("specs", {})
    if name == _RECORDER:  # only keeps a log, which would grow without bound
        return {"cls": _EFFECT_LIST}
    if name not in _EFFECTS:
        raise _RefusedError(_not_listed(name))
    inner, keywords = list(specs.get("args", ())), dict(specs.get("kwargs", {}))
    if keywords.keys() - _EFFECTS[name] or (inner and name != _EFFECT_LIST):
        raise _RefusedError(f"it passes unknown arguments to {name}")
    return {"cls": name, "specs": {"args": list(map(_vetted_effect, inner)), "kwargs": keywords}}


def _not_listed(name: object) -> str:
    return (
        f"it names {str(name)[:200]!r}, which is no part of a known scenario and could run code. "
        "The file is unsafe, or from a newer Flatland"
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

    def find_class(self, module: str, name: str) -> Any:
        dotted = f"{module}.{name}".replace("numpy.core.", "numpy._core.")
        if dotted in _STAND_INS:
            return _STAND_INS[dotted]
        if module == "flatland.envs.stations_links":
            return _Ignored
        if dotted not in _VALUES | _OBJECTS:
            raise _RefusedError(_not_listed(dotted))
        return pkgutil.resolve_name(dotted)

    def _load_build(self) -> None:
        kind = type(self.stack[-2])
        listed = f"{kind.__module__}.{kind.__name__}" in _OBJECTS
        if not listed and kind not in (_Dtype, _Array, _Ignored):
            raise _RefusedError("it tries to modify a class or a shared value")
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]

    dispatch[pickle.BUILD[0]] = _load_build  # type: ignore[assignment]
    # Read as bytes, which are laid out alike. A bytearray would fill any size that it is told.
    dispatch[pickle.BYTEARRAY8[0]] = dispatch[pickle.BINBYTES8[0]]
