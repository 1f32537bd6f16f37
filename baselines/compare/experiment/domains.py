"""The installed kinds of environment, and which one a scenario belongs to."""

import functools
from pathlib import Path

from baselines.compare.experiment.warehouse import WAREHOUSE
from baselines.domain import Domain
from warehouse_env.support.plugins import Plugins
from warehouse_env.support.validation import as_spelled, unknown


@functools.cache
def domains() -> dict[str, Domain]:
    installed = Plugins("domain", "fleetgym.domains")
    others = map(installed.load, installed.targets)
    return {domain.name: domain for domain in (WAREHOUSE, *others)}


def scenario_names() -> list[str]:
    return [name for domain in domains().values() for name in domain.scenarios]


def setting_names(domain: Domain) -> list[str]:
    return [name for name in domain.settings.model_fields if name != "scenario"]


def domain_of(scenario: str) -> Domain:
    scenario = as_spelled(scenario, scenario_names())
    path = Path(scenario)
    for domain in domains().values():
        if scenario in domain.scenarios or path.suffix.lower() in domain.suffixes:
            return domain
    if not path.suffix:
        raise ValueError(unknown("scenario", scenario, scenario_names()))
    suffixes = ", ".join(suffix for domain in domains().values() for suffix in domain.suffixes)
    raise ValueError(f"Cannot read {scenario:.1000}: a scenario file ends in one of {suffixes}.")
