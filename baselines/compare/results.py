"""What a comparison found."""

import csv
import io
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from baselines.compare.domains import domains
from baselines.compare.experiment import Experiment
from baselines.compare.fingerprints import versions
from baselines.compare.plan import Case, Run
from baselines.compare.statistics import Row, Standing, rank
from baselines.compare.values import as_text
from baselines.compare.workers import Outcome
from baselines.saving import publish
from warehouse_env.compiled import Array

FORMAT = 1


class Ranking(NamedTuple):
    """The policies of one case, best first."""

    case: Case
    columns: tuple[str, ...]  # the metrics to show, the main one first; none if every run failed
    standings: list[Standing]


class Results:
    """`rows` has a flat dict for each run, as in `results.csv`. `str()` gives Markdown tables."""

    def __init__(self, experiment: Experiment, runs: list[Run]) -> None:
        self.experiment, self.runs = experiment, runs
        self.rows: list[dict[str, Any]] = [{} for _ in runs]
        self.reused = 0  # runs that were on disk already
        self.earlier: Path | None = None  # where `save` moved the files that it replaced
        # Summed over seeds, for each scenario at the last point of its sweep.
        self.congestion: dict[tuple[str, str], Array] = {}
        self.featured = {run.case.group: run.case.name for run in runs}

    def add(self, index: int, key: str, outcome: Outcome) -> None:
        run = self.runs[index]
        case, label = run.case, run.entrant.label
        self.rows[index] = {
            "policy": label,
            "scenario": case.group,
            "seed": run.seed,
            "status": "failed" if outcome.error else "ok",
            "error": outcome.error,
            **(outcome.measured or versions()),
            **case.settings,
            "case": case.name,
            "experiment": self.experiment.name,
            "command": run.command(),
            "run": key,
            "format": FORMAT,
        }
        if outcome.congestion is not None and self.featured[case.group] == case.name:
            so_far = self.congestion.get((case.name, label), 0)
            self.congestion[case.name, label] = so_far + outcome.congestion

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

    def save(self, folder: str | Path) -> None:
        """Write `results.csv`, `report.html`, `tables.md` and `tables.tex`."""
        from baselines.compare import formats, report, tables

        every = tables.all_tables(self)
        files = {
            "results.csv": self.csv(),
            "tables.md": formats.markdown(every),
            "tables.tex": formats.latex(every),
            "report.html": report.report(self),
        }
        encoded = {name: text.encode(errors="replace") for name, text in files.items()}
        self.earlier = publish(Path(folder), encoded)

    def __str__(self) -> str:
        from baselines.compare import formats, tables

        return formats.markdown(tables.all_tables(self))


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return as_text(value)
    # A spreadsheet would run text that starts like a formula.
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value
