import csv
import io

import pytest
from rich.console import Console

from baselines.compare.report import charts, formats, summaries, verdicts
from baselines.compare.report.statistics import Estimate
from tests.baselines.compare.support import results_of

NAME = "=[bold]a_b|<i>&50%\\x\x1b[2J"


def test_a_name_stays_text_in_every_format(tmp_path):
    results = results_of(policies={NAME: "random"})
    results.save(tmp_path)
    saved = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.glob("*.*")}
    row = next(csv.DictReader(io.StringIO(saved["results.csv"])))
    assert (row["policy"], row["format"]) == (f"'{NAME}", "2")
    assert r"| =\[bold\]a_b\|\<i\>\&50%\\x \[2J |" in saved["tables.md"]
    latex = r"={[}bold]a\_b\textbar{}\textless{}i\textgreater{}\&50\%\textbackslash{}x {[}2J &"
    assert latex in saved["tables.tex"]
    assert "<i>" not in saved["report.html"]
    assert "a_b|&lt;i&gt;&amp;50%" in saved["report.html"]
    screen = io.StringIO()
    formats.show(summaries.all_tables(results), Console(file=screen, width=200))
    assert NAME.replace("\x1b", " ") in screen.getvalue()


def test_a_narrow_terminal_cuts_no_figure():
    (table,) = summaries.all_tables(results_of(policies="random"))
    screen = io.StringIO()
    formats.show([table], Console(file=screen, width=50))
    assert all(word in screen.getvalue() for cell in table.rows[0] for word in cell.split())
    assert max(map(len, screen.getvalue().splitlines())) <= 50


def test_a_planner_that_lives_on_its_fallback_is_named():
    results = results_of(policies={"starved": "whca(budget=1)", "fed": "whca"}, scenarios="kiva")
    note = summaries.all_tables(results)[0].note
    assert "PIBT made 100% of the plans of starved" in note
    assert "plans of fed" not in note
    assert results.rankings[0].standings[1].verdict == "mostly planned by PIBT"


def test_published_figures_stand_beside_ours_with_the_ratio():
    scenario = {"task": "goals", "map": "...\n", "robots": 1, "published": {"random": 0.05}}
    results = results_of(policies="random", scenarios=scenario)
    ours = sum(row["throughput"] for row in results.rows) / 2
    ((_, policy, published, mean, ratio),) = summaries.summary_tables(results)[0].rows
    assert ours > 0
    assert (policy, published, ratio) == ("random", "0.05", f"{ours / 0.05:.2f}")
    assert mean.startswith(f"{ours:.4f} ± ")


@pytest.fixture(scope="module")
def easy_sweep():
    world = {"max_cycles": 900, "order_rate": 0.03}
    return results_of(3, world, policies=["flow", "pibt"], sweep={"robots": [6, 7, 9]})


def test_fleets_that_all_keep_up_are_ranked_by_waits_in_one_table(easy_sweep):
    assert {(each.saturated, each.metric) for each in easy_sweep.rankings} == {
        (True, "order_wait_mean")
    }
    rate, waits, _ = summaries.all_tables(easy_sweep)
    assert (rate.title, waits.title) == ("warehouse: orders an hour", "warehouse: mean wait, s")
    assert (waits.headings[0], set(waits.headings[1:])) == ("robots", {"flow", "pibt"})
    assert [row[0] for row in waits.rows] == ["6", "7", "9"]
    assert "At 9: saturated" in waits.note


def test_every_chart_is_a_pair_of_files_and_old_ones_are_shelved(easy_sweep, tmp_path):
    easy_sweep.save(tmp_path)
    names = sorted(path.name for path in (tmp_path / "figures").iterdir())
    assert [name.replace(".pdf", ".svg") for name in names[::2]] == names[1::2]
    assert (tmp_path / "figures" / names[0]).read_bytes().startswith(b"%PDF")
    svg = (tmp_path / "figures" / "02-warehouse-mean-wait-s-against-robots.svg").read_text()
    assert all(f">{words}<" in svg for words in ("7", "robots", "Bars: 95% intervals of the mean"))
    assert ">6.5<" not in svg

    (tmp_path / "figures" / "mine.svg").write_text("kept")
    (other := results_of(policies="random", scenarios="small")).save(tmp_path)
    assert sorted(path.name for path in (other.earlier / "figures").iterdir()) == names
    assert (tmp_path / "figures" / "mine.svg").exists()


def test_similar_names_and_equal_results_can_be_told_apart():
    names = [f"ecbs(window={window}, factor=1.5, replan_period=5)" for window in (10, 20)]
    scores = dict.fromkeys(names, (Estimate(1, 0.1), Estimate(2, 0.1)))
    (axes,) = charts.Charts(names).curve("", ("x", "y"), [1, 2], scores).axes
    assert [" ".join(each.get_text().split()) for each in axes.get_legend().texts] == names
    assert len({bars.lines[0].get_xdata()[0] for bars in axes.containers}) == 2


def test_the_metric_asked_for_is_ranked_where_it_applies():
    scenarios = [{"name": "orders", "order_rate": 1}, "kiva"]
    results = results_of(policies=["random", "pibt"], scenarios=scenarios, metric="order_wait_p95")
    assert [each.metric for each in results.rankings] == ["order_wait_p95", "throughput"]
    assert summaries.all_tables(results)[0].headings[1] == "p95 wait, s"


def test_the_conclusion_names_the_winner_of_each_case():
    scenarios = ["kiva", {"name": "twin", "scenario": "kiva", "robots": 60}]
    results = results_of(4, {"max_cycles": 60}, policies=["random", "pibt"], scenarios=scenarios)
    assert verdicts.conclusion(results).startswith("pibt is best in kiva and twin.")
    assert results.comparisons == 2


def test_a_report_is_written_though_nothing_can_be_charted(tmp_path):
    asked = {
        "policies": ["pibt", "random"],
        "scenarios": ["one_shot"],
        "sweep": {"robots": [9, 20]},
    }
    results = results_of(1, {"max_cycles": 2}, **asked)
    results.save(tmp_path)
    assert verdicts.conclusion(results).startswith("No policy gets a verdict")
    assert "solves none" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_verdict_names_the_policy_that_could_not_be_compared():
    policies = ["lacam(improve=False)", "random"]
    results = results_of(
        2, {"max_cycles": 99, "robots": 9}, policies=policies, scenarios=["one_shot"]
    )
    assert verdicts.conclusion(results).endswith("no rival. Not compared: random: solves none.")


def test_a_set_of_one_shot_problems_is_summed_up_by_fleet_size(tmp_path):
    problems = [
        {"name": f"map {n}", "scenario": "one_shot", "map": f"random(seed={n})"} for n in (1, 2)
    ]
    policies = {"lacam": "lacam(improve=False)", "still": lambda seen: {}}
    results = results_of(
        1, {"max_cycles": 99}, policies=policies, scenarios=problems, sweep={"robots": [5, 20]}
    )
    success, cost, _ = summaries.all_tables(results)[-3:]
    assert success.rows == [[robots, "1.00 ± 0.00", "0.00 ± 0.00"] for robots in ("5", "20")]
    runs = [row for row in results.rows if (row["policy"], row["robots"]) == ("lacam", 20)]
    ratio = sum(row["sum_of_costs"] / row["free_flow"] for row in runs) / 2
    assert (cost.rows[1][1][:5], cost.rows[1][2]) == (f"{ratio:.3f}", "-")
    results.save(tmp_path)
    assert len(list(tmp_path.glob("figures/*one-shot-problems*.pdf"))) == 3
