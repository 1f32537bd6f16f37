"""Each training example runs from its command line, on a tiny budget."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
# Once started, Ray asks cloud metadata services where it is running.
OFFLINE = """
import os, runpy, sys

def refuse(event, arguments):
    starts_ray = event == "subprocess.Popen" and "gcs_server" in str(arguments[1])
    if starts_ray or event in ("socket.connect", "socket.sendto"):
        print("The example must stay in its process:", event, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("libraries", "command"),
    [
        ("sb3_contrib", "train_sb3.py --steps 50000"),
        ("sb3_contrib", "train_sb3.py --steps 50000 --no-masks"),
        ("sb3_contrib", "train_messages.py --steps 80000"),
        ("torchrl", "train_torchrl.py --steps 50000"),
        ("ray tree torch", "train_rllib.py --steps 13000"),  # RLlib alone brings `tree`
    ],
    ids=["maskable_ppo", "ppo", "messages", "torchrl", "rllib"],
)
def test_it_learns_to_beat_random_moves(libraries, command, tmp_path):
    if not all(map(importlib.util.find_spec, libraries.split())):
        pytest.skip(f"needs {libraries}")
    script, *flags = command.split()
    done = subprocess.run(
        [sys.executable, "-c", OFFLINE, EXAMPLES / script, *flags, "--test-seeds", "2"],
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^\| (\w+) \| ([\d.]+) ±", done.stdout, re.MULTILINE)
    goals = {policy: float(figure) for policy, figure in rows}
    assert goals["trained"] > (3 if "messages" in script else 10) * goals["random"]
