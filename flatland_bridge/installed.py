"""Which Flatland is installed, if any."""

import sys
from importlib import metadata

SUPPORTED = ("4.2.6", "4.3.0")
_INSTALL = 'Install it on Python 3.11 or 3.12 with: pip install ".[flatland]"'


def require_flatland() -> str:
    """Flatland's version. Releases differ in timing and prices, so only known ones pass."""
    try:
        version = metadata.version("flatland-rl")
    except metadata.PackageNotFoundError:
        lacking = (
            ", which is unavailable from Python 3.13 on" if sys.version_info >= (3, 13) else ""
        )
        raise ValueError(f"Rail scenarios need Flatland{lacking}. {_INSTALL}") from None
    if version not in SUPPORTED:
        raise ValueError(
            f"Rail scenarios need Flatland {' or '.join(SUPPORTED)}, not {version}. {_INSTALL}"
        )
    return version
