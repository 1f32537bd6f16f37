"""The report's figures."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from baselines.compare.experiment.metrics import PENALTY, heading
from baselines.compare.report.findings import Ranking
from baselines.compare.report.statistics import Estimate
from warehouse_env.config.values import as_text
from warehouse_env.support.jit import Array

_LONGEST_LABEL, _LINE = 120, 24  # letters
# Okabe and Ito's colours, which stay apart for colour-blind readers; so do the markers.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#333333", "#999933")
_MARKERS, _DASHES = "osD^vPX", ("-", "--", "-.", ":")
_BARS = "Bars: 95% intervals of the mean"
_ROBOT_TIME = {
    "moving": "#0072b2",
    "serving": "#56b4e9",
    "waiting": "#e69f00",
    "blocked": "#d55e00",
    "missed": "#cc79a7",
    "idle": "#d5d9df",
    "down": "#333333",
}
_STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6b7280",
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.color": "#e7e9ed",
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "fleetgym",  # equal findings give equal files
}


@contextmanager
def chart_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        yield


class Charts:
    """Each policy keeps its colour and marker throughout. Use within `chart_style`."""

    def __init__(self, policies: Sequence[str]) -> None:
        self._looks: dict[str, dict[str, Any]] = {
            name: {
                "color": _COLOURS[index % len(_COLOURS)],
                "marker": _MARKERS[index % len(_MARKERS)],
                "markerfacecolor": "none",  # so that one shows through another
            }
            for index, name in enumerate(policies)
        }

    def against_cpu(self, ranking: Ranking) -> Figure:
        axes = _axes(f"{ranking.case.name}: result against CPU")
        drawn: dict[str, Any] = {}
        for each in ranking.standings:
            if each.score and not each.objection:
                cpu = max(each.mean("cpu_ms_per_step") or 0, 1e-4)
                drawn[each.policy] = axes.errorbar(
                    cpu,
                    each.score.mean,
                    each.score.margin,
                    linestyle="",
                    capsize=3,
                    **self._looks[each.policy],
                )
        limit = ranking.standings[0].mean("free_flow")
        if limit is not None and ranking.metric == ranking.columns[0]:
            drawn["free flow "] = axes.axhline(limit, color="#6b7280", linestyle="--", linewidth=1)
        axes.set(xscale="log", xlabel=heading("cpu_ms_per_step"), ylabel=heading(ranking.metric))
        low, high = axes.get_xlim()
        # A decade at least: small gaps in CPU are noise.
        room = max(1.3, math.sqrt(10 * low / high))
        axes.set(xlim=(low / room, high * room), ylim=_from_zero(axes))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 50 else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid()
        return _finished(axes, drawn, _BARS)

    def curve(
        self,
        title: str,
        labels: tuple[str, str],
        values: Sequence[Any],
        scores: Mapping[str, Sequence[Estimate | None]],
        limits: Sequence[float] = (),
    ) -> Figure:
        """Each policy's scores at the values of a setting. `labels` are those of the two axes."""
        numeric = all(type(value) in (int, float) for value in values)
        places = np.array(values if numeric else range(len(values)), float)
        order, axes = places.argsort(), _axes(title)
        # Policies stand a little apart, so that equal results do not hide one another.
        spread = min(0.05 * np.ptp(places), 0.4 * np.diff(places[order]).min()) if numeric else 0.5
        drawn: dict[str, Any] = {}
        for index, name in enumerate(names := [name for name in self._looks if name in scores]):
            points = [scores[name][place] for place in order]
            drawn[name] = axes.errorbar(
                places[order] + spread * ((index + 0.5) / len(names) - 0.5),
                [point.mean if point else math.nan for point in points],
                [(point and point.margin) or 0 for point in points],
                linestyle=_DASHES[index % len(_DASHES)] if numeric else "",
                linewidth=1.4,
                elinewidth=0.9,
                markersize=5,
                capsize=2,
                **self._looks[name],
            )
        if limits:
            (drawn["free flow "],) = axes.plot(
                places[order], np.array(limits)[order], "--", color="#6b7280", linewidth=1
            )
        if not numeric:
            axes.set_xticks(
                places, _labels([as_text(value) for value in values], 48 // len(values))
            )
            axes.set_xlim(-0.5, len(values) - 0.5)
        else:
            axes.xaxis.set_major_locator(
                MaxNLocator(7, steps=(1, 2, 5, 10), integer=not (places % 1).any())
            )
        axes.set(xlabel=labels[0], ylabel=labels[1], ylim=_from_zero(axes))
        axes.grid()
        return _finished(axes, drawn, _BARS)


def robot_time(ranking: Ranking) -> Figure | None:
    shares = {}
    for each in ranking.standings:
        if each.mean("robot_steps_moving") is not None:
            steps = {part: each.mean(f"robot_steps_{part}") or 0 for part in _ROBOT_TIME}
            steps["blocked"] = (each.mean("safety_stops") or 0) + (each.mean("yields") or 0)
            total = sum(steps.values()) or 1
            shares[each.policy] = [100 * part / total for part in steps.values()]
    rest = "done" if ranking.case.settings.get("task") == "one_shot" else "idle"
    colours = {rest if part == "idle" else part: colour for part, colour in _ROBOT_TIME.items()}
    title = f"{ranking.case.name}: where robot time goes"
    return _stacked(title, "% of robot-steps", shares, colours) if shares else None


def penalties(ranking: Ranking) -> Figure | None:
    kinds = [name for name in ranking.columns if name.startswith(PENALTY)]
    finished = [each for each in ranking.standings if each.finished]
    points = {each.policy: [each.mean(kind) or 0 for kind in kinds] for each in finished}
    colours = {heading(kind): _COLOURS[index % len(_COLOURS)] for index, kind in enumerate(kinds)}
    return (
        _stacked(f"{ranking.case.name}: penalties", "points lost a run", points, colours)
        if kinds
        else None
    )


def congestion(maps: Mapping[str, Array]) -> Figure:
    """Steps lost on each cell in a run, on one scale. Walls are negative."""
    height, width = next(iter(maps.values())).shape
    down = math.ceil(len(maps) / (3 if width > 1.5 * height else 4))
    across = math.ceil(len(maps) / down)
    side = min(9.4 / across, 4.4 if width > 1.5 * height else 3)
    size = (side * across + 1, down * (side * min(height / width, 1.5) + 0.35) + 0.1)
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(down, across, squeeze=False).ravel()
    shades = LinearSegmentedColormap.from_list("jams", ["#fbfbf8", "#fdd58a", "#f07d2e", "#8f0d22"])
    # One gridlocked cell would otherwise wash out every other map.
    top = max(float(np.median([steps.max() for steps in maps.values()])), 1)
    for axes in grid:
        axes.set_axis_off()
    for axes, name, steps in zip(grid, _labels(list(maps), 30), maps.values(), strict=False):
        picture = axes.imshow(
            np.ma.masked_less(steps, 0),
            shades.with_extremes(bad="#c3c9d2"),
            PowerNorm(0.5, 0, top),
            interpolation="none",
        )
        axes.set_title(name)
    figure.colorbar(picture, ax=grid, label="steps lost a run", extend="max", shrink=0.9, pad=0.02)
    return figure


def _stacked(
    title: str, unit: str, bars: Mapping[str, list[float]], colours: Mapping[str, str]
) -> Figure:
    axes = _axes(title, max(3.1, 0.8 + 0.25 * len(bars)))
    parts = np.array(list(bars.values()))
    starts = parts.cumsum(axis=1) - parts
    drawn = {
        name: axes.barh(range(len(bars)), parts[:, index], 0.66, starts[:, index], color=colour)
        for index, (name, colour) in enumerate(colours.items())
        if parts[:, index].any()
    }
    axes.set_yticks(range(len(bars)), _labels(list(bars)))
    axes.set(xlabel=unit, ylim=(len(bars) - 0.4, -0.6), xlim=(0, parts.sum(axis=1).max() or 1))
    return _finished(axes, drawn)


def _from_zero(axes: Axes) -> tuple[float, float]:
    """So that a small gap looks small. Nothing charted here is ever negative."""
    top = 1.06 * axes.dataLim.ymax if 0 < axes.dataLim.ymax < math.inf else 1
    return -0.02 * top, top


def _labels(names: Sequence[str], line: int = _LINE) -> list[str]:
    """Whole, over several lines. Only a very long name is cut, and it then gets its number."""
    labels = []
    for number, name in enumerate(names, 1):
        name = "".join(letter if letter.isprintable() else " " for letter in name)
        name = name if len(name) <= _LONGEST_LABEL else f"{name[:_LONGEST_LABEL]}… ({number})"
        labels.append(textwrap.fill(name, max(line, 6)))
    return labels


def _axes(title: str, height: float = 3.1) -> Axes:
    axes = Figure((5.4, height), layout="constrained").subplots()
    axes.set_title(_labels([title], 48)[0])
    return axes


def _finished(axes: Axes, drawn: Mapping[str, Any], note: str = "") -> Figure:
    figure: Any = axes.figure
    if drawn:
        # The space keeps a name that starts with an underscore in the legend.
        names = [f" {label}" for label in _labels(list(drawn))]
        axes.legend(
            drawn.values(), names, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.3
        )
        lines = sum(1.4 + name.count("\n") for name in names)
        figure.set_figheight(max(figure.get_figheight(), 0.8 + 0.16 * lines))
    if note:
        figure.supxlabel(note, x=0.01, ha="left", fontsize=7.5, color="#4b5563")
    return figure


def saved(figure: Figure) -> tuple[bytes, bytes]:
    """As SVG and as PDF, with no date: equal findings give equal files."""
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.set_layout_engine("none")  # it has been laid out, which is the slow part
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue().replace(b"'DejaVu Sans'", b"'DejaVu Sans', Verdana"), pdf.getvalue()
