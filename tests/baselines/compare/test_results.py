import csv
import io

from rich.console import Console

from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.report import formats, tables
from baselines.compare.results import Results
from baselines.compare.running.episode import play
from baselines.compare.running.stopwatch import Stopwatch
from baselines.compare.running.workers import RunResult

NAME = "=[bold]a_b|<i>&50%\\x\x1b[2J"


def results_of(**arguments):
    experiment = Experiment(seeds=2, settings={"max_cycles": 200}, **arguments)
    results = Results(experiment, plan_runs(experiment))
    for index, run in enumerate(results.runs):
        results.add(index, "key", RunResult(play(run, run.case.make(), Stopwatch())))
    return results


def test_a_name_stays_text_in_every_format(tmp_path):
    results = results_of(policies={NAME: "random"})
    results.save(tmp_path)
    saved = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    row = next(csv.DictReader(io.StringIO(saved["results.csv"])))
    assert (row["policy"], row["format"]) == (f"'{NAME}", "1")
    assert r"| =\[bold\]a_b\|\<i\>\&50%\\x \[2J |" in saved["tables.md"]
    latex = r"={[}bold]a\_b\textbar{}\textless{}i\textgreater{}\&50\%\textbackslash{}x {[}2J &"
    assert latex in saved["tables.tex"]
    assert "<i>" not in saved["report.html"]
    assert "a_b|&lt;i&gt;&amp;50%" in saved["report.html"]
    screen = io.StringIO()
    formats.show(tables.all_tables(results), Console(file=screen, width=200))
    assert NAME.replace("\x1b", " ") in screen.getvalue()


def test_a_narrow_terminal_cuts_no_figure():
    (table,) = tables.all_tables(results_of(policies="random"))
    screen = io.StringIO()
    formats.show([table], Console(file=screen, width=50))
    assert all(cell in screen.getvalue() for cell in table.rows[0])
    assert max(map(len, screen.getvalue().splitlines())) <= 50


def test_a_planner_that_lives_on_its_fallback_is_named():
    results = results_of(policies={"starved": "whca(budget=1)", "fed": "whca"}, scenarios="kiva")
    note = tables.all_tables(results)[0].note
    assert "PIBT made 100% of the plans of starved" in note
    assert "plans of fed" not in note


def test_published_figures_stand_beside_ours_with_the_ratio():
    scenario = {"task": "goals", "map": "...\n", "robots": 1, "published": {"random": 0.05}}
    results = results_of(policies="random", scenarios=scenario)
    ours = sum(row["throughput"] for row in results.rows) / 2
    ((_, policy, published, mean, ratio),) = tables.summary_tables(results)[0].rows
    assert ours > 0
    assert (policy, published, ratio) == ("random", "0.05", f"{ours / 0.05:.2f}")
    assert mean.startswith(f"{ours:.4f} ± ")
