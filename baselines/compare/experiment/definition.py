"""What to compare, as keywords or as an experiment file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from baselines.compare.experiment.domains import scenario_names
from baselines.policy.building import is_model_file, split_options
from warehouse_env.config.values import read_sweep
from warehouse_env.layout.maps import names_a_file
from warehouse_env.support.files.reading import FileError, named_in
from warehouse_env.support.files.yaml_text import read_mapping
from warehouse_env.support.validation import (
    Options,
    as_spelled,
    check_format,
    lower_names,
    plain_name,
)

FORMAT = 1
MAX_RUNS = 1_000_000


def _listed(value: Any) -> Any:
    if value is None:
        return ()
    single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    return (value,) if single else tuple(value)


def _lower(values: Any) -> Any:
    if not isinstance(values, Mapping):
        return {} if values is None else values
    return lower_names(values)


def _seeds(value: Any) -> Any:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        if not 1 <= value <= MAX_RUNS:
            raise ValueError(f"must be from 1 to {MAX_RUNS:,}, not {value}")
        return tuple(range(value))
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise ValueError(f"must be a count or a list of seeds, not {value!r:.60}")
    return tuple(value)


def _each_once(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("must list at least one seed, and each only once")
    return seeds


def _sweep(value: Any) -> Any:
    if not isinstance(value := _lower(value), Mapping):
        return value
    return {
        name: read_sweep(name, values) if isinstance(values, str) else _listed(values)
        for name, values in value.items()
    }


def _policies(value: Any) -> Any:
    pairs: list[tuple[str | None, Any]] = []
    for item in _listed(value):
        labelled = isinstance(item, Mapping)
        pairs += [(str(name), each) for name, each in item.items()] if labelled else [(None, item)]
    return tuple(item if label is None else {label: item} for label, item in pairs)


Values = Annotated[dict[str, Any], BeforeValidator(_lower)]
Sweep = Annotated[
    dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]], BeforeValidator(_sweep)
]


class Variant(Options):
    """A scenario with settings, or a sweep, of its own."""

    scenario: str = "small"
    name: str | None = None
    settings: Values = Field(default_factory=dict)
    sweep: Sweep = Field(default_factory=dict)
    published: dict[str, float] = Field(default_factory=dict)  # policy -> its main metric


def _variant(item: Any) -> Variant:
    if isinstance(item, Variant):
        return item
    if isinstance(item, str | Path):
        item = {"scenario": item}
    if not isinstance(item, Mapping):
        raise ValueError(f"a scenario is a name, a file or a mapping, not {item!r:.60}")
    values = _lower(item)
    own = {name: values.pop(name) for name in Variant.model_fields if name in values}
    own |= {name: str(own[name]) for name in ("scenario", "name") if own.get(name) is not None}
    if own.get("scenario"):
        own["scenario"] = as_spelled(own["scenario"], scenario_names())
    variant = Variant(**own)
    return variant.model_copy(update={"settings": variant.settings | values})


Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_seeds), AfterValidator(_each_once)
]


class Experiment(Options):
    """Every policy meets every scenario, at every point of the sweep, under every seed."""

    name: str = "Comparison"
    policies: Annotated[tuple[Any, ...], BeforeValidator(_policies)] = ()  # or {label: policy}
    scenarios: Annotated[
        tuple[Variant, ...], BeforeValidator(lambda items: tuple(map(_variant, _listed(items))))
    ] = ()
    seeds: Seeds = tuple(range(5))
    settings: Values = Field(default_factory=dict)
    sweep: Sweep = Field(default_factory=dict)
    baseline: str | None = None  # the policy that differences are taken from; else the best
    metric: str | None = None  # what is ranked and charted; else each case's main metric
    time_limit: float = Field(default=120, gt=0, le=1e6)  # seconds for one decision

    def changed(self, **changes: Any) -> Experiment:
        """Settings and sweeps are merged, the new over the old; anything else is replaced."""
        new = Experiment(**{name: value for name, value in changes.items() if value is not None})
        given = {name: getattr(new, name) for name in new.model_fields_set}
        kept_settings = {name: was for name, was in self.settings.items() if name not in new.sweep}
        kept_sweep = {name: was for name, was in self.sweep.items() if name not in new.settings}
        merged = {"settings": kept_settings | new.settings, "sweep": kept_sweep | new.sweep}
        return self.model_copy(update=given | merged)


def is_experiment_file(path: Path) -> bool:
    """As against a scenario file, which is YAML too."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return False
    telling = Experiment.model_fields.keys() - {"name"}
    return any(plain_name(name) in telling for name in read_mapping(path))


def read_experiment(path: Path) -> Experiment:
    """Paths in the file start from its folder."""
    content = read_mapping(path)
    try:
        values = _lower(content)
        check_format(values.pop("format", FORMAT), FORMAT)
        experiment = Experiment(**values | {"name": str(values.get("name") or path.stem)})
        return _anchored(experiment, path)
    except ValueError as error:
        raise FileError(path, str(error)) from None


def _anchored(experiment: Experiment, file: Path) -> Experiment:
    def beside(name: str) -> str:
        return str(named_in(file, name))

    def setting(name: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if name in ("map", "instance") and names_a_file(value):
            return beside(value)
        return code(value)

    def code(text: str) -> str:
        module, colon, rest = text.partition(":")
        if ".py:" in text:
            module, _, rest = text.partition(".py:")
        elif not (colon and (file.parent / f"{module}.py").is_file()):
            return text
        return f"{beside(module)}.py:{rest}"

    def policy(item: Any) -> dict[str, str]:
        ((label, text),) = item.items() if isinstance(item, dict) else [(item, item)]
        if not isinstance(text, str):
            raise ValueError(f"policies: expected text such as ecbs(window=10), not {text!r:.60}")
        if text.count("(") > text.count(")"):
            raise ValueError(f"policies: {text!r:.60} is cut short; within [...], put it in quotes")
        name, _ = split_options(text)
        return {label: beside(name) + text[len(name) :] if is_model_file(name) else code(text)}

    def settings_of(holder: Experiment | Variant) -> dict[str, Any]:
        sweep = holder.sweep.items()
        return {
            "settings": {name: setting(name, value) for name, value in holder.settings.items()},
            "sweep": {name: tuple(setting(name, each) for each in all_) for name, all_ in sweep},
        }

    def variant(each: Variant) -> Variant:
        place = {}
        if each.scenario not in scenario_names() and Path(each.scenario).suffix:
            place = {"scenario": beside(each.scenario), "name": each.name or each.scenario}
        return each.model_copy(update=settings_of(each) | place)

    lists = {
        "policies": tuple(map(policy, experiment.policies)),
        "scenarios": tuple(map(variant, experiment.scenarios)),
    }
    return experiment.model_copy(update=settings_of(experiment) | lists)
