"""Machine code on disk: one file for each kernel and signature, named for all that it depends on.

numba's own cache misses edits to callees, falls back to a folder that knows nothing of them, and
has an index that processes overwrite, which can pair a signature with another's code.
"""

import contextlib
import functools
import gzip
import hashlib
import os
import pickle
import re
import sys
import zlib
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

_LONGEST_WAIT_SECONDS = 600  # for a process that is compiling, and may have been suspended
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_packages: dict[str, Path] = {}  # the folder of each package that has compiled code


def note_package(module: str) -> None:
    """The hash follows imports into every package that has been noted, and into no library."""
    name = module.partition(".")[0]
    if name not in _packages and hasattr(package := sys.modules.get(name), "__path__"):
        _packages[name] = Path(package.__path__[0])  # type: ignore[union-attr]


def keep_on_disk(dispatcher: Any) -> None:
    root = os.environ.get("FLEETGYM_CACHE") or platformdirs.user_cache_dir("fleetgym")
    source = Path(dispatcher.py_func.__code__.co_filename)
    if root != "off" and source.is_file():
        # Hashed at import: after an upgrade, a running process still holds the old source.
        cache = _Cache(dispatcher, Path(root).absolute() / _source_digest(source))
        dispatcher._cache, dispatcher.compile = cache, cache.compile


class _Cache(NullCache):
    """Of the processes that miss a file, one compiles and the others wait for it."""

    def __init__(self, dispatcher: Any, folder: Path) -> None:
        self._dispatcher, self._folder, self._compile = dispatcher, folder, dispatcher.compile
        self._turn = contextlib.ExitStack()

    def compile(self, signature: Any) -> Any:
        # numba's lock comes before the file's in every thread, so no two can wait for each other.
        with global_compiler_lock, self._turn:
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature)
        if (saved := _read(path)) is None:
            import filelock

            with contextlib.suppress(OSError):  # nowhere to write: compile in every process
                self._folder.mkdir(parents=True, exist_ok=True)
                self._turn.enter_context(filelock.FileLock(f"{path}.lock", _LONGEST_WAIT_SECONDS))
            saved = _read(path)
        if saved is None:
            _explain_pause()
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(saved))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses that hold in this process alone
            with contextlib.suppress(OSError):
                self._path(signature).write_bytes(gzip.compress(dumps(result._reduce()), 1))

    def _path(self, signature: Any) -> Path:
        function = self._dispatcher.py_func
        arguments, result = sigutils.normalize_signature(signature)
        processor = self._dispatcher.targetctx.codegen().magic_tuple()
        place = function.__module__, function.__code__.co_firstlineno
        key = repr((place, [str(each) for each in (*arguments, result)], processor))
        name = f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        return self._folder / f"{name}.nbc"


def _read(path: Path) -> bytes | None:
    """gzip's checksum also tells a file that is half written, or damaged."""
    try:
        return gzip.decompress(path.read_bytes()) or None
    except OSError, EOFError, zlib.error:
        return None


@functools.cache
def _explain_pause() -> None:
    print(
        "fleetgym: compiling for this machine. It takes a minute or two, and only once.",
        file=sys.stderr,
    )


def sources_of(source: Path) -> set[Path]:
    """A module's file, and those of all that it imports from packages with compiled code."""
    sources, unread = {source}, [source]
    while unread:
        fresh = _imports_from(unread.pop(), tuple(_packages)) - sources
        sources |= fresh
        unread += fresh
    return sources


@functools.cache
def _source_digest(source: Path) -> str:
    """Hash a module with all that it imports from us, and the tools that compile it."""
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    digest = hashlib.sha256(repr((versions, numba.config.BOUNDSCHECK, numba.config.OPT)).encode())
    for path in sorted(sources_of(source)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _imports_from(source: Path, packages: tuple[str, ...]) -> set[Path]:
    found = set()
    for module, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        package, *inside = module.split(".")
        if package in packages:
            base = _packages[package].joinpath(*inside)
            for path in (base, *(base / name for name in re.findall(r"\w+", names))):
                found |= {path.with_suffix(".py"), path / "__init__.py"}
    return {path for path in found if path.is_file()}
