"""`report.html`: one file, with no script and nothing to fetch."""

from typing import Any

from baselines.compare.experiment.fingerprints import versions
from baselines.compare.report import charts, summaries, tables, verdicts
from baselines.compare.report.figures import Gallery
from baselines.compare.report.findings import FORMAT, Findings, Ranking
from warehouse_env.config.values import as_text
from warehouse_env.support.files.pages import page


def report(findings: Findings) -> tuple[str, dict[str, bytes]]:
    """The page, and the files of its figures."""
    with charts.chart_style():
        gallery = Gallery(findings)
        pictures = list(gallery.one_shot_curves())
        sections = [_section(gallery, rankings) for rankings in findings.groups]
    text = page(
        "baselines.compare.report",
        "report.html",
        results=findings,
        conclusion=verdicts.conclusion(findings),
        policies={row["policy"] for row in findings.rows},
        summaries=[*summaries.failure_tables(findings), *summaries.summary_tables(findings)],
        pictures=pictures,
        sections=sections,
        versions=versions(),
        format=FORMAT,
    )
    return text, gallery.files


def _section(gallery: Gallery, rankings: list[Ranking]) -> dict[str, Any]:
    last, swept = rankings[-1], len(rankings) > 1
    settings = {name: as_text(value) for name, value in last.case.settings.items()}
    return {
        "name": last.case.group,
        "featured": last.case.name,
        "curves": list(gallery.curves(rankings)),
        "tables": summaries.group_tables(rankings),
        "points": [table for each in rankings * swept for table in tables.case_tables(each)],
        "replays": [tables.replay_table(each) for each in rankings if each.columns],
        "froze": any(each.mean("frozen") for found in rankings for each in found.standings),
        "pictures": list(gallery.closer_look(last)),
        "congestion": gallery.congestion(last),
        "settings": settings | dict.fromkeys(last.case.point, "swept"),
    }
