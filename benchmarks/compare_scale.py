"""How `fleetgym compare` scales: start-up, two workers against one, and memory as runs grow.

    python benchmarks/compare_scale.py [--seeds N]

Run it on an idle Linux machine with at least two cores. It needs psutil.
"""

import contextlib
import subprocess
import sys
import tempfile
import time

import psutil
import typer


def measure(words: str) -> tuple[float, float, float]:
    """Seconds, and the peak MB of the command and of its largest worker, in a fresh folder."""
    own = worker = 0
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        command = [sys.executable, "-m", "baselines.cli", *words.split()]
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                own = max(own, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.2)
        seconds = time.perf_counter() - began
    if process.returncode:
        sys.exit(f"fleetgym {words} failed")
    return seconds, own / 2**20, worker / 2**20


def main(seeds: int = 40) -> None:
    """`seeds` sets the length of the sweep."""
    measure("compare --seeds 1")  # compiles
    print(f"fleetgym run, one step: {measure('run --max-cycles 1')[0]:.1f} s")
    print(f"fleetgym compare: {measure('compare')[0]:.1f} s")

    sweep = f"compare busy -p pibt -p ecbs --sweep message_loss=0:0.3:0.1 --seeds {seeds}"
    one, two = (measure(f"{sweep} --workers {workers}")[0] for workers in (1, 2))
    print(f"{8 * seeds} runs: {one:.0f} s on one worker, {two:.0f} s on two: {one / two:.2f}x")

    for runs in (100, 1000):
        _, own, worker = measure(f"compare busy -p pibt --max-cycles 300 --seeds {runs}")
        print(f"{runs} runs: peak memory {own:.0f} MB, and {worker:.0f} MB in a worker")


if __name__ == "__main__":
    typer.run(main)
