"""A flag for every setting of every domain, made from its one definition."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from baselines.compare.experiment.domains import domains, setting_names
from warehouse_env.config.values import as_text, read_value
from warehouse_env.support.files.reading import user_path

Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        "-p",
        metavar="NAME",
        help="A name such as 'ecbs(window=10)', module:name, file.py:name, or a saved"
        " Stable-Baselines3 .zip (which can run code as it loads). LABEL=NAME gives it a label."
        " Repeat for several.",
    ),
]


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command's `**settings` receives those that were given."""
    fields: dict[str, tuple[str, FieldInfo]] = {}
    for domain in domains().values():
        for name in setting_names(domain):
            fields.setdefault(name, (domain.name, domain.settings.model_fields[name]))

    def flagged(**values: Any) -> None:
        given = {name: value for name in fields if (value := values.pop(name)) is not None}
        texts = {
            name: read_value(name, text) for name, text in given.items() if isinstance(text, str)
        }
        command(**values, **given | texts)

    *own, _ = inspect.signature(command).parameters.values()
    parameters = [*own, *(_flag(name, *field) for name, field in fields.items())]
    vars(flagged)["__signature__"] = inspect.Signature(parameters)
    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    flagged.__name__, flagged.__doc__ = command.__name__, command.__doc__
    return flagged


def labelled(policies: Iterable[str] | None) -> list[str | dict[str, str]] | None:
    """`LABEL=NAME` as a dict of one."""
    return [_with_label(text) for text in policies] if policies else None


def _with_label(text: str) -> str | dict[str, str]:
    match = re.fullmatch(r"([^=(]+)=(.+)", text, re.DOTALL)
    file = re.match(r"(?is).*?\.(py(?=:)|zip)", text)  # its folder's name may hold an equals sign
    return {match[1]: match[2]} if match and not (file and user_path(file[0]).is_file()) else text


def _flag(name: str, domain: str, field: FieldInfo) -> inspect.Parameter:
    spellings = dict.fromkeys([name.replace("_", "-"), name])
    default = field.get_default(call_default_factory=True)
    text = f"{(field.description or '').rstrip('.')}. [{domain}; default: {as_text(default)}]"
    annotation: Any
    if field.annotation is bool:
        switches = (f"--{each}/--no-{each}" for each in spellings)
        annotation = Annotated[bool | None, typer.Option(*switches, help=text, show_default=False)]
    else:
        flags = (f"--{each}" for each in spellings)
        annotation = Annotated[str | None, typer.Option(*flags, help=text, metavar="VALUE")]
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=annotation)
