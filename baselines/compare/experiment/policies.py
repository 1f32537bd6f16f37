"""A policy in a comparison: checked, fingerprinted, and ready to send to a worker."""

import functools
import importlib
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cloudpickle

from baselines.compare.experiment.fingerprints import is_shipped, package_digest
from baselines.policy import sb3
from baselines.policy.building import (
    build,
    check_options,
    check_usable,
    is_model_file,
    label_of,
    split_options,
    unwrapped,
)
from baselines.policy.interface import interface_of
from baselines.policy.own_code import is_reference, resolve, source_digest
from baselines.policy.protocol import Policy
from baselines.policy.registry import make, policy_factory, policy_names
from warehouse_env.support.files.digests import digest, file_digest
from warehouse_env.support.files.reading import user_path
from warehouse_env.support.validation import as_spelled


@dataclass(frozen=True)
class PolicySpec:
    label: str
    source: str | bytes = field(repr=False)  # as on the command line, or a pickled object
    digest: str
    domain: str | None  # None drives any
    shipped: bool = False
    claims: Any = field(default=None, compare=False)  # its interface, as far as it shows unbuilt

    def import_code(self) -> None:
        """Only a worker's first run would pay for this, so it is no part of a policy's CPU."""
        if isinstance(self.source, bytes):
            pickle.loads(self.source)
        elif is_model_file(name := split_options(self.source)[0]):
            importlib.import_module("stable_baselines3")
        else:
            (resolve if is_reference(name) else policy_factory)(name)

    def build(self) -> Policy:
        return build(pickle.loads(self.source) if isinstance(self.source, bytes) else self.source)


def policy_spec(policy: Any, label: str | None = None) -> PolicySpec:
    """Check a policy as far as can be done without running the user's own."""
    if not isinstance(policy, str | Path):
        return _from_object(policy, label)
    text = str(policy).strip()
    name, options = split_options(text)
    written = sorted(options.items())
    files = [file_digest(value) for value in options.values() if isinstance(value, str)]
    if is_model_file(name):
        sb3.check_model_file(path := user_path(name))
        check_options(name, functools.partial(sb3.load_model, path), options)
        return PolicySpec(label or text, text, digest(file_digest(path), written), None)
    if ":" in name or name.endswith(".py"):
        if not is_reference(name):
            raise ValueError(f"Cannot read {name!r}: write module:name or file.py:name.")
        target = resolve(name)
        check_usable(name, target, options)
        mark = digest(name, written, files, source_digest(target))
        return PolicySpec(
            label or text, text, mark, getattr(target, "domain", None), False, _claims(target, name)
        )
    spelled = as_spelled(name, policy_names())
    name, source = spelled, spelled + text[len(name) :]
    kind = policy_factory(name)
    try:
        made = make(source)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{text:.200}: {error}") from None
    mark = digest(name, written, files, package_digest(kind.__module__.partition(".")[0]))
    return PolicySpec(
        label or text,
        source,
        mark,
        getattr(kind, "domain", "warehouse"),
        is_shipped(kind),
        _claims(made, name),
    )


def _from_object(policy: Any, label: str | None) -> PolicySpec:
    label, policy = label or label_of(policy), unwrapped(policy)
    check_usable(label, policy, {})
    try:
        source = cloudpickle.dumps(policy)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"Cannot send {label} to a worker ({error}): pass its class.") from None
    mark = digest(source, source_digest(policy))
    return PolicySpec(
        label, source, mark, getattr(policy, "domain", None), False, _claims(policy, label)
    )


def _claims(policy: Any, name: str) -> SimpleNamespace:
    """A copy that is light to send. A class's property shows only once the policy is built."""
    found = {
        part: getattr(policy, part) for part in ("interface", "controls") if hasattr(policy, part)
    }
    claims = SimpleNamespace({k: v for k, v in found.items() if not isinstance(v, property)})
    claims.__name__, claims.interface = name, interface_of(claims)
    claims.interface = {k: v for k, v in claims.interface.items() if not callable(v)}
    return claims
