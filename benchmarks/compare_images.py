"""Redraws the replay and the chart under docs/images from fresh runs.

python benchmarks/compare_images.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import baselines
from baselines.compare.report.charts import Charts, chart_style

IMAGES = Path(__file__).parents[1] / "docs" / "images"
POLICIES = ["ecbs", "whca", "pibt", "astar"]
REPLAY = "run busy -p astar -p ecbs --max-cycles 200 --record replay.gif"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "baselines.cli", *REPLAY.split()]
        subprocess.check_output(command, cwd=folder)
        shutil.copyfile(Path(folder, "replay.gif"), IMAGES / "replay.gif")

    results = baselines.evaluate(POLICIES, "busy", 10, sweep={"message_loss": "0:0.3:0.1"})
    title = "25 robots as messages are lost (10 seeds, 95% intervals)"
    with chart_style():
        chart = Charts(POLICIES).curve(title, "message_loss", "orders_per_hour", results.rankings)
    (IMAGES / "message_loss.svg").write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    main()
