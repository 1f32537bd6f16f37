"""Allocators by name: the kernel's own, and those of the `fleetgym.allocators` entry point.

An entry point names a class, or another factory, that takes options as keywords and makes a cost
function. Options are written into the name: `learned(weights='mine.safetensors')`.
"""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from warehouse_env.validation import as_spelled, parse_call, unknown

IN_KERNEL = ("nearest", "hungarian", "cost_aware")
type Cost = Callable[..., Any]  # from a view, robots and orders to a (robots, orders) array


def check_allocator(value: Any) -> Any:
    if isinstance(value, str) and value not in IN_KERNEL:
        value = as_spelled(value, {*IN_KERNEL, *_installed()})
    if callable(value) or (isinstance(value, str) and value in IN_KERNEL):
        return value
    name = parse_call(value)[0] if isinstance(value, str) else str(value)
    if name in IN_KERNEL:
        raise ValueError(f"{name} takes no options: write it alone, not as {value!r}")
    if ":" in name:
        raise ValueError(
            f"{name!r:.80} names code, as only a flag or an experiment file may;"
            " in Python, pass the function."
        )
    if name not in _installed():
        raise ValueError(unknown("allocator", name, {*IN_KERNEL, *_installed()}))
    return value


def cost_function(allocator: str | Cost | None) -> Cost | None:
    """None where the kernel allocates, or the user does."""
    if not isinstance(allocator, str):
        return allocator
    if allocator in IN_KERNEL:
        return None
    name, options = parse_call(allocator, untyped=True)
    try:
        factory = pkgutil.resolve_name(_installed()[name])
    except (ImportError, AttributeError) as error:
        raise ValueError(f"Cannot load allocator {name!r}: {error}") from error
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        raise ValueError(f"allocator: {name} {error}") from None
    return factory(**options)


@functools.cache
def _installed() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="fleetgym.allocators")}
