"""Which Flatland is installed, if any."""

from importlib import metadata

SUPPORTED = ("4.2.6", "4.3.0")
_INSTALL = (
    "`uv run` in a clone installs it. With pip, in a clone:"
    f' pip install ".[flatland]" && pip install --no-deps flatland-rl=={SUPPORTED[-1]}'
)


def require_flatland() -> str:
    """Flatland's version. Releases differ in timing and prices, so only known ones pass."""
    try:
        version = metadata.version("flatland-rl")
    except metadata.PackageNotFoundError:
        raise ValueError(f"Rail scenarios need Flatland. {_INSTALL}") from None
    if version not in SUPPORTED:
        raise ValueError(
            f"Rail scenarios need Flatland {' or '.join(SUPPORTED)}, not {version}. {_INSTALL}"
        )
    return version
