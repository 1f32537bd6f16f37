"""Writing files whole or not at all, and never over an earlier result."""

import os
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    _drafted(path, content).replace(path)


def publish(folder: Path, files: Mapping[str, bytes], outdated: Iterable[Path] = ()) -> Path | None:
    """Write files. Those that they would change are shelved, as are any others `outdated`."""
    contents = {folder / name: content for name, content in files.items()}
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            drafts[path] = _drafted(path, content)
        there = {path for path in (*contents, *outdated) if path.exists()}
        shelf = shelve(folder, [path for path in there if path.read_bytes() != contents.get(path)])
        for path, draft in drafts.items():
            draft.replace(path)
        return shelf
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def shelve(folder: Path, paths: Sequence[Path]) -> Path | None:
    """Move files of a folder to a dated one within it, which is returned."""
    shelf = folder / "earlier" / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    for path in paths:
        (target := shelf / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    return shelf if paths else None


def _drafted(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    return draft
