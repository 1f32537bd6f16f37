"""Writing files whole or not at all, and never over an earlier result."""

import os
import time
import uuid
from collections.abc import Mapping
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    _drafted(path, content).replace(path)


def publish(folder: Path, files: Mapping[str, bytes]) -> Path | None:
    """Write files. Those that they would change move to a dated folder, which is returned."""
    drafts: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            drafts[folder / name] = _drafted(folder / name, content)
        old = [path for path in drafts if path.exists() and path.read_bytes() != files[path.name]]
        shelf = None
        if old:
            shelf = (
                folder / "earlier" / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
            )
            shelf.mkdir(parents=True)
            for path in old:
                path.rename(shelf / path.name)
        for path, draft in drafts.items():
            draft.replace(path)
        return shelf
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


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
