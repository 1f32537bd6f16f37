"""What a comparison found."""

import csv
import io
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.domains import domains
from baselines.compare.experiment.fingerprints import versions
from baselines.compare.experiment.plan import Case, Run
from baselines.compare.report.statistics import RISK, Row, Standing, comparisons, rank
from baselines.compare.running.store import FORMAT
from baselines.compare.running.workers import RunResult
from warehouse_env.config.settings import INTERFACE
from warehouse_env.config.values import as_text
from warehouse_env.support.jit import Array


class Ranking(NamedTuple):
    """The policies of one case, best first."""

    case: Case
    columns: tuple[str, ...]  # the metrics to show, the main one first; none if every run failed
    standings: list[Standing]
    metric: str = ""  # that they are ranked by
    saturated: bool = False  # the best policy does all the work that is offered


class Congestion(NamedTuple):
    """Steps lost on each cell, summed over runs. Where the seed draws the map, the first seed's."""

    first_seed: int
    runs: int
    steps: Array

    def joined(self, other: Congestion) -> Congestion:
        if not np.array_equal(self.steps < 0, other.steps < 0):
            return self if self.first_seed < other.first_seed else other
        first = min(self.first_seed, other.first_seed)
        return Congestion(first, self.runs + other.runs, self.steps + other.steps)


class Findings:
    """`rows` has a flat dict for each run, as in `results.csv`."""

    def __init__(self, experiment: Experiment, runs: list[Run]) -> None:
        self.experiment, self.runs = experiment, runs
        self.rows: list[dict[str, Any]] = [{} for _ in runs]
        self.reused = 0  # runs that were on disk already
        # For each scenario at the last point of its sweep, and each policy.
        self.congestion: dict[tuple[str, str], Congestion] = {}
        self.featured = {run.case.group: run.case.name for run in runs}

    def add(self, index: int, key: str, result: RunResult) -> None:
        run = self.runs[index]
        case, label = run.case, run.policy.label
        self.rows[index] = {
            "policy": label,
            "scenario": case.group,
            "seed": run.seed,
            "status": "failed" if result.error else "ok",
            "error": result.error,
            **(result.measured or versions()),
            **{
                name: result.measured.get(name, value) if name in INTERFACE else value
                for name, value in case.settings.items()
            },
            "case": case.name,
            "experiment": self.experiment.name,
            "command": run.command(),
            "run": key,
            "format": FORMAT,
        }
        if result.congestion is not None and self.featured[case.group] == case.name:
            new = Congestion(run.seed, 1, result.congestion)
            old = self.congestion.get((case.name, label))
            self.congestion[case.name, label] = old.joined(new) if old else new

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["status"] != "ok"]

    @cached_property
    def comparisons(self) -> int:
        """In the whole experiment. Its verdicts share one 5% risk of error among them."""
        policies = (list({row["policy"] for row in rows}) for rows in self._by_case.values())
        return max(sum(comparisons(each, self.experiment.baseline) for each in policies), 1)

    @cached_property
    def rankings(self) -> list[Ranking]:
        cases = {run.case.name: run.case for run in self.runs}
        return [self._ranking(cases[name], rows) for name, rows in self._by_case.items()]

    @cached_property
    def groups(self) -> list[list[Ranking]]:
        """The rankings of each scenario: one for each point of its sweep."""
        groups: dict[str, list[Ranking]] = {}
        for ranking in self.rankings:
            groups.setdefault(ranking.case.group, []).append(ranking)
        return list(groups.values())

    @cached_property
    def _by_case(self) -> dict[str, list[Row]]:
        rows: dict[str, list[Row]] = {}
        for row in self.rows:
            rows.setdefault(row["case"], []).append(row)
        return rows

    def _ranking(self, case: Case, rows: list[Row]) -> Ranking:
        domain, asked = domains()[case.domain], self.experiment.metric
        if (sample := next((row for row in rows if row["status"] == "ok"), None)) is None:
            return Ranking(case, (), rank(rows, ""))
        columns = domain.columns(sample)
        telling = domain.saturated(rank(rows, columns[0])[0].mean)
        metric = asked if asked and asked in case.metrics else telling or columns[0]
        standings = rank(rows, metric, self.experiment.baseline, RISK / self.comparisons)
        return Ranking(case, columns, standings, metric, telling is not None)

    def csv(self) -> str:
        finished_first = sorted(self.rows, key=lambda row: row["status"] != "ok")
        names = list(dict.fromkeys(name for row in finished_first for name in row))
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(row.get(name)) for name in names] for row in self.rows)
        return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return as_text(value)
    # A spreadsheet would run text that starts like a formula.
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value
