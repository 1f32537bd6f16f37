"""`report.html`: one file, with no script and nothing to fetch."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from baselines.compare.experiment.fingerprints import versions
from baselines.compare.report import charts, tables
from baselines.compare.report.findings import FORMAT, Findings, Ranking
from warehouse_env.config.values import as_text
from warehouse_env.support.files.pages import page

_MOST_CURVES = 12  # for one scenario; a grid over several settings has very many


class Picture(NamedTuple):
    description: str
    svg: str

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


def report(findings: Findings) -> str:
    groups = defaultdict(list)
    for ranking in findings.rankings:
        groups[ranking.case.group].append(ranking)
    policies = list(dict.fromkeys(row["policy"] for row in findings.rows))
    with charts.chart_style():
        painter = charts.Charts(policies)
        sections = [_section(findings, painter, rankings) for rankings in groups.values()]
    return page(
        "baselines.compare.report",
        "report.html",
        results=findings,
        policies=policies,
        summaries=[*tables.failure_tables(findings), *tables.summary_tables(findings)],
        sections=sections,
        versions=versions(),
        format=FORMAT,
    )


def _section(findings: Findings, painter: charts.Charts, rankings: list[Ranking]) -> dict[str, Any]:
    last = rankings[-1]
    drawn = {}
    if last.columns:
        drawn = {
            "Result against CPU time": painter.against_cpu(last),
            "Where robot time goes": charts.robot_time(last),
            "Penalties by kind": charts.penalties(last),
        }
    maps = {
        each.policy: findings.congestion[last.case.name, each.policy] / len(each.finished)
        for each in last.standings
        if (last.case.name, each.policy) in findings.congestion
    }
    settings = {name: as_text(value) for name, value in last.case.settings.items()}
    return {
        "name": last.case.group,
        "featured": last.case.name,
        "swept": len(rankings) > 1,
        "curves": list(_curves(painter, rankings)),
        "tables": [table for ranking in rankings for table in tables.case_tables(ranking)],
        "pictures": [Picture(name, svg) for name, svg in drawn.items() if svg],
        "congestion": Picture("Congestion", charts.congestion(maps)) if maps else None,
        "settings": settings | dict.fromkeys(last.case.point, "swept"),
    }


def _curves(painter: charts.Charts, rankings: list[Ranking]) -> Iterator[Picture]:
    """For each swept setting, the result and its cost at each value of the others."""
    swept = rankings[0].case.point
    for setting in swept:
        lines = defaultdict(list)
        for ranking in rankings:
            if ranking.columns and setting in (point := ranking.case.point):
                rest = (f"{name}={as_text(point[name])}" for name in point if name != setting)
                lines[", ".join([ranking.case.group, *rest]), ranking.columns[0]].append(ranking)
        for (title, main), line in list(lines.items())[: max(_MOST_CURVES // len(swept), 1)]:
            for metric in (main, "cpu_ms_per_step") if len(line) > 1 else ():
                description = f"{title}: {tables.heading(metric)} against {setting}"
                yield Picture(description, painter.curve(title, setting, metric, line))
