"""Tells pip's users plainly why Python 3.15 is refused. pip buries it in a list of old releases."""

import os
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RefuseNewerPython(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # uv ignores PettingZoo's limit, so it may go on. Only pip sets this variable.
        if sys.version_info >= (3, 15) and "PIP_BUILD_TRACKER" in os.environ:
            sys.exit(
                "fleetgym needs Python 3.14, because PettingZoo does not support 3.15 yet."
                " Make the environment with `python3.14 -m venv`, or use `uv run`, which fetches"
                " Python 3.14 by itself. README.md has the commands."
            )
