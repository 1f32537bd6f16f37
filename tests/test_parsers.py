"""Any bytes give a result or a clear error, and files mean the same however they were saved."""

import gzip
import io
import zipfile

import numpy as np
import pytest

import baselines
import warehouse_env
from baselines.compare.experiment.definition import read_experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.running.store import Store
from baselines.compare.running.workers import RunResult
from baselines.replay.files import read_replay
from tests import fuzz_parsers
from warehouse_env.config.values import read_value
from warehouse_env.support.files.yaml_text import parse_yaml

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(12)
)
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "entrepôt (2) b").mkdir()
    fuzz_parsers.write_samples(folder)
    monkeypatch.chdir(tmp_path)
    return folder.relative_to(tmp_path)


@pytest.mark.parametrize("name", fuzz_parsers.READERS)
def test_damaged_files(folder, name):
    assert fuzz_parsers.problems(folder, name, range(150)) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "more than 2,000,000 values"),
        (MERGE_BOMB, "more than 2,000,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "more than 2,000,000 values"),
        (CHAIN, "line 32: nested too deeply"),
        ("[" * 100_000, "nested too deeply|nesting depth"),
        ("events: &e [*e]", "names no value that ends before it"),
        ("robots: !!bool x", "remove the tag"),
        ("[1]: 2", "a name cannot be a list"),
        ("robots: 2\nRobots: 3", "'robots' is given twice"),
        ("events:\n\t- {step: 1}", "line 2: .* indent with spaces"),
        ("map: ~nobody/floor.txt", "no such file"),
        (f"map: {'x' * 300}.txt", "too long"),
    ],
    ids=range(12),
)
def test_hostile_yaml_names_the_cause(tmp_path, text, message):
    (tmp_path / "day.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        warehouse_env.parallel_env(tmp_path / "day.yaml")


def test_flags_are_read_by_the_same_rules():
    with pytest.raises(ValueError, match=r"events: .* more than 2,000,000 values"):
        read_value("events", "{" + BOMB.replace("\n", ", ") + "}")


def test_yaml_keeps_what_only_looks_like_a_number_as_text():
    text = "001: [010, 10:50:10, 0:1:0.5, 2026-01-02, -3, 1_000, 0.5]\n"
    text += "no: &a {x: 1}\nb: {<<: *a, x: 2}"
    assert parse_yaml(text, "text") == {
        "001": ["010", "10:50:10", "0:1:0.5", "2026-01-02", -3, 1000, 0.5],
        "no": {"x": 1},
        "b": {"x": 2},
    }


def test_an_experiment_in_any_case_sweeps_whole_numbers(tmp_path):
    (path := tmp_path / "study.yaml").write_text(
        "Policies: [PIBT(traffic=Graph)]\nScenarios: Busy\nseeds: 1\nsweep: {robots: 10:30:10}\n"
        "settings: {Max-Cycles: 010, Task: Goals, map: Kiva, allocator: NEAREST}"
    )
    runs = plan_runs(read_experiment(path))
    assert [run.case.settings["robots"] for run in runs] == [10, 20, 30]
    chosen = [runs[0].case.settings[name] for name in ("max_cycles", "task", "allocator")]
    assert chosen == [10, "goals", "nearest"]
    assert runs[0].policy.build().options.traffic == "graph"


@pytest.mark.parametrize(
    "call",
    ["whca(window=5, window=6)", "whca(**{})", "whca(window={[]: 1})", f"whca(a={'-' * 1900}1)"],
    ids=range(4),
)
def test_unreadable_calls(call):
    with pytest.raises(ValueError, match="Cannot read"):
        baselines.make(call)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "  \n\n").replace("\t", "   "),
    ],
)
@pytest.mark.parametrize("name", ["day.yaml", "grid.scen", "league.json"])
def test_files_as_people_save_them(folder, name, save):
    def read():
        env = warehouse_env.parallel_env(folder / name)
        env.reset(seed=0)
        return env.view().layout.text(), env.view().robots.tolist(), env.settings

    clean = read()
    for each, text in fuzz_parsers.FILES.items():
        (folder / each).write_bytes(save(text).encode())
    assert read() == clean


def test_a_replay_that_declares_a_vast_array(folder):
    header = io.BytesIO()
    shape = {"descr": "<i4", "fortran_order": False, "shape": (10**7, 10, 10**7)}
    np.lib.format.write_array_header_1_0(header, shape)
    with (
        zipfile.ZipFile(folder / "run.replay") as sound,
        zipfile.ZipFile("vast.replay", "w") as vast,
    ):
        for name in sound.namelist():
            vast.writestr(name, header.getvalue() if name == "changes.npy" else sound.read(name))
    with pytest.raises(ValueError, match="damaged"):
        read_replay(folder.parent / "vast.replay")


def test_a_stored_run_that_was_changed_in_any_way_is_run_again(folder):
    run = plan_runs(read_experiment(folder / "study.yaml"))[0]
    Store(folder).save("key", run, RunResult({"delivered": 7}))
    assert Store(folder).load("key").measured == {"delivered": 7}
    (path,) = (folder / "runs").iterdir()
    saved = gzip.decompress(path.read_bytes())
    for content in (saved.replace(b": 7", b": 8"), b"[" * 10**5, b'{"format": 1, "inputs": 3}'):
        path.write_bytes(gzip.compress(content))
        assert Store(folder).load("key") is None
