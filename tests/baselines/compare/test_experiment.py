import pytest

from baselines import evaluate
from baselines.compare.experiment.definition import Experiment, read_experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.experiment.suites import SUITES, load_suite
from warehouse_env.config.values import read_sweep

STUDY = """\
    format: 1
    policies:
      - random
      - mine: agents:wait
    scenarios:
      - small
      - {name: tiny, map: floor.txt, task: goals, robots: 2}
    seeds: [3, 7]
    settings: {max_cycles: 50}
    sweep:
      message_loss: [0, 0.2]
"""


def keys(experiment):
    return [(r.case.name, r.policy.label, r.seed, r.case.digest) for r in plan_runs(experiment)]


@pytest.fixture
def study(here):
    here("my études/agents.py", "def wait(observations):\n    return {}\n")
    here("my études/floor.txt", "....\n.#..\n")
    return here("my études/study.yaml", STUDY)


def test_a_file_gives_the_whole_grid_with_paths_from_its_own_folder(study):
    runs = plan_runs(read_experiment(study))
    assert len(runs) == 2 * 2 * 2 * 2
    case, policy_spec, seed = runs[-1]
    assert (case.name, policy_spec.label, seed) == ("tiny, message_loss=0.2", "mine", 7)
    assert case.make({}).settings.max_cycles == 50


def test_a_file_as_windows_saves_it_means_the_same(study):
    clean = keys(read_experiment(study))
    text = study.read_text().replace("seeds", "Seeds").replace("max_cycles", "Max-Cycles")
    study.write_bytes(text.replace("\n", "  \r\n\r\n").encode("utf-8-sig"))
    assert keys(read_experiment(study)) == clean


def test_a_changed_map_file_is_another_case(study):
    before = keys(read_experiment(study))
    (study.parent / "floor.txt").write_text("....\n..#.\n")
    changed = {
        old[0] for old, new in zip(before, keys(read_experiment(study)), strict=True) if old != new
    }
    assert changed == {"tiny, message_loss=0", "tiny, message_loss=0.2"}


def test_a_flag_replaces_the_files_sweep(study):
    experiment = read_experiment(study).changed(settings={"message_loss": "0.5"}, seeds=1)
    assert {(run.case.settings["message_loss"], run.seed) for run in plan_runs(experiment)} == {
        (0.5, 0)
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 2", "format 2"),
        ("polices: [pibt]", "Did you mean 'policies'"),
        ("seeds: 2\nseeds: 3", "line 2"),
        ("seeds: [1, 1]", "only once"),
        ("seeds: true", "no truth value"),
        ("policies: [{ecbs: {window: 3}}]", "expected text"),
        ("scenarios: [[busy]]", "a name, a file or a mapping"),
        ("sweep: {robots: []}", "at least 1"),
        ("settings: [robots]", "dictionary"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(here, text, cause):
    with pytest.raises(ValueError, match=rf"bad\.yaml.*{cause}"):
        read_experiment(here("bad.yaml", text))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"policies": "pbit"}, "Did you mean 'pibt'"),
        ({"policies": "ecbs(windw=3)"}, "Did you mean 'window'"),
        ({"policies": "no_such_module:Policy"}, "No module named"),
        ({"policies": "math:pi"}, "is no policy"),
        ({"policies": "missing.zip"}, "no such file"),
        ({"policies": [lambda seen: {}, lambda seen: {"robot_0": 1}]}, "Two policies are called"),
        ({"policies": "sipp", "scenarios": "small"}, "needs a rail scenario"),
        ({"scenarios": "bussy"}, "Did you mean 'busy'"),
        ({"sweep": {"robots": [10, 500]}}, "Too many robots"),
        ({"sweep": {"robots": [5]}, "robots": 6}, "both set and swept"),
        ({"mesage_loss": 0.1}, "Did you mean 'message_loss'"),
        ({"baseline": "lacam"}, "Unknown baseline"),
        ({"metric": "order_wait_p59"}, "Did you mean 'order_wait_p95'"),
        ({"metric": "makespan", "scenarios": "small"}, "Unknown metric for these scenarios"),
        ({"seeds": 0}, "from 1"),
        ({"seeds": 10**6}, "the most is"),
        ({"workers": 0}, "at least 1"),
        ({"suite": "atlas-v9"}, "Unknown suite"),
    ],
)
def test_bad_input_stops_before_anything_is_written(tmp_path, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(**arguments, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_sweeps_from_text():
    assert read_sweep("x", "0:0.3:0.1") == ("0.0", "0.1", "0.2", "0.3")
    assert read_sweep("x", "kiva(a=1, b=2), none,[1, 2]") == ("kiva(a=1, b=2)", None, [1, 2])
    for text in ("1,,2", "3:1:1", "0:1:0", "0:1:0.000001"):
        with pytest.raises(ValueError, match="x="):
            read_sweep("x", text)


def test_settings_alone_do_not_inherit_the_faulty_floors_events():
    (run,) = plan_runs(Experiment(policies="random", seeds=1, settings={"robots": 2}))
    assert run.case.settings["events"] == []


@pytest.mark.parametrize(
    ("name", "runs"),
    [("atlas", 280), ("robustness", 910), ("density", 560), ("radio", 380), ("rail", 90)],
)
def test_suites_are_valid_and_keep_their_size(name, runs):
    suite = load_suite(name)
    assert suite.name in SUITES
    assert len(plan_runs(suite)) == runs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds: [0, 0.0]", "each only once"),
        ("policies: [ecbs(window=10, factor=1.5), pibt]", "put it in quotes"),
    ],
)
def test_what_yaml_would_let_slip_is_refused(here, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_experiment(here("study.yaml", text))
