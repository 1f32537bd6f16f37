"""Redraws the replay and the chart under docs/images from fresh runs.

python benchmarks/compare_images.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import baselines

IMAGES = Path(__file__).parents[1] / "docs" / "images"
POLICIES = ["flow", "right_of_way", "pibt"]
REPLAY = "run busy -p astar -p ecbs --max-cycles 200 --record replay.gif"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "baselines.cli", *REPLAY.split()]
        subprocess.check_output(command, cwd=folder)
        shutil.copyfile(Path(folder, "replay.gif"), IMAGES / "replay.gif")
        baselines.evaluate(POLICIES, "dense", sweep={"message_loss": "0:0.4:0.1"}, out=folder)
        (chart,) = Path(folder).glob("figures/01-*.svg")
        shutil.copyfile(chart, IMAGES / "message_loss.svg")


if __name__ == "__main__":
    main()
