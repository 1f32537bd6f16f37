"""Digests of all that a run depends on, so that a stored run is reused only while it is true."""

import functools
import hashlib
import importlib.metadata
import importlib.util
import os
import site
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_OWN_PACKAGES = ("warehouse_env", "baselines")
_NOT_INPUTS = (".pyc", ".nbi", ".nbc")  # compiled code follows its source


def digest(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(
            hashlib.sha256(part if isinstance(part, bytes) else ascii(part).encode()).digest()
        )
    return hasher.hexdigest()[:20]


def file_digest(path: str | Path) -> str:
    """Empty for what is no readable file."""
    try:
        if not (path := Path(path).expanduser()).is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:20]
    except (OSError, ValueError, RuntimeError):  # the last for a home that is unknown
        return ""


@functools.cache
def package_digest(package: str) -> str:
    """Of every file in a package, shipped weights included."""
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        return file_digest(spec.origin or "") if spec else ""
    files = (path for root in spec.submodule_search_locations for path in Path(root).rglob("*"))
    return digest(*(file_digest(path) for path in sorted(files) if "__pycache__" not in path.parts))


def code_digest() -> str:
    return digest(*map(package_digest, _OWN_PACKAGES))


@functools.cache
def installed_digest() -> str:
    """Of Python's version, and of every installed library's."""
    found = {(each.name or "", each.version or "") for each in importlib.metadata.distributions()}
    return digest(sys.version_info[:3], sorted(found))


@functools.cache
def versions() -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in ("fleetgym", "numpy", "numba")}
    found["python"] = ".".join(map(str, sys.version_info[:3]))
    return {f"{name}_version": version for name, version in found.items()}


def unchanged(inputs: Mapping[str, str], seen: dict[str, str]) -> bool:
    """Whether files still have these digests. `seen` saves reading one twice."""
    seen.update({path: file_digest(path) for path in inputs.keys() - seen.keys()})
    return all(seen[path] == was for path, was in inputs.items())


class Inputs:
    """The user's modules and data files that this process has read: helpers, weights, tables."""

    def __init__(self) -> None:
        self.watching = False
        self._opened: set[str] = set()
        self._digests: dict[str, str] = {}
        self._loaded_before = set(sys.modules)
        libraries = (*site.getsitepackages(), site.getusersitepackages(), Path(os.__file__).parent)
        self._elsewhere = tuple(f"{root}{os.sep}" for root in (*libraries, "/proc", "/sys", "/dev"))
        sys.addaudithook(self._on_event)

    def digests(self) -> dict[str, str]:
        """Each file as it was when first noticed."""
        modules = (sys.modules[name] for name in set(sys.modules) - self._loaded_before)
        sources = {getattr(module, "__dict__", {}).get("__file__") or "" for module in modules}
        for name in self._opened | sources:
            path = str(Path(name).absolute())
            if not (path in self._digests or path.startswith(self._elsewhere)):
                self._digests[path] = "" if path.endswith(_NOT_INPUTS) else file_digest(path)
        return {path: found for path, found in self._digests.items() if found}

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self.watching and not isinstance(arguments[0], int):
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_RDWR):
                self._opened.add(os.fsdecode(path))
