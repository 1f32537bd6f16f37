"""Typed, frozen options whose errors name the cause and the valid choices."""

import ast
import difflib
import typing
from collections.abc import Iterable
from typing import Any

import pydantic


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
        """Flags and files spell `None` as a word, and a truth value is no number."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (annotation, *typing.get_args(annotation)):
            raise ValueError(f"takes no truth value, so not {value}")
        optional = type(None) in typing.get_args(annotation)
        return None if optional and isinstance(value, str) and value.lower() == "none" else value

    def __init__(self, /, **values: Any) -> None:
        for name in values:
            if name not in type(self).model_fields:
                raise ValueError(unknown("setting", name, type(self).model_fields))
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            raise ValueError("; ".join(map(_describe, error.errors()))) from None


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices."""
    choices = sorted(choices)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {what} {name!r}.{hint} Valid choices: {', '.join(choices) or 'none'}."


def parse_call(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name(key=value, ...)` into the name and its keywords. Nothing is evaluated.

    >>> parse_call("ecbs(window=None, traffic=reservations)")
    ('ecbs', {'window': None, 'traffic': 'reservations'})
    """
    name, bracket, rest = text.strip().partition("(")
    if not bracket:
        return name, {}
    try:
        call = ast.parse(f"f({rest}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        return name.strip(), {str(word.arg): _literal(word.value) for word in call.keywords}
    except (SyntaxError, ValueError):
        raise ValueError(f"Cannot read {text!r}: write it as name(key=value, ...).") from None


def _literal(node: ast.expr) -> Any:
    return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)


def _describe(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"] if str(part).isidentifier())
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    else:
        message = f"{problem['msg']}, not {str(problem['input'])[:60]}"
    return f"{place}: {message}" if place else message
