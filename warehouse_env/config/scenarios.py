"""Named bundles of settings, and the files that hold them."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from warehouse_env.config.scenes import SCENES
from warehouse_env.config.settings import Settings
from warehouse_env.layout.maps import BUILT_IN_MAPS, names_a_file
from warehouse_env.support.files.reading import FileError, named_in, user_path
from warehouse_env.support.files.yaml_text import Entry, entries, read_mapping
from warehouse_env.support.validation import (
    SettingError,
    as_spelled,
    check_format,
    lower_names,
    plain_name,
    unknown,
)

FORMAT = 1


class Scenario(NamedTuple):
    description: str
    settings: dict[str, Any]


_MIDDLE_AISLE = [[7, column] for column in range(16, 22)]
# The default comparison's. No shipped policy was trained or tuned on these two floors.
_DENSE = {
    "map": "kiva(block_rows=4, block_columns=3, block_width=7)",
    "task": "goals",
    "robots": 80,
    "max_cycles": 500,
    "safety_stop_steps": 5,
}
_CROSSING = [[7, column] for column in range(10, 17)]
SCENARIOS = {
    "small": Scenario("10 robots and 360 orders an hour on the small floor", {}),
    "busy": Scenario(
        "25 robots and 720 orders an hour on the small floor", {"robots": 25, "order_rate": 0.2}
    ),
    "large": Scenario(
        "100 robots and 1,800 orders an hour on the large floor",
        {"map": "warehouse_large", "robots": 100, "order_rate": 0.5},
    ),
    "faulty": Scenario(
        "25 robots, 360 orders an hour, lost messages, missed steps, a closure and two deaths",
        {
            "robots": 25,
            "message_loss": 0.2,
            "miss_probability": 0.1,
            "events": [
                {"step": 500, "kill_robot": 3},
                {"step": 900, "block_cells": _MIDDLE_AISLE},
                {"step": 1500, "kill_robot": 7},
                {"step": 2700, "unblock_cells": _MIDDLE_AISLE},
            ],
        },
    ),
    "kiva": Scenario(
        "100 robots with endless goals among rows of pods",
        {"map": "kiva", "task": "goals", "robots": 100, "max_cycles": 1000},
    ),
    "sortation": Scenario(
        "400 robots with endless goals among chutes",
        {"map": "sortation", "task": "goals", "robots": 400, "max_cycles": 500},
    ),
    "dense": Scenario("80 robots with endless goals on a small floor; stops cost 5 steps", _DENSE),
    "bad_radio": Scenario(
        "The same, with half of all messages lost", _DENSE | {"message_loss": 0.5}
    ),
    "disrupted": Scenario(
        "40 robots with more orders than they can deliver, a closure and deaths",
        {
            "map": "warehouse(block_rows=5, block_columns=4, block_width=7)",
            "robots": 40,
            "order_rate": 0.7,
            "max_cycles": 900,
            "warmup_steps": 100,
            "safety_stop_steps": 5,
            "fault_rate": 2e-4,
            "rescue_steps": 60,
            "repair_steps": 60,
            "events": [
                {"step": 200, "block_cells": _CROSSING},
                {"step": 700, "unblock_cells": _CROSSING},
            ],
        },
    ),
    "one_shot": Scenario(
        "30 robots with one goal each among random obstacles",
        {"map": "random(density=0.1)", "task": "one_shot", "robots": 30, "max_cycles": 256},
    ),
} | {name: Scenario(*scene) for name, scene in SCENES.items()}


def load_settings(scenario: str | os.PathLike[str] | None = None, **changes: Any) -> Settings:
    """The settings of a built-in scenario or a scenario file, with some of them changed."""
    return Settings(**({} if scenario is None else _settings_of(scenario)) | changes)


def _settings_of(scenario: str | os.PathLike[str]) -> dict[str, Any]:
    if isinstance(scenario, str) and (name := as_spelled(scenario, SCENARIOS)) in SCENARIOS:
        return SCENARIOS[name].settings
    if not isinstance(scenario, str | os.PathLike):
        raise ValueError(
            f"A scenario is a name or a file, not {scenario!r:.60}: give settings as keywords."
        )
    path = user_path(scenario)
    if not path.suffix and not path.is_file():
        raise ValueError(unknown("scenario", str(scenario), SCENARIOS))
    if path.suffix.lower() in (".scen", ".json"):
        return {"instance": path}
    if path.suffix.lower() == ".map":
        return {"map": path, "task": "goals"}
    if path.suffix.lower() == ".txt":
        return {"map": path}
    return _read_scenario_file(path)


def _read_scenario_file(path: Path) -> dict[str, Any]:
    content = read_mapping(path)
    try:
        values = lower_names(content)
        check_format(values.pop("format", FORMAT), FORMAT)
        unset = values.get("allocator", "") is None and _entries(path).get("allocator")
        if unset and unset.is_blank:
            raise SettingError(
                "allocator: has no value; write a name, or none for no allocation", "allocator"
            )
        for name in ("map", "instance"):
            if names_a_file(values.get(name)) and values[name].lower() != "none":
                values[name] = _beside(path, name, values[name])
        return Settings(**values).given()
    except ValueError as error:
        entry = isinstance(error, SettingError) and _entries(path).get(error.setting)
        raise FileError(path, str(error), entry.line if entry else None) from None


def _entries(path: Path) -> dict[str, Entry]:
    return {plain_name(name): entry for name, entry in entries(path).items()}


def _beside(file: Path, setting: str, name: str) -> Path:
    path = named_in(file, name)
    if setting == "map" and name.isidentifier() and not path.is_file():
        raise SettingError(f"map: {unknown('map', name, BUILT_IN_MAPS)}", "map")
    return path
