"""Machine operations that numba does not offer. Observations take twice as long without."""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from warehouse_env.support.jit import Array

BLOCK = 16


def copy_block(target: Array, at: int, source: Array, start: int) -> None:
    """Copy BLOCK numbers between flat arrays of one dtype. Both must have room.

    It compiles to one or two vector moves; numba cannot vectorise a window's short rows.
    """
    target[at : at + BLOCK] = source[start : start + BLOCK]


def prefetch(table: Array, row: int, column: int) -> None:
    """Start loading an entry into the cache. Any indices are harmless."""


def spin_until(counter: Array, least: int, looks: int) -> None:
    """Watch a one-element array that another thread raises, at most so many times.

    It only ever saves time, so as plain Python, which would hold the GIL, it returns at once.
    """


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
    if numba.config.BOUNDSCHECK:  # number by number, so that the checks see each index

        def checked(target, at, source, start):  # type: ignore[no-untyped-def]
            for offset in range(BLOCK):
                target[at + offset] = source[start + offset]

        return checked
    if target.dtype == source.dtype and target.layout == source.layout == "C":
        return lambda target, at, source, start: _memcpy_block(target, at, source, start)
    return None


@intrinsic
def _prefetch_entry(_: Any, table: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        entry = builder.gep(
            context.make_array(table)(context, builder, values[0]).data, [values[1]]
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [builder.bitcast(entry, cgutils.voidptr_t), read, keep, data])

    return types.void(table, types.intp), generate


@overload(prefetch, jit_options={"_nrt": False, "forceinline": True})
def _compile_prefetch(table, row, column):  # type: ignore[no-untyped-def]
    return lambda table, row, column: _prefetch_entry(table, row * table.shape[1] + column)


@intrinsic
def _fresh_load(_: Any, counter: Any) -> Any:
    """The compiler would lift an ordinary load out of the loop."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.load_atomic(data, "monotonic", counter.dtype.bitwidth // 8)

    return counter.dtype(counter), generate


@overload(spin_until, jit_options={"_nrt": False})
def _compile_spin_until(counter, least, looks):  # type: ignore[no-untyped-def]
    def spin(counter, least, looks):  # type: ignore[no-untyped-def]
        while looks > 0 and _fresh_load(counter) < least:
            looks -= 1

    return spin
