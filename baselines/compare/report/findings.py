"""What a comparison found."""

import csv
import io
from functools import cached_property
from typing import Any, NamedTuple

from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.domains import domains
from baselines.compare.experiment.fingerprints import versions
from baselines.compare.experiment.plan import Case, Run
from baselines.compare.report.statistics import Row, Standing, rank
from baselines.compare.running.workers import RunResult
from warehouse_env.config.settings import INTERFACE
from warehouse_env.config.values import as_text
from warehouse_env.support.jit import Array

FORMAT = 1


class Ranking(NamedTuple):
    """The policies of one case, best first."""

    case: Case
    columns: tuple[str, ...]  # the metrics to show, the main one first; none if every run failed
    standings: list[Standing]


class Findings:
    """`rows` has a flat dict for each run, as in `results.csv`."""

    def __init__(self, experiment: Experiment, runs: list[Run]) -> None:
        self.experiment, self.runs = experiment, runs
        self.rows: list[dict[str, Any]] = [{} for _ in runs]
        self.reused = 0  # runs that were on disk already
        # Summed over seeds, for each scenario at the last point of its sweep.
        self.congestion: dict[tuple[str, str], Array] = {}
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
            so_far = self.congestion.get((case.name, label), 0)
            self.congestion[case.name, label] = so_far + result.congestion

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["status"] != "ok"]

    @cached_property
    def rankings(self) -> list[Ranking]:
        cases = {run.case.name: run.case for run in self.runs}
        rows: dict[str, list[Row]] = {name: [] for name in cases}
        for row in self.rows:
            rows[row["case"]].append(row)
        rankings = []
        for name, case in cases.items():
            sample = next((row for row in rows[name] if row["status"] == "ok"), None)
            columns = domains()[case.domain].columns(sample) if sample else ()
            standings = rank(rows[name], columns[0] if columns else "", self.experiment.baseline)
            rankings.append(Ranking(case, columns, standings))
        return rankings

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
