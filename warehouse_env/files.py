"""Reading users' text files, with errors that name the file and the line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

MAX_FILE_BYTES = 64 << 20


class FileError(ValueError):
    """A file that cannot be used as it is."""

    def __init__(self, source: object, cause: str | None = None, line: int | None = None) -> None:
        place = f"{source}, line {line}" if line else str(source)
        super().__init__(f"{place}: {cause}" if cause else place)


def read_text(path: Path) -> str:
    try:
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_text(encoding="utf-8-sig")
        cause = f"larger than {MAX_FILE_BYTES >> 20} MB" if path.is_file() else "no such file"
    except UnicodeDecodeError:
        cause = "not UTF-8 text; save it as UTF-8"
    except OSError as error:
        cause = str(error.strerror)
    raise FileError(path, cause)


def numbered_lines(text: str, comment: str | None = None) -> Iterator[tuple[int, str]]:
    """The stripped lines that hold something, each with its number."""
    for number, line in enumerate(text.splitlines(), 1):
        line = line.strip()
        if line and not (comment and line.startswith(comment)):
            yield number, line


def whole_number(word: str, source: object, line: int) -> int:
    try:
        return int(word)
    except ValueError:
        raise FileError(source, f"expected a whole number, not {word[:40]!r}", line) from None


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys; a setting given twice is ambiguous."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_mapping(path: Path) -> dict[Any, Any]:
    """A YAML (or JSON) file of `name: value` pairs."""
    text = read_text(path)
    try:
        content = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise FileError(path, str(error.problem), line) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise FileError(path, f"not valid YAML ({error})") from None
    if not isinstance(content, dict):
        raise FileError(path, "expected `name: value` pairs")
    return content
