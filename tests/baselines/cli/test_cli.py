import csv
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import baselines
import warehouse_env
from baselines.cli import main


@pytest.fixture
def fleetgym(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def call(words):
        with pytest.raises(SystemExit) as ended:
            main(words.split())
        return ended.value.code, *capsys.readouterr()

    return call


@pytest.mark.parametrize("flag", ["--message-loss", "--message_loss"])
def test_run_matches_the_public_loop(fleetgym, flag):
    env = warehouse_env.parallel_env("busy", message_loss=0.2, max_cycles=50)
    policy = baselines.make("random")
    observations, _ = env.reset(seed=3)
    policy.reset(env.view(), seed=3)
    while env.agents:
        observations, *_ = env.step(policy.act(observations, env.view()))
    status, out, _ = fleetgym(f"run busy -p random --seed 3 {flag} 0.2 --max-cycles 50 --json")
    assert status == 0
    assert json.loads(out).items() >= env.metrics().items()


@pytest.mark.parametrize("command", ["run", "compare"])
def test_every_setting_is_a_flag(fleetgym, command):
    _, out, _ = fleetgym(f"{command} --help")
    for name in warehouse_env.Settings.model_fields:
        assert f"--{name}" in out
        assert f"--{name.replace('_', '-')}" in out


def test_list_names_everything(fleetgym):
    first_words = {line.split()[0] for line in fleetgym("list")[1].splitlines() if line.strip()}
    assert first_words >= {*baselines.policy_names(), *warehouse_env.SCENARIOS, "atlas-v1"}
    assert "heartbeat_timeout_steps" in fleetgym("list settings")[1]


def test_compare_shows_failed_runs_and_exits_non_zero(fleetgym):
    Path("broken_agent.py").write_text("def act(observations):\n    raise KeyError('[red]x')\n")
    Path("study.yaml").write_text("seeds: 9\nsettings: {max_cycles: 20}\n")
    words = "compare study.yaml -p random -p mine=broken_agent:act --seeds 2 --workers 1"
    status, out, errors = fleetgym(words)
    assert status == 1
    assert "2 of 2 runs failed" in out
    assert "KeyError: '[red]x' (broken_agent.py, line 2)" in out
    assert "2 of 4 runs failed" in errors
    with Path("results/results.csv").open(newline="") as file:
        rows = [(row["policy"], row["status"]) for row in csv.DictReader(file)]
    assert rows == [("random", "ok")] * 2 + [("mine", "failed")] * 2
    assert Path("results/report.html").is_file()

    status, _, errors = fleetgym("run -p broken_agent:act")
    assert (status, errors.count("\n")) == (1, 1)
    assert "broken_agent:act failed at step 0" in errors


def test_record_then_replay(fleetgym):
    for name, seed in (("a", 0), ("b", 1)):
        fleetgym(f"run -p random --seed {seed} --max-cycles 9 --record {name}.replay")
    assert fleetgym("replay a.replay b.replay")[:2] == (0, "Wrote a.html\n")
    assert "steps 2 to 5 of 9" in fleetgym("replay a.replay --out a.gif --start 2 --steps 3")[1]
    fleetgym("run kiva -p random --max-cycles 2 --record c.replay")
    assert "one map" in fleetgym("replay a.replay c.replay")[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run --message-loss 2", "message_loss"),
        ("run --robots many", "valid integer"),
        ("run --events [{step:", "cannot read"),
        ("run --map nowhere.txt", "no such file"),
        ("run --record film.mp4", ".html, .gif or .replay"),
        ("run --start 5", "add --record"),
        ("run -p agent.py", "file.py:name"),
        ("run notes.docx", "ends in one of"),
        ("compare --sweep robots", "robots=10,20,40"),
        ("compare --sweep robts=1,2", "Did you mean 'robots'"),
        ("compare --experiment none.yaml", "no such file"),
        ("compare --suite atlas --experiment x.yaml", "not both"),
        ("compare --time-limit 0", "time_limit"),
        ("replay none.replay", "no such file"),
    ],
)
def test_bad_input_gets_one_line(fleetgym, words, cause):
    status, out, errors = fleetgym(words)
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_a_dead_ray_address_is_refused_at_once(fleetgym, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray reads it once, on import
    pytest.importorskip("ray", reason="needs the cluster extra")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        status, _, errors = fleetgym(f"compare -p random --ray 127.0.0.1:{ours.getsockname()[1]}")
    assert status == 2
    assert "No Ray cluster answers" in errors


def test_starting_loads_no_slow_library():
    code = "import sys, baselines.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.stats", "matplotlib", "torch", "ray", "pygame", "flatland"} & set(loaded)


def test_a_scenario_takes_any_letter_case_with_the_default_policy(fleetgym):
    status, out, _ = fleetgym("run BUSY --max-cycles 2 --json")
    assert (status, json.loads(out)["steps"]) == (0, 2)


def test_a_file_of_the_other_kind_is_told_apart(fleetgym):
    Path("study.yaml").write_text("name: a study\npolicies: [pibt]\n")
    Path("day.yaml").write_text("name: my day\nrobots: 5\n")
    assert "use `fleetgym compare`" in " ".join(fleetgym("run study.yaml")[2].split())
    assert "Unknown setting 'name'" in " ".join(fleetgym("compare day.yaml")[2].split())


def test_a_label_may_hold_a_slash_and_a_folder_an_equals_sign(fleetgym):
    Path("lr=0.1").mkdir()
    Path("lr=0.1/agent.py").write_text("def act(observations):\n    return {}\n")
    out = fleetgym("run -p PPO/v2=random -p lr=0.1/agent.py:act --max-cycles 2 --json")[1]
    labels = [json.loads(line)["policy"] for line in out.splitlines()]
    assert labels == ["PPO/v2", "lr=0.1/agent.py:act"]
