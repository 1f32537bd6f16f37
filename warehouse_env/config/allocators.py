"""Allocators by name: the kernel's own, and those of the `fleetgym.allocators` entry point.

An entry point names a class, or another factory, that takes options as keywords and makes a cost
function. Options are written into the name: `learned(weights='mine.safetensors')`.
"""

import inspect
from collections.abc import Callable
from typing import Any

from warehouse_env.support.plugins import Plugins
from warehouse_env.support.validation import as_spelled, parse_call, unknown

IN_KERNEL = ("nearest", "hungarian", "cost_aware")
INSTALLED_ALLOCATORS = Plugins("allocator", "fleetgym.allocators")
type Cost = Callable[..., Any]  # from a view, robots and orders to a (robots, orders) array


def check_allocator(value: Any) -> Any:
    if isinstance(value, str) and value not in IN_KERNEL:
        value = as_spelled(value, {*IN_KERNEL, *INSTALLED_ALLOCATORS.targets})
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
    if name not in INSTALLED_ALLOCATORS.targets:
        raise ValueError(unknown("allocator", name, {*IN_KERNEL, *INSTALLED_ALLOCATORS.targets}))
    return value


def cost_function(allocator: str | Cost | None) -> Cost | None:
    """None where the kernel allocates, or the user does."""
    if not isinstance(allocator, str):
        return allocator
    if allocator in IN_KERNEL:
        return None
    name, options = parse_call(allocator, untyped=True)
    factory = INSTALLED_ALLOCATORS.load(name)
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        raise ValueError(f"allocator: {name} {error}") from None
    return factory(**options)
