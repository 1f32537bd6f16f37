import csv
import errno
import os
import runpy
import shlex
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from baselines import evaluate
from baselines.cli import main
from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.plan import plan_runs

QUICK = {"scenarios": "small", "max_cycles": 40, "workers": 1, "out": "out"}
TROUBLE = """
    import ctypes, itertools

    class Calm:
        def reset(self, view, seed=None):
            self.doomed = seed == 1
        def act(self, observations, view):
            return self.fail() if self.doomed and view.step == 35 else {}
        def fail(self):
            return {}
        def counters(self):
            return {"calm": 7}

    class Raises(Calm):
        def fail(self):
            return 1 / 0

    class Exits(Calm):
        def fail(self):
            raise SystemExit(0)

    class Cheats(Calm):
        def fail(self):
            return {"robot_0": 9}

    class Crashes(Calm):
        def fail(self):
            ctypes.string_at(0)

    class Hangs(Calm):
        def fail(self):
            return any(itertools.repeat(False))  # never lets go of the GIL
"""


def saved_rows(path="out/results.csv"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def hashes(results):
    return [row["trajectory_hash"] for row in results.rows]


def test_each_kind_of_failure_costs_only_its_own_run(here):
    here("trouble.py", TROUBLE)
    kinds = ("Raises", "Exits", "Cheats", "Crashes", "Hangs", "Calm")
    results = evaluate(
        {kind: f"trouble.py:{kind}" for kind in kinds}, seeds=2, time_limit=2, **QUICK
    )

    errors = {(row["policy"], row["seed"]): row["error"] for row in results.failures}
    assert list(errors) == [(kind, 1) for kind in kinds[:-1]]
    assert (
        errors["Raises", 1]
        == "at step 35: ZeroDivisionError: division by zero (trouble.py, line 16)"
    )
    assert "outside the action space" in errors["Cheats", 1]
    assert "process died" in errors["Crashes", 1]
    assert "time limit of 2 s" in errors["Hangs", 1]
    assert [row["policy_calm"] for row in saved_rows()] == ["7", ""] * 5 + ["7", "7"]
    assert str(results).count("| 1 of 2 runs failed |") == 5
    assert all(
        "in fail" in path.read_text() or "action space" in path.read_text()
        for path in Path("out/failures").iterdir()
    )


def test_the_users_runs_are_reused_only_on_request_and_never_mixed_with_older_ones(here):
    here(
        "agent.py",
        """
        import os

        def act(observations):
            return dict.fromkeys(observations, 2 * os.path.exists("best.txt"))
        """,
    )

    def compare(**more):
        return evaluate(["agent.py:act", "random"], **{"seeds": 2} | QUICK | more)

    first, before = compare(), saved_rows()
    here("best.txt", "")
    fresh = compare(seeds=1)
    assert (first.reused, fresh.reused) == (0, 1)
    assert hashes(fresh)[0] != hashes(first)[0]
    assert saved_rows(fresh.earlier / "results.csv") == before
    assert len(list(Path("out/earlier").glob("*/runs/*.gz"))) == 1
    resumed = compare(seeds=1, resume=True)
    assert (resumed.reused, resumed.rows) == (2, fresh.rows)


def test_a_built_in_policy_is_run_afresh_beside_the_users_allocator(here):
    here("costs.py", "def flat(view, robots, orders):\n    return robots[:, None] + orders\n")
    worlds = ({"allocator": name} for name in ("costs.py:flat", "learned", None))
    runs = (plan_runs(Experiment(policies="pibt", seeds=1, settings=each)) for each in worlds)
    assert [run.shipped for (run,) in runs] == [False, True, True]


def test_a_folder_of_format_1_loses_nothing(here):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall("out")
    old = {path.read_bytes() for path in Path("out").rglob("*.*")}
    assert evaluate("random", seeds=2, **QUICK).reused == 0
    assert {row["format"] for row in saved_rows()} == {"2"}
    assert old < {path.read_bytes() for path in Path("out").rglob("*.*")}


def test_a_full_disk_or_a_torn_file_loses_no_other_run(here, monkeypatch):
    syncs = iter(range(2))

    def fsync(descriptor):
        if next(syncs, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space left"):
            evaluate("random", seeds=4, **QUICK)
    _, torn = Path("out/runs").iterdir()
    torn.write_bytes(torn.read_bytes()[:50])
    assert evaluate("random", seeds=4, **QUICK).reused == 1
    assert [row["seed"] for row in saved_rows()] == ["0", "1", "2", "3"]


def test_every_rows_command_repeats_its_trajectory(here, capsys):
    here(
        "costs.py",
        "import numpy\nflat = lambda view, robots, orders: numpy.ones((len(robots), len(orders)))",
    )
    sweep = {"message_loss": [0, 0.3], "allocator": [None, "costs.py:flat"]}
    settings = {"events": [{"step": 3, "kill_robot": 1}], "team_reward": True}
    results = evaluate("random", seeds=[4], sweep=sweep, **settings, **QUICK | {"workers": 2})
    assert len(set(hashes(results))) > 1
    for row in saved_rows():
        main_arguments = shlex.split(row["command"])[1:]
        with pytest.raises(SystemExit, match="0"):
            main(main_arguments)
        assert row["trajectory_hash"] in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_an_interrupted_command_resumes(here, sent):
    here(
        "gated.py",
        """
        import os, time

        class Gated:
            def reset(self, view, seed=None):
                while seed >= 3 and not os.path.exists("go"):
                    time.sleep(0.05)
            def act(self, observations, view):
                return {}
        """,
    )
    words = "compare small -p gated:Gated --seeds 6 --max-cycles 40 --workers 2 --out out"
    command = [sys.executable, "-m", "baselines.cli", *words.split()]
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    signal.signal(signal.SIGINT, usual)
    while len(list(Path("out/runs").glob("*.gz"))) < 3:
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, getattr(signal, sent))
    _, errors = process.communicate(timeout=60)  # returns once the workers too have gone
    if sent == "SIGINT":
        assert (process.returncode, "--resume" in errors, "Traceback" in errors) == (
            130,
            True,
            False,
        )

    here("go", "")
    assert "6 runs (3 reused)" in subprocess.check_output([*command, "--resume"], text=True)
    assert [row["seed"] for row in saved_rows()] == list("012345")


@pytest.mark.slow
def test_ray_gives_the_same_rows_and_failures(here, monkeypatch):
    pytest.importorskip("ray", reason="needs the cluster extra")
    from ray.cluster_utils import Cluster

    # Even with statistics off, that server asks cloud metadata services where it is running.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    here("trouble.py", TROUBLE)
    policies = ["random", "trouble.py:Crashes", "trouble.py:Hangs"]
    arguments = {"seeds": 3, "time_limit": 2, "scenarios": "small", "max_cycles": 40}
    head = {"num_cpus": 2, "node_ip_address": "127.0.0.1", "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        assert cluster.address.startswith("127.0.0.1:")
        remote = evaluate(policies, ray=cluster.address, **arguments)
    finally:
        cluster.shutdown()

    def untimed(results):
        timed = ("decision_ms", "setup_seconds", "cpu_")
        return [{k: v for k, v in row.items() if not k.startswith(timed)} for row in results.rows]

    assert len(remote.failures) == 2
    assert untimed(remote) == untimed(evaluate(policies, **arguments))


@pytest.mark.slow
def test_trains_go_through_the_same_runner(here):
    results = evaluate({"sipp": "sipp", "still": lambda seen: {}}, seeds=2, workers=1, out="out")
    ((case, columns, standings, *_),) = results.rankings
    assert (case.name, columns[0]) == ("rail_small", "score")
    assert [each.policy for each in standings] == ["sipp", "still"]
    assert standings[1].mean("penalty_cancelled") > 0
    assert len({row["penalty_cancelled"] for row in standings[1].finished}) == 2  # two timetables
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert "penalties by kind" in report
    assert "rail_small: congestion" in report


def test_the_example_takes_its_place_in_the_report(here, capsys):
    example = Path(__file__).parents[3] / "examples" / "own_policy.py"
    names = runpy.run_path(str(example))
    names["main"](names["Arguments"](seeds=1, max_cycles=300, rivals=("random",), out="out"))
    greedy, chance = saved_rows()
    assert int(greedy["goals"]) > int(chance["goals"])
    assert greedy["safety_stops"] == "0"
    assert "greedy" in Path("out/report.html").read_text(encoding="utf-8")
