"""A fixed-size copy that compiles to one or two vector moves.

numba cannot vectorise a loop over a window's short rows, and copying them one number at a time
more than doubles the cost of an observation.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from warehouse_env.compiled import Array

BLOCK = 16


def copy_block(target: Array, at: int, source: Array, start: int) -> None:
    """Copy BLOCK numbers between flat arrays of one dtype. Both must have room: nothing checks."""
    target[at : at + BLOCK] = source[start : start + BLOCK]


@intrinsic
def _memcpy_block(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target_data = context.make_array(target)(context, builder, values[0]).data
        source_data = context.make_array(source)(context, builder, values[2]).data
        into, out_of = builder.gep(target_data, [values[1]]), builder.gep(source_data, [values[3]])
        cgutils.raw_memcpy(builder, into, out_of, cgutils.intp_t(BLOCK), target.dtype.bitwidth // 8)

    return types.void(target, types.intp, source, types.intp), generate


@overload(copy_block, jit_options={"_nrt": False, "forceinline": True})
def _compile_copy_block(target, at, source, start):  # type: ignore[no-untyped-def]
    if target.dtype == source.dtype and target.layout == source.layout == "C":
        return lambda target, at, source, start: _memcpy_block(target, at, source, start)
    return None
