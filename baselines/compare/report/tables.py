"""One case, or one sweep, as tables of plain text, whatever they are then written in."""

import math
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from baselines.compare.experiment.metrics import PENALTY, heading, is_cost
from baselines.compare.report import verdicts
from baselines.compare.report.findings import Ranking
from baselines.compare.report.statistics import Estimate, Row, Standing, estimate
from warehouse_env.config.values import as_text

_MARKS = {"worse": "-", "solves fewer": "-", "better": "+", "solves more": "+"}


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""
    words: tuple[int, ...] = (0,)  # the columns of text; the others hold numbers


def number(value: float | None) -> str:
    """Three significant digits, but never fewer than the whole number has."""
    if value is None:
        return "-"
    if not value or not math.isfinite(value):
        return f"{value:g}"
    places = 0 if value == int(value) else min(max(2 - math.floor(math.log10(abs(value))), 0), 3)
    return f"{value:,.{places}f}"


def interval(found: Estimate | None, places: int, sign: str = "") -> str:
    if found is None:
        return "-"
    margin = "" if found.margin is None else f" ± {found.margin:,.{places}f}"
    return f"{found.mean:{sign},.{places}f}{margin}"


def case_tables(ranking: Ranking) -> list[Table]:
    case, columns, standings, metric, _ = ranking
    if not columns:
        rows = [[each.policy, each.verdict] for each in standings]
        return [Table(case.name, ["policy", "verdict"], rows, "Every run failed.", (0, 1))]
    sample = next(row for each in standings for row in each.finished)
    penalties = [name for name in columns if name.startswith(PENALTY)]
    labels = [name for name in columns if isinstance(sample[name], str)]
    cpu = "cpu_ms_per_step" if sample.get("solved") is None else "cpu_seconds"
    shown = (*columns, cpu, "decision_ms_p95")
    beside = [name for name in shown if name not in (metric, *penalties, *labels)]
    digits = places(ranking, metric)
    rows = [
        [
            each.policy,
            interval(each.score, digits),
            interval(each.difference, digits, "+"),
            "; ".join(filter(None, (each.verdict, verdicts.troubles(each)))),
            *(_cell(each, name) for name in beside),
        ]
        for each in standings
    ]
    facts = [
        verdicts.verdict(ranking),
        verdicts.saturation(ranking),
        *map(verdicts.fallbacks, standings),
        *verdicts.interfaces(standings),
        "± is a 95% interval, widened for a difference by the number of comparisons.",
        *(f"{heading(name).capitalize()} {sample[name]}." for name in labels),
    ]
    if (limit := standings[0].mean("free_flow")) is not None:
        bound = "lower bound" if is_cost(columns[0]) else "ceiling"
        facts.append(f"Free-flow {bound}: {number(limit)} {heading(columns[0])}.")
    headings = ["policy", heading(metric), "paired difference", "verdict", *map(heading, beside)]
    tables = [Table(case.name, headings, rows, " ".join(filter(None, facts)), (0, 3))]
    if penalties:
        rows = [[each.policy, *(_cell(each, name) for name in penalties)] for each in standings]
        tables.append(Table(f"{case.name}: penalties", ["policy", *map(heading, penalties)], rows))
    return tables


def swept_metrics(rankings: list[Ranking]) -> list[str]:
    """Those that some point is ranked by. Saturation alone does not hide the main one."""
    mains = (each.columns[0] for each in rankings if each.saturated)
    return list(filter(None, dict.fromkeys((*mains, *(each.metric for each in rankings)))))


def sweep_tables(rankings: list[Ranking]) -> Iterator[Table]:
    """A column for each policy, and a row for each point of the sweep."""
    swept = list(dict.fromkeys(name for each in rankings for name in each.case.point))
    policies = list(dict.fromkeys(each.policy for found in rankings for each in found.standings))
    for metric in swept_metrics(rankings):
        digits = min(places(each, metric) for each in rankings)
        rows, notes = [], []
        for ranking in rankings:
            found = {each.policy: each for each in ranking.standings}
            point = [as_text(ranking.case.point.get(name)) for name in swept]
            cells = (_swept_cell(ranking, found.get(name), metric, digits) for name in policies)
            rows.append([*point, *cells])
            if ranking.metric == metric and (remarks := _remarks(ranking)):
                notes.append(f"At {', '.join(point)}: {'; '.join(remarks)}.")
        note = (
            "Means with 95% intervals. (-) is clearly worse than the baseline, or else than the"
            " row's best, and (+) better."
        )
        title, headings = f"{rankings[0].case.group}: {heading(metric)}", map(heading, swept)
        words = tuple(range(len(swept)))
        yield Table(title, [*headings, *policies], rows, " ".join([note, *notes]), words)


def _swept_cell(ranking: Ranking, standing: Standing | None, metric: str, digits: int) -> str:
    if standing is None or standing.objection:
        return standing.objection if standing else "-"
    mark = _MARKS.get(standing.verdict) if metric == ranking.metric else None
    return interval(estimate(standing.values(metric)), digits) + (f" ({mark})" if mark else "")


def _remarks(ranking: Ranking) -> list[str]:
    remarks = ["saturated, since the best policy keeps up with the work"] * ranking.saturated
    for each in ranking.standings:
        solved = sum(runs := each.values("solved"))
        remarks += [f"{each.policy} solves {solved} of {len(runs)}"] * (0 < solved < len(runs))
        remarks += [verdicts.named(each)] * bool(verdicts.troubles(each))
        remarks += filter(None, [verdicts.fallbacks(each).removesuffix(".")])
    return remarks


def replay_table(ranking: Ranking) -> Table:
    """Each policy's worst run, and any other that froze, with the command that shows it."""
    rows = []
    for each in ranking.standings:
        worst = min(each.finished, key=lambda row: _merit(row, ranking.metric), default=None)
        for row in (row for row in each.finished if row is worst or row.get("frozen")):
            step = row.get("trouble_step")
            what = "-" if step is None else f"{row['trouble']} at step {step}"
            rows.append([each.policy, str(row["seed"]), what, _replay_command(row, step or 0)])
    headings = ["policy", "seed", "what went wrong", "to watch it"]
    return Table(f"{ranking.case.name}: worst runs", headings, rows, words=(0, 2, 3))


def _merit(row: Row, metric: str) -> float:
    if row.get(metric) is None:
        return -math.inf
    return -row[metric] if is_cost(metric) else row[metric]


def _replay_command(row: Row, step: int) -> str:
    if row["command"] is None:
        return f"results.record({row['policy']!r}, {row['case']!r}, {row['seed']}, 'run.html')"
    return f"{row['command']} {shlex.join(['--record', 'run.html', '--start', str(step)])}"


def places(ranking: Ranking, metric: str) -> int:
    largest = max(abs(each.mean(metric) or 0) for each in ranking.standings)
    return 1 if largest >= 100 else 2 if largest >= 10 else 3 if largest > 1 else 4


def _cell(standing: Standing, metric: str) -> str:
    values = standing.values(metric)
    if values and all(isinstance(value, bool) for value in values):
        return f"{sum(values)}/{len(values)}"
    return number(max(values, default=None) if metric.endswith("_max") else standing.mean(metric))
