"""Digests of all that a run depends on, so that a stored run is reused only while it is true."""

import functools
import importlib.metadata
import importlib.util
import os
import site
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from warehouse_env.support.files.digests import digest, file_digest

_OWN_PACKAGES = ("warehouse_env", "baselines")
_NOT_INPUTS = (".pyc", ".nbi", ".nbc")  # compiled code follows its source
_READING = ("open", "os.listdir", "os.scandir")
_IMPORTERS = ("importlib", "importlib_metadata")


def input_digest(path: str) -> str:
    """Of a file, or of the names in a folder."""
    try:
        return digest(sorted(each.name for each in Path(path).iterdir()))
    except OSError, ValueError:
        return file_digest(path)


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
    seen.update({path: input_digest(path) for path in inputs.keys() - seen.keys()})
    return all(seen[path] == was for path, was in inputs.items())


class Inputs:
    """The user's modules, files and folders that this process has read or looked for."""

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
        for name in self._opened | (sources - {""}):
            path = str(Path(name).absolute())
            ignored = path.startswith(self._elsewhere) or path.endswith(_NOT_INPUTS)
            if not (ignored or path in self._digests):
                self._digests[path] = input_digest(path)
        return dict(self._digests)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.watching or event not in _READING or isinstance(arguments[0], int):
            return
        if event == "open":
            is_input = not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        else:  # the import system lists every folder on `sys.path`
            caller = sys._getframe(1).f_globals.get("__name__", "")
            is_input = caller.partition(".")[0] not in _IMPORTERS
        if is_input:
            self._opened.add(os.fsdecode(arguments[0] or "."))
