"""Typed, frozen options whose errors name the cause and the valid choices."""

import ast
import difflib
import typing
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import pydantic

_LONGEST_CALL = 2000
_CONSTANTS = {"true": True, "false": False, "none": None}
_MOST_PROBLEMS, _MOST_CHOICES = 5, 100  # in one message


class SettingError(ValueError):
    """A bad value. `setting` names it, so that the reader of a file can give its line."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


class Options(pydantic.BaseModel):
    """Base of every group of settings. Bad values raise a plain, readable `ValueError`."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Flags and files spell `None` as a word, and words in any case. `True` is no number."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if value is False and "off" in _keywords(annotation):  # as YAML reads a bare `off`
            return "off"
        if isinstance(value, bool) and bool not in (annotation, *typing.get_args(annotation)):
            raise ValueError(f"takes no truth value, so not {value}")
        if not isinstance(value, str):
            return value
        if type(None) in typing.get_args(annotation) and value.lower() == "none":
            return None
        return as_spelled(value, _keywords(annotation))

    def __init__(self, /, **values: Any) -> None:
        for name in values:
            if name not in type(self).model_fields:
                raise SettingError(unknown("setting", name, type(self).model_fields), name)
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            problems = error.errors()[:_MOST_PROBLEMS]
            first = str(next(iter(problems[0]["loc"]), ""))
            raise SettingError("; ".join(map(_describe, problems)), first) from None


def as_spelled(name: str, choices: Iterable[str]) -> str:
    """The choice that a name means, whatever its letter case; else the name."""
    return plain if (plain := name.strip().lower()) in choices else name


def _keywords(annotation: Any) -> list[str]:
    parts = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return list(parts)
    return [word for part in parts for word in _keywords(part)]


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices."""
    choices = sorted(choices)
    close = difflib.get_close_matches(str(name)[:200].lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {what} {name!r:.200}.{hint} Valid choices: {listing(choices)}."


def listing(names: list[str]) -> str:
    shown = [name[:200] for name in names[:_MOST_CHOICES]] + ["..."] * (len(names) > _MOST_CHOICES)
    return ", ".join(shown) or "none"


def plain_name(name: object) -> str:
    """As in Python, from a file that may write it as `Max-Cycles`."""
    return str(name).strip().lower().replace("-", "_")


def lower_names(values: Mapping[Any, Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, value in values.items():
        if (name := plain_name(name)) in named:
            raise ValueError(f"{name!r:.80} is given twice")
        named[name] = value
    return named


def check_format(found: object, ours: int) -> None:
    if str(found) != str(ours):
        raise ValueError(f"has format {found!r:.60}; this fleetgym reads format {ours}")


def parse_call(text: str, untyped: bool = False) -> tuple[str, dict[str, Any]]:
    """Split `name(key=value, ...)` into the name and its keywords. Nothing is evaluated.

    A bare word is text. For `untyped` code, which would take "false" as true, the words true, false
    and none are Python's values.

    >>> parse_call("ecbs(window=None, traffic=reservations)")
    ('ecbs', {'window': None, 'traffic': 'reservations'})
    """
    if len(text) > _LONGEST_CALL:
        raise ValueError(f"Cannot read {text!r:.200}: it has more than {_LONGEST_CALL:,} letters.")
    name, bracket, rest = text.strip().partition("(")
    if not bracket:
        return name, {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about the escapes in a Windows path
            call = ast.parse(f"f({rest}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        keywords = {word.arg: _literal(word.value, untyped) for word in call.keywords if word.arg}
        if len(keywords) < len(call.keywords):
            raise ValueError
        return name.strip(), keywords
    # The last two are how Python's parser refuses deep nesting.
    except SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError:
        form = "name(key=value, ...), with each key once"
        raise ValueError(f"Cannot read {text!r:.200}: write it as {form}.") from None


def _literal(node: ast.expr, untyped: bool) -> Any:
    if not isinstance(node, ast.Name):
        return ast.literal_eval(node)
    return _CONSTANTS.get(node.id.lower(), node.id) if untyped else node.id


def _describe(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"] if str(part).isidentifier())
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    else:
        message = f"{problem['msg']}, not {str(problem['input'])[:60]}"
    if len(problem["loc"]) > 1 and isinstance(item := problem["loc"][1], int):
        message += f" (item {item + 1})"
    return f"{place}: {message}" if place else message
