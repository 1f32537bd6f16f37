"""What each feature costs, on a small and a large floor that nothing was tuned on.

python benchmarks/interfaces.py calls | threads | commands
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import typer

import baselines
import warehouse_env
from baselines.replay import Recorder
from baselines.replay.warehouse import WarehouseCamera

app = typer.Typer()
FLOORS = {
    "12 robots": {"map": "warehouse(block_rows=3, block_columns=6, block_width=5)", "robots": 12},
    "2,000 robots": {
        "map": "blocks(block_rows=36, block_columns=40)",
        "task": "goals",
        "robots": 2000,
    },
}


def microseconds(call: Callable[[], Any]) -> float:
    call()
    timer = timeit.Timer(call, timer=time.process_time)
    number, _ = timer.autorange()
    return 1e6 * min(timer.repeat(2, number)) / number


def calls_on(settings: dict[str, Any]) -> Iterator[tuple[str, Callable[[], Any]]]:
    settings = settings | {"max_cycles": 10**6}
    env, envs = warehouse_env.parallel_env(**settings), warehouse_env.vector_env(1, **settings)
    env.reset(seed=0), envs.reset(seed=0)
    moves = np.random.default_rng(0).integers(5, size=envs.num_envs)
    actions, snapshot = dict(zip(env.agents, moves.tolist(), strict=True)), env.snapshot()
    yield "Making an environment", lambda: warehouse_env.parallel_env(**settings)
    yield "`reset`", lambda: env.reset(seed=0)
    yield "`step`", lambda: env.step(actions)
    yield "`step`, then `view`", lambda: (env.step(actions), env.view())
    yield "`step` of `vector_env`", lambda: envs.step(moves)
    shield = baselines.VectorShield(envs)
    shield.reset(seed=0)
    yield "The same, through the shield", lambda: shield.step(moves)
    yield "`state`", env.state
    yield "`metrics`", env.metrics
    yield "`snapshot`", env.snapshot
    yield "`restore`", lambda: env.restore(snapshot)
    yield "Pickling, there and back", lambda: pickle.loads(pickle.dumps(env))
    yield "`render`, `ansi`", lambda: env.render("ansi")
    yield "`render`, `rgb_array`", lambda: env.render("rgb_array")
    recorder = Recorder(WarehouseCamera(env))
    yield "`step`, recorded", lambda: (env.step(actions), recorder.capture())
    for name in ("pibt", "flow", "learned", "learned_local"):
        policy, _ = baselines.make(name), env.reset(seed=0)
        yield f"`reset` of `{name}`", lambda policy=policy: policy.reset(env.view(), seed=0)
        for _ in range(300):  # most tables get built
            env.step(policy.act({}, env.view()))
        yield (
            f"`step`, `{name}` driving",
            lambda policy=policy: env.step(policy.act({}, env.view())),
        )


@app.command()
def calls() -> None:
    """Microseconds of CPU a call."""
    columns = [
        {name: microseconds(call) for name, call in calls_on(each)} for each in FLOORS.values()
    ]
    print(f"| Call | {' | '.join(FLOORS)} |\n|---|--:|--:|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{float(f'{each[name]:.2g}'):,.0f} |" for each in columns))


@app.command()
def threads() -> None:
    """Robot-steps a second of wall time, resets included."""
    for warehouses in (8, 16, 32, 64, 128):
        rates = [0.0, 0.0]
        settings = {"map": "blocks", "task": "goals", "robots": 256, "max_cycles": 256}
        both = [warehouse_env.vector_env(warehouses, threads=n, **settings) for n in (1, 2)]
        moves = np.random.default_rng(0).integers(5, size=(256, both[0].num_envs))
        for seed in range(5):
            for place, envs in enumerate(both):
                began = time.perf_counter()
                envs.reset(seed=1000 * seed)
                for actions in moves:
                    envs.step(actions)
                rates[place] = max(rates[place], moves.size / (time.perf_counter() - began))
        one, two = rates
        print(f"{warehouses} warehouses: {one / 1e6:.1f}M, {two / 1e6:.1f}M; {two / one:.2f}x")


@app.command()
def commands() -> None:
    """Seconds of wall time, starting with nothing compiled."""
    lines = (
        "compare --out first",
        "compare --out second",
        "compare --out second",
        "list",
        "run",
        "run --record run.replay",
        "replay run.replay",
        "replay run.replay --out run.gif",
    )
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"FLEETGYM_CACHE": folder}
        for line in lines:
            began, command = (
                time.perf_counter(),
                [sys.executable, "-m", "baselines.cli", *line.split()],
            )
            subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
            print(f"fleetgym {line}: {time.perf_counter() - began:.1f} s", flush=True)


if __name__ == "__main__":
    app()
