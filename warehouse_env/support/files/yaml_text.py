"""YAML (and so JSON) that means what it says, and cannot unfold into something vast."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from warehouse_env.support.files.reading import FileError, read_text

MAX_VALUES = 2_000_000  # counting each use of an alias, and long text as several
MAX_DEPTH = 32
_LETTERS_A_VALUE = 40
_TAG = "tag:yaml.org,2002:"


def read_mapping(path: Path) -> dict[Any, Any]:
    """A file of `name: value` pairs."""
    content = parse_yaml(read_text(path), path)
    if not isinstance(content, dict):
        raise FileError(path, "expected `name: value` pairs")
    return content


class Entry(NamedTuple):
    line: int
    is_blank: bool


def entries(path: Path) -> dict[str, Entry]:
    """Where each name stands, in a file that `read_mapping` has accepted."""
    root: Any = yaml.compose(read_text(path), _Loader)
    pairs = root.value
    return {key.value: Entry(key.start_mark.line + 1, value.value == "") for key, value in pairs}


def parse_yaml(text: str, source: object) -> Any:
    try:
        _measure(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        cause, mark = f"{error.problem:.200}", error.problem_mark
        if mark and isinstance(error, yaml.scanner.ScannerError):  # often a letter that hides
            near = text[max(mark.index - mark.column, mark.index - 30) :][:60].partition("\n")[0]
            cause += f", near {near!r}" + "; indent with spaces" * near.lstrip(" ").startswith("\t")
        raise FileError(source, cause, mark.line + 1 if mark else None) from None
    except (yaml.YAMLError, ValueError) as error:
        raise FileError(source, f"not valid YAML ({error!s:.200})") from None


def _measure(text: str) -> None:
    """Refuse what is too large or too deep, before any of it is built."""
    values = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # the values and the depth of each
    open_: list[tuple[str | None, int]] = []  # each one's anchor, and the values before it
    depths = [0]  # of what each holds so far
    for event in yaml.parse(text, _Loader):
        if tag := getattr(event, "tag", None):
            raise _refusal(f"remove the tag {tag}, or put the text in quotes", event)
        size = depth = 0
        if isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // _LETTERS_A_VALUE
            anchored[event.anchor] = size, 0
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise _refusal(f"*{event.anchor} names no value that ends before it", event)
            size, depth = anchored[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_.append((event.anchor, values))
            depths.append(0)
            size = 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = open_.pop(), depths.pop() + 1
            anchored[anchor] = values - before, depth
        values += size
        depths[-1] = max(depths[-1], depth)
        if values > MAX_VALUES:
            raise _refusal(f"holds more than {MAX_VALUES:,} values", event)
        if len(open_) + depth > MAX_DEPTH:
            raise _refusal("nested too deeply", event)


def _refusal(cause: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=at.start_mark)


class _Loader(yaml.CSafeLoader):
    def flatten_mapping(self, node: Any) -> None:
        """PyYAML keeps the last of two equal keys; a setting given twice is ambiguous."""
        if getattr(node, "flat", False):  # a merge has added keys that its own may override
            return
        node.flat = True
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal("a name cannot be a list or a mapping", key)
            if key.value in seen:
                raise _refusal(f"{key.value!r:.80} is given twice", key)
            seen.add(key.value)
            if key.tag != f"{_TAG}merge":
                key.tag = f"{_TAG}str"  # a map may be called `001`, or a policy `on`
        super().flatten_mapping(node)

    def construct_number(self, node: Any) -> Any:
        """Only decimals. YAML 1.1 reads `010` as 8, and the sweep `10:50:10` as 39,010."""
        if re.fullmatch(r"[-+]?(0|[1-9][0-9_]{0,99})", node.value):
            return self.construct_yaml_int(node)
        is_float = node.tag == f"{_TAG}float" and ":" not in node.value
        return self.construct_yaml_float(node) if is_float else node.value


for _kind in ("int", "float", "timestamp"):
    _Loader.add_constructor(f"{_TAG}{_kind}", _Loader.construct_number)
