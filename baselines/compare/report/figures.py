"""Which charts a comparison gets, each as an SVG and a PDF file."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from baselines.compare.experiment.metrics import heading
from baselines.compare.report import charts, summaries
from baselines.compare.report.findings import Findings, Ranking
from baselines.compare.report.statistics import Estimate, estimate
from baselines.compare.report.tables import swept_metrics
from warehouse_env.config.values import as_text

FOLDER = "figures"
_MOST_CURVES = 12  # for one scenario; a grid over several settings has very many


class Picture(NamedTuple):
    description: str
    path: str  # of its files, less the suffix
    svg: bytes

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


class Gallery:
    """Draws charts, and keeps their `files`. Use within `charts.chart_style`."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._charts = charts.Charts(list(dict.fromkeys(row["policy"] for row in findings.rows)))
        self.files: dict[str, bytes] = {}

    def closer_look(self, ranking: Ranking) -> Iterator[Picture]:
        if ranking.columns:
            drawn = {
                "result against CPU": self._charts.against_cpu(ranking),
                "where robot time goes": charts.robot_time(ranking),
                "penalties by kind": charts.penalties(ranking),
            }
            for name, figure in drawn.items():
                if figure:
                    yield self._keep(f"{ranking.case.name}: {name}", figure)

    def congestion(self, ranking: Ranking) -> Picture | None:
        name, sums = ranking.case.name, self._findings.congestion
        maps = {
            each.policy: found.steps / found.runs
            for each in ranking.standings
            if (found := sums.get((name, each.policy)))
        }
        return self._keep(f"{name}: congestion", charts.congestion(maps)) if maps else None

    def curves(self, rankings: list[Ranking]) -> Iterator[Picture]:
        """For each swept setting, the result and its cost at each value of the others."""
        swept = rankings[0].case.point
        for setting in swept:
            lines = defaultdict(list)
            for ranking in rankings:
                if ranking.columns and setting in (point := ranking.case.point):
                    rest = (f"{name}={as_text(point[name])}" for name in point if name != setting)
                    lines[", ".join([ranking.case.group, *rest])].append(ranking)
            for title, line in list(lines.items())[: max(_MOST_CURVES // len(swept), 1)]:
                metrics = dict.fromkeys((*swept_metrics(line), "cpu_ms_per_step"))
                for metric in metrics if len(line) > 1 else ():
                    yield self._curve(title, setting, metric, line)

    def one_shot_curves(self) -> Iterator[Picture]:
        runs = summaries.one_shot_set(self._findings)
        fleets = list(next(iter(runs.values()), ()))
        for metric, name, _ in summaries.ONE_SHOT_FIGURES if len(fleets) > 1 else ():
            scores = {
                policy: [estimate(summaries.one_shot_values(each[n], metric)) for n in fleets]
                for policy, each in runs.items()
            }
            figure = charts.Charts(list(runs)).curve(
                "One-shot problems", ("robots", name), fleets, scores
            )
            yield self._keep(f"One-shot problems: {name} against robots", figure)

    def _curve(self, title: str, setting: str, metric: str, line: list[Ranking]) -> Picture:
        scores: dict[str, list[Estimate | None]] = defaultdict(lambda: [None] * len(line))
        for place, ranking in enumerate(line):
            for each in ranking.standings:
                if not each.objection:
                    scores[each.policy][place] = estimate(each.values(metric))
        limits = [ranking.standings[0].mean("free_flow") for ranking in line]
        known = [limit for limit in limits if limit is not None and metric == line[0].columns[0]]
        values = [ranking.case.point[setting] for ranking in line]
        labels = heading(setting), heading(metric)
        figure = self._charts.curve(title, labels, values, scores, known * (known == limits))
        return self._keep(f"{title}: {labels[1]} against {labels[0]}", figure)

    def _keep(self, description: str, figure: Figure) -> Picture:
        words = "-".join(re.findall(r"[a-z0-9]+", description.lower()))[-80:].strip("-")
        path = f"{FOLDER}/{len(self.files) // 2 + 1:02}-{words}"
        self.files[f"{path}.svg"], self.files[f"{path}.pdf"] = charts.saved(figure)
        return Picture(description, path, self.files[f"{path}.svg"])
