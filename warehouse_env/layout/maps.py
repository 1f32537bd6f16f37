"""From a name, a file or text to a layout: our own maps, MovingAI's, the League's and POGEMA's."""

import inspect
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from warehouse_env.layout.generators import (
    blocks,
    comb,
    kiva,
    maze,
    random_obstacles,
    rooms,
    sortation,
    warehouse,
)
from warehouse_env.layout.grid import Kind, Layout, check_size
from warehouse_env.support.files.reading import (
    MAX_LINES,
    FileError,
    numbered_lines,
    read_text,
    user_path,
    whole_number,
)
from warehouse_env.support.files.yaml_text import read_mapping
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import as_spelled, listing, parse_call, unknown

BUILT_IN_MAPS: dict[str, Callable[..., Layout]] = {
    "warehouse_small": warehouse,
    "warehouse_large": partial(warehouse, block_rows=10, block_columns=8, block_width=8),
    "warehouse": warehouse,
    "kiva": kiva,
    "sortation": sortation,
    "blocks": blocks,
    "random": random_obstacles,
    "rooms": rooms,
    "maze": maze,
    "comb": comb,
}


class _Legend(NamedTuple):
    kinds: dict[str, Kind]
    starts: str
    goals: str


_BAYS = {"P": Kind.PICKUP, "D": Kind.DROPOFF, "R": Kind.PARKING}
_OWN = _Legend({"#": Kind.SHELF} | dict.fromkeys(".^$*", Kind.AISLE) | _BAYS, "^*", "$*")
_MOVINGAI = _Legend(dict.fromkeys("@OTW", Kind.SHELF) | dict.fromkeys(".GSE", Kind.AISLE), "", "SE")
_POGEMA = _Legend({"#": Kind.SHELF} | dict.fromkeys(".!@$", Kind.AISLE), "@", "$")
_HEADER_WORDS = ("type", "height", "width", "map")


def load_layout(source: str | os.PathLike[str] | Layout, name: str | None = None) -> Layout:
    """Read a built-in name such as `kiva(block_rows=4)`, a file, or the map's own text.

    `name` picks one map from a POGEMA file that holds several.
    """
    if isinstance(source, Layout):
        return source
    if isinstance(source, str):
        if _is_map_text(source):
            return _parse_text(source.removeprefix("\ufeff"), "the map")
        if _is_built_in(source):
            return _generate(source)
        if source.isidentifier() and not Path(source).is_file():
            raise ValueError(unknown("map", source, BUILT_IN_MAPS))
    path = user_path(source)
    if path.suffix.lower() in (".yaml", ".yml"):
        return _read_pogema(path, name)
    return _parse_text(read_text(path), str(path))


def names_a_file(source: object) -> bool:
    return isinstance(source, str) and not _is_map_text(source) and not _is_built_in(source)


def _is_map_text(source: str) -> bool:
    return "\n" in source or set(source.strip()) <= set(_OWN.kinds)


def _is_built_in(source: str) -> bool:
    name, bracket, rest = source.strip().partition("(")
    is_file_name = bracket and "." in rest.rpartition(")")[2]
    return as_spelled(name, BUILT_IN_MAPS) in BUILT_IN_MAPS and not is_file_name


def _generate(call: str) -> Layout:
    name, sizes = parse_call(call)
    name = as_spelled(name, BUILT_IN_MAPS)
    parameters = inspect.signature(BUILT_IN_MAPS[name]).parameters
    for size, value in sizes.items():
        if size not in parameters:
            raise ValueError(unknown(f"option of map {name}:", size, parameters))
        if not isinstance(value, int | float):
            raise ValueError(f"{size}: must be a number, not {value!r:.60}")
    return replace(BUILT_IN_MAPS[name](**sizes), name=call)


def _parse_text(text: str, source: str) -> Layout:
    lines = list(numbered_lines(text, source, comment=";"))
    if lines and lines[0][1].split(maxsplit=1)[0].lower() in _HEADER_WORDS:
        return _parse_movingai(lines, source)
    return _parse_rows(lines, _OWN, source)


def _parse_movingai(lines: list[tuple[int, str]], source: str) -> Layout:
    header = {}
    for count, (number, line) in enumerate(lines[: len(_HEADER_WORDS)], 1):
        word, *values = line.lower().split(maxsplit=1)
        if word == "map":
            rows = lines[count:]
            break
        if word in ("height", "width"):
            header[word] = whole_number(" ".join(values), source, number)
    else:
        raise FileError(source, "the header must end with a line that says `map`", number)
    if len(header) < 2:
        raise FileError(source, "the header must give `height` and `width`", number)
    if len(rows) != header["height"]:
        cause = f"the header says height {header['height']}, but {len(rows)} rows follow"
        raise FileError(source, cause, lines[-1][0])
    return _parse_rows(rows, _MOVINGAI, source, header["width"])


def _read_pogema(path: Path, name: str | None) -> Layout:
    maps = read_mapping(path)
    if name is None and len(maps) != 1:
        raise FileError(path, f"holds {len(maps)} maps; set map_name to one of {listing([*maps])}")
    name = next(iter(maps)) if name is None else name
    if name not in maps:
        raise FileError(path, unknown("map_name", name, maps))
    if not isinstance(maps[name], str):
        raise FileError(path, f"{name!r:.80} must be a block of text")
    source = f"{path}, map {name}"
    rows = list(numbered_lines("\n".join(maps[name].split(maxsplit=MAX_LINES + 1)), source))
    layout = _parse_rows(rows, _POGEMA, source)
    letters = _letters(rows)
    if not np.isin(letters, list(b"!@$")).any():
        return layout
    # On a marked map, POGEMA lets a plain free cell be either a start or a goal.
    plain = np.intersect1d(np.flatnonzero(letters == ord(".")), layout.largest_part)
    starts, goals = (np.union1d(marks, plain) for marks in (layout.start_marks, layout.goal_marks))
    return replace(layout, start_marks=starts, goal_marks=goals)


def _parse_rows(
    rows: list[tuple[int, str]], legend: _Legend, source: str, width: int | None = None
) -> Layout:
    if not rows:
        raise FileError(source, "has no rows of cells")
    if width is None:
        width = Counter(len(row) for _, row in rows).most_common(1)[0][0]
    try:
        check_size(len(rows), width)
    except ValueError as error:
        raise FileError(source, str(error)) from None
    allowed = "".join(legend.kinds)
    for number, row in rows:
        if strange := row.lstrip(allowed + allowed.lower()):
            cause = f"{strange[0]!r} is no cell here; use one of {' '.join(allowed)}"
            raise FileError(source, cause, number)
        if len(row) != width:
            raise FileError(source, f"ragged map: this row is {len(row)} wide, not {width}", number)
    letters = _letters(rows)
    kind_of = np.zeros(128, np.uint8)
    kind_of[list(allowed.encode())] = list(legend.kinds.values())
    starts, goals = (np.isin(letters, list(m.encode())) for m in (legend.starts, legend.goals))
    return Layout(
        kind_of[letters].reshape(len(rows), width),
        np.flatnonzero(starts),
        np.flatnonzero(goals),
        source,
        tuple(number for number, _ in rows),
    )


def _letters(rows: list[tuple[int, str]]) -> Array:
    return np.frombuffer("".join(row for _, row in rows).upper().encode(), np.uint8)
