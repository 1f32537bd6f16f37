"""Which Flatland is installed, if any."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

SUPPORTED = ("4.2.6", "4.3.0")
_INSTALL = (
    "`uv run` in a clone installs it. With pip, in a clone:"
    f' pip install ".[flatland]" && pip install --no-deps flatland-rl=={SUPPORTED[-1]}'
)


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """Building a `RailEnv` reseeds Python's global generator."""
    outside = random.getstate()
    try:
        yield
    finally:
        random.setstate(outside)


def require_flatland() -> str:
    """Flatland's version. Releases differ in timing and prices, so only known ones pass."""
    try:
        version = metadata.version("flatland-rl")
    except metadata.PackageNotFoundError:
        raise ValueError(f"Flatland's own engine and generator need Flatland. {_INSTALL}") from None
    if version not in SUPPORTED:
        raise ValueError(
            f"These settings need Flatland {' or '.join(SUPPORTED)}, not {version}. {_INSTALL}"
        )
    return version
