"""CPU time of the classic planners, beside the programs of their authors.

python benchmarks/planners.py [--rhcr PROGRAM --rhcr-map KIVA_MAP] [--lacam0 PROGRAM]
"""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
import typer
from harness import data, mean, play, rival

from warehouse_env.simulation.coordinator.assignment import Market, match

PUBLISHED_MS = {"prioritized": 0.29, "whca": 0.22, "ecbs": 2.6, "pibt": 0.11}
BUSY = {"robots": 25, "order_rate": 0.2}


def calls() -> None:
    print("25 robots, ms a call at the 95th percentile (published, on another machine)")
    for name, published in PUBLISHED_MS.items():
        _, *runs = (play(name, seed, **BUSY) for seed in range(4))
        planner = np.percentile(np.concatenate([run["calls"] for run in runs]), 95)
        whole = np.percentile(np.concatenate([run["acts"][::5] for run in runs]), 95)
        print(f"  {name:<12}{1e3 * planner:.3f} ({published}); with execution {1e3 * whole:.3f}")
    print(f"  an hour under whca: {min(play('whca', **BUSY)['seconds'] for _ in range(3)):.2f} s")
    rng, times = np.random.default_rng(0), []
    for _ in range(200):
        market = Market(rng.integers(1, 100, (100, 100)) * 1.0, np.arange(100), np.empty(100, int))
        began = time.perf_counter()
        match(market, 0)
        times.append(time.perf_counter() - began)
    print(f"  100 x 100 assignment: {1e3 * np.percentile(times, 95):.3f} (1)")


def rolling(program: Path | None, kiva: Path | None, steps: int) -> None:
    print(f"kiva, window 20, replanning every 5, {steps} steps: goals a step, CPU ms a call")
    for name, solver in (
        ("pbs", ["PBS"]),
        ("ecbs(factor=1.5)", ["ECBS", "--suboptimal_bound", 1.5]),
    ):
        settings = {"map": "kiva", "task": "goals", "goals_revealed": 4, "max_cycles": steps}
        play(name, robots=5, **settings)
        for robots in (60, 100, 140):
            runs = [play(name, seed, robots=robots, **settings) for seed in range(3)]
            cpu = 5e3 * np.mean([run["acts"] for run in runs])
            line = f"  {name:<17}{robots:>4}: {mean(runs, 'throughput'):.2f}, {cpu:.1f}"
            line += f" ({mean(runs, 'fallbacks'):.0f} fallbacks)"
            if program:
                with tempfile.TemporaryDirectory() as folder:
                    output, _ = rival(
                        *(program, "-m", kiva, "-k", robots, "--scenario", "KIVA", "--seed", 0),
                        *("--simulation_window", 5, "--planning_window", 20, "-o", f"{folder}/run"),
                        *("--simulation_time", steps, "--solver", *solver),
                    )
                    rows = Path(folder, "run", "solver.csv").read_text().split()
                goals = list(map(int, re.findall(r"(\d+) tasks has been finished", output)))
                theirs = 1e3 * np.mean([float(row.split(",")[0]) for row in rows])
                line += f"; RHCR {np.mean(goals) / 5:.2f}, {theirs:.0f} over {5 * len(goals)} steps"
            print(line, flush=True)


ONE_SHOT = {
    "random-32-32-10": 400,
    "random-32-32-20": 400,
    "empty-32-32": 500,
    "den312d": 1000,
    "warehouse-10-20-10-2-1": 1000,
    "warehouse-20-40-10-2-2": 1000,
}


def one_shot(program: Path | None) -> None:
    print("CPU ms, distance tables included, and sum of costs: medians of 3 seeds")
    play("lacam", scenario="one_shot")
    for name, robots in ONE_SHOT.items():
        scenario, line = data(f"movingai/{name}-random-1.scen"), f"  {name}, {robots}:"
        for policy in ("lacam(improve=False)", "lacam(budget=2500000)"):
            runs = [play(policy, seed, instance=scenario, robots=robots) for seed in range(3)]
            assert all(run["solved"] for run in runs)
            found = [(1e3 * (run["set_up"] + run["acts"][0]), run["sum_of_costs"]) for run in runs]
            line += " {} {:.0f}, {:.0f};".format(policy, *np.median(found, axis=0))
        if program:
            command = program, "-m", data(f"movingai/{name}.map"), "-i", scenario, "-N", robots
            found = []
            with tempfile.TemporaryDirectory() as folder:
                for seed in range(3):
                    rival(*command, "-s", seed, "-t", 60, "-l", "-o", f"{folder}/log")
                    log = dict(re.findall(r"(\w+)=(.*)", Path(folder, "log").read_text()))
                    found.append((float(log["comp_time"]), float(log["soc"])))
            line += " lacam0 {:.0f} elapsed, {:.0f}".format(*np.median(found, axis=0))
        print(line, flush=True)


def main(
    rhcr: Path | None = None,
    rhcr_map: Path | None = None,
    lacam0: Path | None = None,
    steps: int = 500,
) -> None:
    calls()
    one_shot(lacam0)
    rolling(rhcr, rhcr_map, steps)


if __name__ == "__main__":
    typer.run(main)
