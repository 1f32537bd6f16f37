"""The ways to name a policy, and how each becomes a fresh `Policy` for a run."""

import copy
import functools
import inspect
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from baselines.compare import sb3
from baselines.compare.fingerprints import digest, file_digest, package_digest
from baselines.compare.own_code import is_reference, resolve, source_digest
from baselines.policy import Policy
from baselines.registry import make, policy_class, policy_names
from warehouse_env.files import user_path
from warehouse_env.validation import as_spelled, parse_call


@dataclass(frozen=True)
class Entrant:
    """A policy in a comparison. It can be sent to another process."""

    label: str
    source: str | bytes = field(repr=False)  # as on the command line, or a pickled object
    digest: str
    domain: str | None  # None drives any
    registered: bool = False

    def build(self) -> Policy:
        return build(pickle.loads(self.source) if isinstance(self.source, bytes) else self.source)


def build(policy: Any, /, **options: Any) -> Policy:
    """A fresh policy from a name, a file, a class, an instance, a function or a model."""
    if isinstance(policy, str | Path):
        name, written = split_options(text := str(policy).strip())
        if is_model_file(name):
            sb3.check_model_file(path := user_path(name))
            return sb3.load_model(path, **written | options)
        if not is_reference(name):
            return make(text, **options)
        label, target, options = name, resolve(name), written | options
    else:
        label, target = label_of(policy), _unwrapped(policy)
    _check_usable(label, target, options)
    return _as_policy(target, options)


def label_of(policy: Any) -> str:
    if isinstance(policy, str | Path):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)


def entrant(policy: Any, label: str | None = None) -> Entrant:
    """Check a policy as far as can be done without running the user's own."""
    if not isinstance(policy, str | Path):
        return _from_object(policy, label)
    text = str(policy).strip()
    name, options = split_options(text)
    written = sorted(options.items())
    files = [file_digest(value) for value in options.values() if isinstance(value, str)]
    if is_model_file(name):
        sb3.check_model_file(path := user_path(name))
        _check_options(name, functools.partial(sb3.load_model, path), options)
        return Entrant(label or text, text, digest(file_digest(path), written), None)
    if ":" in name or name.endswith(".py"):
        if not is_reference(name):
            raise ValueError(f"Cannot read {name!r}: write module:name or file.py:name.")
        target = resolve(name)
        _check_usable(name, target, options)
        mark = digest(name, written, files, source_digest(target))
        return Entrant(label or text, text, mark, getattr(target, "domain", None))
    spelled = as_spelled(name, policy_names())
    name, source = spelled, spelled + text[len(name) :]
    kind = policy_class(name)
    try:
        make(source)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{text:.200}: {error}") from None
    mark = digest(name, written, files, package_digest(kind.__module__.partition(".")[0]))
    return Entrant(label or text, source, mark, getattr(kind, "domain", "warehouse"), True)


def is_model_file(name: str) -> bool:
    return name.lower().endswith(".zip")


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """`parse_call`, for names that may be paths with brackets of their own."""
    if not text.endswith(")"):
        return text, {}
    after_file = max(text.lower().find(".zip("), text.find(".py:"), 0)
    name, options = parse_call(text[after_file:])
    return text[:after_file] + name, options


def _from_object(policy: Any, label: str | None) -> Entrant:
    label, policy = label or label_of(policy), _unwrapped(policy)
    _check_usable(label, policy, {})
    try:
        source = cloudpickle.dumps(policy)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"Cannot send {label} to a worker ({error}): pass its class.") from None
    mark = digest(source, source_digest(policy))
    return Entrant(label, source, mark, getattr(policy, "domain", None))


def _unwrapped(policy: Any) -> Any:
    is_model = hasattr(policy, "predict") and hasattr(policy, "policy")
    return sb3.SharedModel(policy.policy) if is_model else policy


def _check_usable(name: str, target: Any, options: Mapping[str, Any]) -> None:
    is_class = isinstance(target, type)
    if isinstance(target, Policy) and not is_class:
        if options:
            raise ValueError(f"{name} is built already, and takes no options.")
    elif not callable(target) or (is_class and not isinstance(target, Policy)):
        raise ValueError(
            f"{name} is no policy: it needs `reset(view, seed)` and `act(observations, view)`,"
            " or to be a function of the observations."
        )
    else:
        _check_options(name, target, options)
        if len(needed := _needed(target, options)) > (0 if is_class else 2):
            raise ValueError(f"{name} needs a value for {needed[-1]!r}: add ({needed[-1]}=...).")


def _check_options(name: str, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
    try:
        inspect.signature(function).bind_partial(**options)
    except TypeError as error:
        raise ValueError(f"{name} {error}.") from None


def _needed(function: Callable[..., Any], options: Mapping[str, Any]) -> list[str]:
    return [
        name
        for name, part in inspect.signature(function).parameters.items()
        if part.default is part.empty
        and part.kind not in (part.VAR_POSITIONAL, part.VAR_KEYWORD)
        and name not in options
    ]


def _as_policy(target: Any, options: Mapping[str, Any]) -> Policy:
    if isinstance(target, Policy) and not isinstance(target, type):
        return copy.deepcopy(target)
    if arguments := len(_needed(target, options)):
        return _Function(functools.partial(target, **options), arguments)
    made = target(**options)
    _check_usable(f"What {target.__name__} returned", made, {})
    return made if isinstance(made, Policy) else _as_policy(made, {})


@dataclass
class _Function:
    """`function(observations)`, or `function(observations, view)`."""

    function: Callable[..., Any]
    arguments: int

    def reset(self, view: Any, seed: int | None = None) -> None:
        pass

    def act(self, observations: Mapping[str, Any], view: Any) -> Mapping[str, Any]:
        return self.function(*(observations, view)[: self.arguments])
