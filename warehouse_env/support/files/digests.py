"""Short hashes of values and of files."""

import hashlib
from pathlib import Path

from warehouse_env.support.files.reading import user_path


def digest(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(
            hashlib.sha256(part if isinstance(part, bytes) else ascii(part).encode()).digest()
        )
    return hasher.hexdigest()[:20]


def file_digest(path: str | Path) -> str:
    """Empty for what is no readable file."""
    try:
        if not (path := user_path(path)).is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:20]
    except OSError, ValueError:
        return ""
