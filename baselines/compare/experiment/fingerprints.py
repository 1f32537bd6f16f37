"""Digests of all that a run depends on, so that a stored run is reused only while it is true."""

import functools
import importlib.metadata
import importlib.util
import sys
from pathlib import Path

from warehouse_env.support.files.digests import digest, file_digest

_OWN_PACKAGES = ("warehouse_env", "baselines")
_SHIPPED = (*_OWN_PACKAGES, "flatland_bridge")


def is_shipped(thing: object) -> bool:
    """Whether it is part of fleetgym. Only then is all that it reads known."""
    return getattr(thing, "__module__", "").partition(".")[0] in _SHIPPED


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
