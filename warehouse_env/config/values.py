"""Settings as text: read from a flag, and written so that a flag reads them back."""

import json
import os
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pydantic

from warehouse_env.layout.grid import Layout
from warehouse_env.support.files.yaml_text import parse_yaml

MAX_POINTS = 10_000
_LONGEST_SWEEP = 100_000
_NUMBER = r"\s*(-?(?:\d{1,18}(?:\.\d{0,18})?|\.\d{1,18}))\s*"


def read_value(name: str, text: str) -> Any:
    """Lists and mappings are YAML. Numbers stay text, for the setting's own type to read."""
    if text.strip().lower() in ("none", "null"):
        return None
    if not text.lstrip().startswith(("[", "{")):
        return text
    return parse_yaml(text, f"{name}: cannot read {text!r:.80} as a YAML list or mapping")


def read_sweep(name: str, text: str) -> tuple[Any, ...]:
    """`a,b,c`, or `first:last:step` with both ends included.

    >>> read_sweep("message_loss", "0:0.3:0.1")
    ('0.0', '0.1', '0.2', '0.3')
    """
    if span := re.fullmatch(":".join([_NUMBER] * 3), text):
        first, last, step = map(Decimal, span.groups())
        if step <= 0 or not 0 <= (last - first) / step < MAX_POINTS:
            raise ValueError(f"{name}={text:.200} must rise, in at most {MAX_POINTS:,} steps")
        return tuple(str(first + step * index) for index in range(int((last - first) / step) + 1))
    if len(text) > _LONGEST_SWEEP:
        raise ValueError(f"{name}: a sweep written as text has at most {_LONGEST_SWEEP:,} letters")
    words, depth, start = [], 0, 0
    for place, letter in enumerate(text):
        depth += (letter in "([{") - (letter in ")]}")
        if letter == "," and not depth:
            words.append(text[start:place])
            start = place + 1
    words.append(text[start:])
    if not all(word.strip() for word in words):
        raise ValueError(f"{name}={text:.200} lacks a value: write a,b,c or first:last:step")
    return tuple(read_value(name, word.strip()) for word in words)


def plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, pydantic.BaseModel):
        return {name: plain(part) for name, part in value if name in value.model_fields_set}
    if isinstance(value, Mapping):
        return {str(name): plain(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [plain(part) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Layout):
        return value.text()
    return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"


def as_text(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value)
