"""`fleetgym list`."""

import inspect
from enum import StrEnum
from typing import Annotated

from typer import Argument

from baselines.cli.terminal import screen
from baselines.compare.experiment.domains import domains, setting_names
from baselines.compare.experiment.suites import SUITES
from baselines.compare.report.formats import show
from baselines.compare.report.tables import Table
from baselines.policy.registry import policy_factory, policy_names
from warehouse_env.config.values import as_text


class Topic(StrEnum):
    POLICIES = "policies"
    SCENARIOS = "scenarios"
    SUITES = "suites"
    SETTINGS = "settings"


def list_everything(
    topic: Annotated[Topic | None, Argument(help="By default, all but the settings.")] = None,
) -> None:
    """List the policies, scenarios, suites or settings."""
    tables = {
        Topic.POLICIES: _policies,
        Topic.SCENARIOS: _scenarios,
        Topic.SUITES: _suites,
        Topic.SETTINGS: _settings,
    }
    topics = [topic] if topic else [each for each in Topic if each != Topic.SETTINGS]
    show((tables[each]() for each in topics), screen())


def _table(title: str, headings: list[str], rows: list[list[str]]) -> Table:
    return Table(title, headings, rows, words=tuple(range(len(headings))))


def _policies() -> Table:
    rows = []
    for name in policy_names():
        try:
            kind = policy_factory(name)
        except ValueError as error:
            rows.append([name, "", str(error)])
        else:
            summary = (inspect.getdoc(kind) or "").partition("\n")[0]
            rows.append([name, getattr(kind, "domain", "warehouse"), summary])
    return _table("Policies", ["name", "drives", "description"], rows)


def _scenarios() -> Table:
    rows = [
        [name, domain.name, description]
        for domain in domains().values()
        for name, description in domain.scenarios.items()
    ]
    return _table("Scenarios", ["name", "kind", "description"], rows)


def _suites() -> Table:
    rows = [[name, suite.description] for name, suite in SUITES.items()]
    return _table("Suites", ["name", "description"], rows)


def _settings() -> Table:
    rows = []
    for domain in domains().values():
        for name in setting_names(domain):
            field = domain.settings.model_fields[name]
            default = as_text(field.get_default(call_default_factory=True))
            rows.append([name, default, f"({domain.name}) {field.description}"])
    return _table("Settings", ["name", "default", "description"], rows)
