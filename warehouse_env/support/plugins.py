"""Code that installed packages offer by name, through entry points."""

import pkgutil
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import entry_points
from typing import Any

from warehouse_env.support.validation import as_spelled, unknown


class Plugins:
    """The names in one entry point group. `built_in` adds ours, which no package can replace."""

    def __init__(self, what: str, group: str, built_in: Mapping[str, str] | None = None) -> None:
        self._what, self._group, self._built_in = what, group, dict(built_in or {})

    @cached_property
    def targets(self) -> dict[str, str]:
        """The `module:attribute` of each name, ours first."""
        installed = {point.name: point.value for point in entry_points(group=self._group)}
        return self._built_in | installed | self._built_in

    def target(self, name: str) -> str:
        """Whatever the name's letter case."""
        if name in self._built_in:  # entry points are slow to list
            return self._built_in[name]
        if (spelled := as_spelled(name, self.targets)) not in self.targets:
            raise ValueError(unknown(self._what, name, self.targets))
        return self.targets[spelled]

    def load(self, name: str) -> Any:
        """What a name, or a `module:attribute`, stands for."""
        try:
            return pkgutil.resolve_name(name if ":" in name else self.target(name))
        except (ImportError, AttributeError) as error:
            raise ValueError(f"Cannot load {self._what} {name!r}: {error}") from error
