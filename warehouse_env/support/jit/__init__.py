"""The decorators that compile hot paths.

`kernel` marks a function that Python calls. The other decorators mark its helpers. All but
`allocating` compile without reference counting, which is much faster, but such a helper may neither
allocate an array nor return one. A helper called from Python runs as plain Python.

`NUMBA_DISABLE_JIT=1` runs everything as plain Python. `FLEETGYM_CACHE` moves the cache of compiled
code, and `FLEETGYM_CACHE=off` disables it.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numba.typed import List

from warehouse_env.support.jit.cache import keep_on_disk, note_package

type Array = np.ndarray[Any, Any]
# One element of a structured array. Kernels read and write its fields as attributes.
type Record = Any
# Widens an entry for arithmetic. numba would mix an unsigned one with others as a float.
signed = cast(Callable[[Any], int], np.int64)
# For an index in an inner loop: it skips numba's test for wrapping round.
unsigned = cast(Callable[[Any], int], np.uint32)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    note_package(function.__module__)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call this function. It is inlined wherever its caller is `inlined`."""
    return _helper(function, _nrt=False)


def outlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A long routine that is seldom run. A copy in each caller would only slow compiling."""
    return _helper(function, _nrt=False, forceinline=False)


def allocating[Function: Callable[..., Any]](function: Function) -> Function:
    """A routine that allocates arrays, or calls one that does."""
    return _helper(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A routine for inner loops, where passing tuples of arrays would cost more than the work."""
    return _helper(function, _nrt=False, forceinline=True)


def _helper[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    note_package(function.__module__)
    return cast(Function, register_jitable(error_model="numpy", **options)(function))


@inlined
def choose(condition: bool, this: int, otherwise: int) -> int:
    """A conditional that never becomes a branch, for conditions that are as good as random."""
    return otherwise ^ ((this ^ otherwise) & -int(condition))


@kernel
def listed(value: Any) -> Any:
    """A typed list of one. It crosses into a kernel as one pointer, however many arrays it has."""
    values = List()
    values.append(value)
    return values


def records(**fields: Any) -> np.dtype[Any]:
    """A structured dtype whose fields are attributes both in kernels and in plain Python."""
    if taken := [name for name in fields if hasattr(np.record, name)]:
        raise TypeError(f"In plain Python, {taken[0]!r} is an attribute of every record.")
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def frozen(array: Array) -> Array:
    """A copy that nobody can make writable."""
    return np.ndarray(array.shape, array.dtype, array.tobytes())
