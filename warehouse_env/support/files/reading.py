"""Reading users' text files, with errors that name the file and the line."""

import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path

MAX_FILE_BYTES = 64 << 20
MAX_LINES = 2_000_000
_LONGEST_NUMBER = 18


class FileError(ValueError):
    """A file that cannot be used as it is."""

    def __init__(self, source: object, cause: str | None = None, line: int | None = None) -> None:
        place = f"{source!s:.1000}, line {line}" if line else f"{source!s:.1000}"
        super().__init__(f"{place}: {cause}" if cause else place)


def user_path(name: str | os.PathLike[str]) -> Path:
    """With a leading `~` expanded. `Path.expanduser` would raise on a name such as `~old.map`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def named_in(file: Path, name: str) -> Path:
    """The path that a file names: it starts from the file's folder, and may come from Windows."""
    return file.parent / user_path(name.replace("\\", "/"))


def check_file(path: Path, most_bytes: int | None = None) -> None:
    """Say why a path is no file to read. `Path.is_file` hides the reason."""
    try:
        status = path.stat()
    except FileNotFoundError, ValueError:  # the second for a name that no file can have
        raise FileError(path, "no such file") from None
    except OSError as error:
        raise FileError(path, str(error.strerror)) from None
    if not stat.S_ISREG(status.st_mode):
        raise FileError(path, "no such file" + ": it is a folder" * stat.S_ISDIR(status.st_mode))
    if most_bytes is not None and status.st_size > most_bytes:
        raise FileError(path, f"larger than {most_bytes >> 20:,} MB")


def read_text(path: Path, most_bytes: int = MAX_FILE_BYTES) -> str:
    check_file(path, most_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FileError(path, "not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise FileError(path, str(error.strerror)) from None


def numbered_lines(
    text: str, source: object, comment: str | None = None
) -> Iterator[tuple[int, str]]:
    """The stripped lines that hold something, each with its number."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise FileError(source, f"has more than {MAX_LINES:,} lines")
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.strip()
        if line and not (comment and line.startswith(comment)):
            yield number, line


def whole_number(word: str, source: object, line: int) -> int:
    try:
        if len(word) <= _LONGEST_NUMBER:
            return int(word)
    except ValueError:
        pass
    raise FileError(source, f"expected a whole number, not {word[:40]!r}", line)
