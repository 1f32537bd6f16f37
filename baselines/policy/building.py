"""The ways to name a policy, and how each becomes a fresh `Policy`."""

import copy
import functools
import inspect
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from baselines.policy import sb3
from baselines.policy.interface import interface_of
from baselines.policy.own_code import is_reference, resolve
from baselines.policy.protocol import Policy
from baselines.policy.registry import make
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.validation import parse_call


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
        label, target = label_of(policy), unwrapped(policy)
    check_usable(label, target, options)
    return _as_policy(target, options)


def label_of(policy: Any) -> str:
    if isinstance(policy, str | Path):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)


def is_model_file(name: str) -> bool:
    return name.lower().endswith(".zip")


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """`parse_call`, for names that may be paths with brackets of their own."""
    if not text.endswith(")"):
        return text, {}
    after_file = max(text.lower().find(".zip("), text.find(".py:"), 0)
    name, options = parse_call(text[after_file:], untyped=True)
    return text[:after_file] + name, options


def unwrapped(policy: Any) -> Any:
    if not (hasattr(policy, "predict") and hasattr(policy, "policy")):
        return policy
    normalizer = policy.get_vec_normalize_env()
    statistics = pickle.dumps(normalizer) if normalizer else None
    return sb3.SharedModel(policy.policy, True, interface_of(policy), statistics)


def check_usable(name: str, target: Any, options: Mapping[str, Any]) -> None:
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
        check_options(name, target, options)
        if len(needed := _needed(target, options)) > (0 if is_class else 2):
            raise ValueError(f"{name} needs a value for {needed[-1]!r}: add ({needed[-1]}=...).")


def check_options(name: str, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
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
        if list(inspect.signature(target).parameters)[1:2] == ["view"] and "view" not in options:
            arguments = 2  # though it has a default
        return _Function(functools.partial(target, **options), arguments, interface_of(target))
    made = target(**options)
    check_usable(f"What {target.__name__} returned", made, {})
    policy: Any = made if isinstance(made, Policy) else _as_policy(made, {})
    if (asked := interface_of(target) if inspect.isfunction(target) else {}) and not interface_of(
        policy
    ):
        policy.interface = asked
    return policy


@dataclass
class _Function:
    """`function(observations)`, or `function(observations, view)`."""

    function: Callable[..., Any]
    arguments: int
    interface: Mapping[str, Any]

    def reset(self, view: Any, seed: int | None = None) -> None:
        pass

    def act(self, observations: Mapping[str, Any], view: Any) -> Mapping[str, Any]:
        return self.function(*(observations, view)[: self.arguments])
