"""`flow` with its one default configuration, through `env.step`.

python benchmarks/flow.py throughput | routes | large [--name sortation]
python benchmarks/flow.py effort [--guided-pibt PROGRAM] [--plot FILE]
"""

import json
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import typer
from harness import data, mean, play, rival

from warehouse_env.layout.distances import look_up

app = typer.Typer()
HOUR = {"warmup_steps": 600}
LEAGUE = {
    "kiva, 140": "lifelong/kiva/kiva_140.json",
    "League warehouse, 400": "league/2023/warehouse/EI23-warehouse_small_400.json",
    "sortation, 600": "lifelong/sortation_small/sortation_small_0_600.json",
}


def goals_on(floor: Any, robots: int, steps: int = 1000) -> dict[str, Any]:
    return {"map": floor, "task": "goals", "robots": robots, "max_cycles": steps}


@app.command()
def throughput(seeds: int = 5) -> None:
    large = HOUR | {"map": "warehouse_large", "robots": 100}
    rows = {
        "large, 100 robots, 1,800 offered": large | {"order_rate": 0.5},
        "large, 100 robots, 3,600 offered": large | {"order_rate": 1},
        "small, 25 robots, 1,440 offered": HOUR | {"robots": 25, "order_rate": 0.4},
        **{name: {"instance": data(path), "max_cycles": 500} for name, path in LEAGUE.items()},
        "POGEMA warehouse, 192": goals_on(data("pogema/warehouse-maps.yaml"), 192, 256),
        "random-32-32-20, 400": goals_on(data("movingai/random-32-32-20.map"), 400),
        # Never used to choose a constant.
        "den312d, 500": goals_on(data("movingai/den312d.map"), 500),
        "empty-32-32, 500": goals_on(data("movingai/empty-32-32.map"), 500),
        "warehouse-10-20-10-2-1, 1,000": goals_on(
            data("movingai/warehouse-10-20-10-2-1.map"), 1000
        ),
        "League 2026 random, 400": {
            "instance": data("league/2026/random/random-example_400.json"),
            "max_cycles": 500,
        },
        "generated warehouse, 60 robots": HOUR
        | {
            "map": "warehouse(block_rows=6, block_columns=7, block_width=4)",
            "robots": 60,
            "order_rate": 1,
        },
    }
    print("| Work | flow | pibt | Longest trip / mean |")
    for name, settings in rows.items():
        runs, plain = (
            [play(p, s, **settings) for s in range(n)] for p, n in (("flow", seeds), ("pibt", 2))
        )
        key, digits = ("orders_per_hour", 0) if runs[0]["orders"] else ("throughput", 2)
        unfair = max(run["trip_max"] / run["trip_mean"] for run in runs)
        assert not any(run["safety_stops"] or run["violations"] for run in runs)
        ours, theirs = (f"{mean(of_policy, key):.{digits}f}" for of_policy in (runs, plain))
        print(f"| {name} | {ours} | {theirs} | {unfair:.1f} |", flush=True)


@app.command()
def routes(seeds: int = 10) -> None:
    print("| Robots | route_length | orders an hour at 0 / 10% / 30% loss |")
    for robots in (10, 25):
        for length in (1, 4, 8):
            settings = HOUR | {"robots": robots, "route_length": length, "order_rate": 0.5}
            runs = [
                [play("flow", s, message_loss=loss, **settings) for s in range(seeds)]
                for loss in (0, 0.1, 0.3)
            ]
            assert not any(run["safety_stops"] for at_loss in runs for run in at_loss)
            print(
                f"| {robots} | {length} |",
                " | ".join(f"{mean(r, 'orders_per_hour'):.0f}" for r in runs),
                "|",
                flush=True,
            )


@app.command()
def large(name: str = "warehouse", steps: int = 3200, policy: str = "flow") -> None:
    play(policy, scenario="kiva", max_cycles=5)
    run = play(policy, instance=data(f"lifelong/large/{name}_large_0_10000.json"), max_cycles=steps)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    unfair = run["trip_max"] / run["trip_mean"]
    print(f"{run['throughput']:.2f} goals a step; longest trip {unfair:.1f} x the mean")
    print(f"policy: {1e3 * run['acts'].mean():.0f} ms a step, tables included")
    print(f"with the environment: {1e3 * run['seconds'] / steps:.0f} ms a step; {peak:.2f} GB")
    lanes = run["policy"].planner.tables.distances
    goals = np.flatnonzero((lanes.row_of < 0) & (lanes.graph.moves[:, 0] >= 0))[:300].astype(
        np.int32
    )
    began = time.thread_time()
    look_up(lanes, goals, goals, np.empty(len(goals), np.int64))
    each = (time.thread_time() - began) / len(goals)
    print(f"lanes: {run['set_up']:.0f} s; {run['tables']:,} tables: {each * run['tables']:.0f} s")


@app.command()
def effort(guided_pibt: Path | None = None, plot: Path | None = None) -> None:
    """CPU is the policy's, set-up included; for the rival, the planning times that it reports."""
    points: dict[str, dict[str, tuple[float, float]]] = {}
    for name, path in LEAGUE.items():
        points[name] = {}
        for policy in ("pibt", *(f"flow(effort={level})" for level in range(4))):
            _, *runs = (play(policy, s, instance=data(path), max_cycles=500) for s in range(4))
            cpu = np.mean([run["set_up"] + run["acts"].sum() for run in runs])
            points[name][policy] = 1e6 * cpu / 500 / runs[0]["robots"], mean(runs, "throughput")
        if guided_pibt:
            with tempfile.TemporaryDirectory() as folder:
                rival(
                    guided_pibt,
                    "-i",
                    data(path),
                    "-o",
                    "out.json",
                    "--simulationTime",
                    500,
                    folder=folder,
                )
                out = json.loads(Path(folder, "out.json").read_text())
            cpu = 1e6 * sum(out["plannerTimes"]) / 500 / out["teamSize"]
            points[name]["Guided-PIBT"] = cpu, out["numTaskFinished"] / 500
        for policy, (cpu, goals) in points[name].items():
            print(
                f"{name:<24}{policy:<16}{goals:6.2f} goals a step{cpu:7.2f} us a robot-step",
                flush=True,
            )
    if plot:
        draw(points, plot)


def draw(points: dict[str, dict[str, tuple[float, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9.5, 3), layout="constrained")
    for axes, (name, of_policy) in zip(
        figure.subplots(1, len(points)), points.items(), strict=True
    ):
        curve = [point for policy, point in of_policy.items() if policy.startswith("flow")]
        axes.plot(*np.transpose(curve), "o-", label="flow, effort 0 to 3")
        for policy, marker in (("pibt", "s"), ("Guided-PIBT", "^")):
            if policy in of_policy:
                axes.plot(*of_policy[policy], marker, label=policy)
        axes.set(title=name, xscale="log", xlabel="CPU µs a robot-step", ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("goals a step")
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    app()
