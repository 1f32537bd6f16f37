"""How bad must the radio be before robots that decide on board beat a central planner?

python benchmarks/radio.py [--seeds 5] [--plot docs/images/crossover.svg]
"""

from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

import baselines
from baselines.compare.report.charts import chart_style
from baselines.compare.report.statistics import estimate

POLICIES = {
    "flow": "flow: central planner",
    "learned": "",
    "right_of_way": "right_of_way: onboard rules",
    "learned_local": "learned_local: onboard, learned",
}
PANELS = {
    "independent loss": "Independent loss",
    "bursts": "Outages of 10 steps",
    "dead zones": "Dead zones on a quarter of the floor",
}


def main(seeds: int = 5, plot: Path | None = None, out: Path | None = None) -> None:
    results = baselines.evaluate(suite="radio-v1", seeds=seeds, out=out)
    assert not results.failures
    found: dict[tuple[str, float], dict[str, list[dict]]] = {}
    for row in results.rows:
        loss = max([row["message_loss"], *(zone["loss"] for zone in row["dead_zones"])])
        case = row["scenario"].partition(",")[0], loss
        found.setdefault(case, {}).setdefault(row["policy"], []).append(row)
    print("| Radio | Lost |", *(f"`{name}` |" for name in POLICIES), "Its stops |")
    curves: dict[tuple[str, str], list[tuple[float, float, float]]] = {}
    for (radio, loss), runs in found.items():
        cells = []
        for name in POLICIES:
            assert name == "learned_local" or not any(run["safety_stops"] for run in runs[name])
            score = estimate([run["throughput"] for run in runs[name]])
            cells.append(f"{score.mean:.2f} ± {score.margin:.2f} |")
            curves.setdefault((radio, name), []).append((100 * loss, score.mean, score.margin))
        stops = [
            run["safety_stops"] / run["steps"] / run["robots"] for run in runs["learned_local"]
        ]
        print(f"| {radio} | {loss:.0%} |", *cells, f"{np.mean(stops):.2%} |")
    if plot:
        with chart_style():
            draw(curves, seeds, plot)


def draw(curves: dict, seeds: int, path: Path) -> None:
    figure = Figure((9.5, 3.4), layout="constrained")
    for axes, (radio, title) in zip(
        figure.subplots(1, 3, sharey=True), PANELS.items(), strict=True
    ):
        for (name, label), marker in zip(POLICIES.items(), "o s^", strict=True):
            if label:
                clean = curves["independent loss", name][:1] if radio == "dead zones" else []
                loss, mean, margin = np.transpose(clean + curves[radio, name])
                axes.errorbar(loss, mean, margin, marker=marker, label=label)
        axes.set(title=title, xlabel="% lost in the zones" if "zones" in radio else "% lost")
    figure.axes[0].set(ylabel=f"goals a step\n({seeds} seeds, 95% intervals)", ylim=(0, None))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    typer.run(main)
