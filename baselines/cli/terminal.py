"""Printing. Nothing here reads markup, so a name with brackets stays as it is."""

import sys
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from baselines.compare.report.formats import one_line

_UNLIMITED = 200  # columns, when the output is no terminal


def screen() -> Console:
    return Console(width=None if sys.stdout.isatty() else _UNLIMITED, highlight=False)


def say(message: str) -> None:
    print(one_line(message))


def warn(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def mention_earlier(folder: Path | None, tell: Callable[[str], None] = say) -> None:
    if folder:
        tell(f"What was there before is now in {folder}")
