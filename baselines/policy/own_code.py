"""Finding the user's code by `module:name` or `file.py:name`."""

import functools
import importlib.util
import pkgutil
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from warehouse_env.support.files.digests import digest, file_digest
from warehouse_env.support.files.reading import user_path

_REFERENCE = re.compile(r"(.+\.py|[\w.]+):[A-Za-z_][\w.]*")


def is_reference(value: object) -> bool:
    return isinstance(value, str) and _REFERENCE.fullmatch(value) is not None


def resolve(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    try:
        if not source.endswith(".py"):
            return pkgutil.resolve_name(reference)
        path = user_path(source).absolute()
        if not path.is_file():
            raise FileNotFoundError("no such file")
        return functools.reduce(getattr, name.split("."), _load_file(path, file_digest(path)))
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise ValueError(f"Cannot load {reference!r}: {describe_error(error)}") from error


def source_digest(thing: Any) -> str:
    """Of the file that defines a function, a class, or an instance's class."""
    module = sys.modules.get(getattr(thing, "__module__", None) or "")
    return file_digest(getattr(module, "__file__", None) or "")


def describe_error(error: BaseException) -> str:
    """One line, with the last place in the user's own code that the error passed."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:400]
    ours = (sys.modules[name].__path__[0] for name in ("baselines", "warehouse_env"))
    libraries = (*ours, str(Path(traceback.__file__).parent), "<")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries) and "-packages" not in frame.filename:
            return f"{text} ({Path(frame.filename).name}, line {frame.lineno})"
    return text


@functools.cache
def _load_file(path: Path, version: str) -> ModuleType:
    # Under a name of its own, since two folders may each hold a policy.py.
    spec = importlib.util.spec_from_file_location(f"{path.stem}_{digest(path)}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
