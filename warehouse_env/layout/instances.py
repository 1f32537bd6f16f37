"""Problems that fix the starts and goals: MovingAI scenarios and League of Robot Runners files.

League robots rotate and ours do not, so scores here cannot be compared with the League's.
"""

import json
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

import numpy as np

from warehouse_env.layout.grid import MAX_ROBOTS, Layout
from warehouse_env.layout.maps import load_layout
from warehouse_env.support.files.reading import (
    FileError,
    named_in,
    numbered_lines,
    read_text,
    whole_number,
)
from warehouse_env.support.jit import Array

MAX_STOPS = 4_000_000
_MAX_PROBLEM_BYTES = 1 << 20


class Instance(NamedTuple):
    task: Literal["goals", "one_shot"]
    layout: Layout
    starts: Array  # (robots,)
    stops: Array  # the cells of all tasks, end to end; one-shot: each robot's goal
    task_offsets: Array  # (tasks + 1,) into stops


def read_instance(path: Path, robots: int | None, layout: Layout | None = None) -> Instance:
    """Read the first `robots` robots, by default all. A `layout` replaces the file's own map."""
    if path.suffix.lower() == ".scen":
        return _read_scenario(path, robots, layout)
    if path.suffix.lower() == ".json":
        return _read_league(path, robots, layout)
    raise FileError(path, "an instance is a MovingAI .scen or a League .json file")


def _read_scenario(path: Path, robots: int | None, layout: Layout | None) -> Instance:
    lines = numbered_lines(read_text(path), path)
    rows = [row for row in lines if row[1][:7].lower() != "version"]
    starts, goals, own_map, first_name = [], [], layout is not None, None
    for number, line in _first(rows, robots, path):
        # Splitting from both ends lets the map's name hold spaces.
        words = line.split(maxsplit=1)[-1].rsplit(maxsplit=7)
        if len(words) != 8:
            cause = "expected bucket, map, width, height, start x and y, goal x and y, and length"
            raise FileError(path, cause, number)
        name = PureWindowsPath(words[0]).name
        if not own_map and name != (first_name := first_name or name):
            raise FileError(path, f"is for map {name:.80}, not {first_name:.80} as above", number)
        layout = layout or load_layout(path.parent / name)
        width, height, *ends = (whole_number(word, path, number) for word in words[1:7])
        if (height, width) != layout.kinds.shape:
            cause = f"is for a {height} x {width} map, not {layout.height} x {layout.width}"
            raise FileError(path, cause, number)
        starts.append((number, _cell(layout, ends[1], ends[0], "start", path, number)))
        goals.append(_cell(layout, ends[3], ends[2], "goal", path, number))
    assert layout is not None
    offsets = np.arange(len(goals) + 1, dtype=np.int32)
    return Instance("one_shot", layout, _distinct(starts, path), np.array(goals, np.int32), offsets)


def _read_league(path: Path, robots: int | None, layout: Layout | None) -> Instance:
    problem = _read_problem(path)
    map_file, agent_file, task_file = (named_in(path, problem[key]) for key in _LEAGUE_FILES)
    layout = layout or load_layout(map_file)
    starts = []
    for number, line in _first(_listed(agent_file), robots or problem["teamSize"], agent_file):
        row, column = divmod(whole_number(line, agent_file, number), layout.width)
        starts.append((number, _cell(layout, row, column, "start", agent_file, number)))
    return Instance("goals", layout, _distinct(starts, agent_file), *_read_tasks(task_file, layout))


_LEAGUE_FILES = ("mapFile", "agentFile", "taskFile")


def _read_problem(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_PROBLEM_BYTES)
    try:
        problem = json.loads(text)
    except json.JSONDecodeError as error:
        raise FileError(path, f"not valid JSON: {error.msg}", error.lineno) from None
    except RecursionError, ValueError:
        raise FileError(path, "nested too deeply, or holds a vast number") from None
    for key in _LEAGUE_FILES:
        if not isinstance(problem, dict) or not isinstance(problem.get(key), str):
            raise FileError(path, f"a League problem names its {key}")
    if type(problem.get("teamSize")) is not int or problem["teamSize"] < 1:
        raise FileError(path, "teamSize must be a whole number of at least 1")
    strategy = problem.get("taskAssignmentStrategy", "roundrobin")
    if str(strategy).strip().lower() != "roundrobin":
        raise FileError(path, f"taskAssignmentStrategy must be 'roundrobin', not {strategy!r:.60}")
    return problem


def _read_tasks(path: Path, layout: Layout) -> tuple[Array, Array]:
    free = layout.kinds.ravel().tolist()
    stops: list[int] = []
    offsets = [0]
    for number, line in _listed(path):
        words = line.replace(",", " ").split(maxsplit=MAX_STOPS) or [line]
        if len(stops) + len(words) > MAX_STOPS:
            raise FileError(path, f"has more than {MAX_STOPS:,} stops", number)
        for word in words:
            cell = whole_number(word, path, number)
            if not (0 <= cell < len(free) and free[cell]):
                _cell(layout, *divmod(cell, layout.width), "goal", path, number)
            stops.append(cell)
        offsets.append(len(stops))
    return np.array(stops, np.int32), np.array(offsets, np.int32)


def _listed(path: Path) -> list[tuple[int, str]]:
    """The lines of a League list, checked against the count that heads it."""
    lines = list(numbered_lines(read_text(path), path, comment="#"))
    if len(lines) < 2:
        raise FileError(path, "expected a count, then one entry a line")
    count = whole_number(lines[0][1], path, lines[0][0])
    if count != len(lines) - 1:
        raise FileError(path, f"says {count} entries, but {len(lines) - 1} follow", lines[0][0])
    return lines[1:]


def _first(rows: list[tuple[int, str]], robots: int | None, path: Path) -> list[tuple[int, str]]:
    if len(rows) < (robots or 1):
        raise FileError(path, f"too many robots: it has {len(rows)} starts, not {robots or 1}")
    if (robots or len(rows)) > MAX_ROBOTS:
        raise FileError(path, f"has {len(rows):,} starts; set robots to {MAX_ROBOTS:,} or fewer")
    return rows[:robots]


def _cell(layout: Layout, row: int, column: int, role: str, path: Path, line: int) -> int:
    try:
        return layout.cell(row, column)
    except ValueError as error:
        raise FileError(path, f"the {role} at {error}", line) from None


def _distinct(starts: list[tuple[int, int]], path: Path) -> Array:
    line_of: dict[int, int] = {}
    for number, cell in starts:
        if line_of.setdefault(cell, number) != number:
            raise FileError(path, f"the same start as line {line_of[cell]}", number)
    return np.array(list(line_of), np.int32)
