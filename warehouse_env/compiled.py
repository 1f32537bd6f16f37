"""The decorators that compile hot paths. Every numba option lives here.

`kernel` marks a function that Python calls. `routine` and `inlined` mark its helpers, which are
compiled without reference counting: they are much faster for it, but may neither allocate an array
nor return one. A helper called from Python runs as plain Python.

`NUMBA_DISABLE_JIT=1` runs everything as plain Python. `FLEETGYM_CACHE` moves the cache of compiled
code, and `FLEETGYM_CACHE=off` disables it.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.extending import register_jitable

Array: TypeAlias = np.ndarray[Any, Any]
# One element of a structured array. Kernels read and write its fields as attributes.
Record: TypeAlias = Any
# Widens an entry for arithmetic. numba would mix an unsigned one with others as a float.
signed = cast(Callable[[Any], int], np.int64)
# For an index in an inner loop: it skips numba's test for wrapping round.
unsigned = cast(Callable[[Any], int], np.uint32)
Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(
    r"^from ((?:warehouse_env|baselines|flatland_bridge)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE
)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    _Notice.kernels.add(dispatcher)
    root = os.environ.get("FLEETGYM_CACHE") or platformdirs.user_cache_dir("fleetgym")
    if root != "off":
        _cache_in(Path(root) / _source_digest(Path(function.__code__.co_filename)), dispatcher)
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """Let kernels call this function."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


def allocating(function: Function) -> Function:
    """A routine that allocates arrays, or calls one that does."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A routine for inner loops, where passing tuples of arrays would cost more than the work."""
    options = {"_nrt": False, "error_model": "numpy", "forceinline": True}
    return cast(Function, register_jitable(**options)(function))


@inlined
def choose(condition: bool, this: int, otherwise: int) -> int:
    """A conditional that never becomes a branch, for conditions that are as good as random."""
    return otherwise ^ ((this ^ otherwise) & -int(condition))


def records(**fields: Any) -> np.dtype[Any]:
    """A structured dtype whose fields are attributes both in kernels and in plain Python."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def frozen(array: Array) -> Array:
    """A copy that nobody can make writable."""
    return np.ndarray(array.shape, array.dtype, array.tobytes())


def _cache_in(folder: Path, dispatcher: Any) -> None:
    # numba reads its cache folder once, when caching is switched on.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
        dispatcher.enable_caching()
    numba.config.CACHE_DIR = usual


@functools.cache
def _source_digest(source: Path) -> str:
    """Hash a module with all that it imports from us. numba itself misses edits to callees."""
    sources, unread = {source}, [source]
    while unread:
        fresh = _own_imports(unread.pop()) - sources
        sources |= fresh
        unread += fresh
    digest = hashlib.sha256(f"{np.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _own_imports(source: Path) -> frozenset[Path]:
    found = set()
    for module, names in _OWN_IMPORT.findall(source.read_text(encoding="utf-8")):
        base = _PACKAGES.joinpath(*module.split("."))
        found |= {base.with_suffix(".py"), base / "__init__.py"}
        found |= {base / f"{name}.py" for name in re.findall(r"\w+", names)}
    return frozenset(path for path in found if path.is_file())


class _Notice(event.Listener):
    """Explains the pause, once a process, when a kernel is not in the cache."""

    kernels: set[Any] = set()  # noqa: RUF012
    given = False

    def on_start(self, happening: Any) -> None:
        if not self.given and happening.data["dispatcher"] in self.kernels:
            self.given = True
            print(
                "fleetgym: compiling for this machine. It takes up to a minute, and only once.",
                file=sys.stderr,
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Notice())
