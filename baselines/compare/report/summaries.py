"""The tables that reach across cases."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from baselines.compare.experiment.metrics import heading, is_cost
from baselines.compare.report.findings import Findings, Ranking
from baselines.compare.report.statistics import Row, estimate, mean_over_cases
from baselines.compare.report.tables import Table, case_tables, interval, places, sweep_tables
from warehouse_env.config.values import as_text
from warehouse_env.support.jit import Array

# What papers report of a set of one-shot problems: the metric, its name, and its decimals.
ONE_SHOT_FIGURES = (
    ("solved", "success rate", 2),
    ("cost_ratio", heading("cost_ratio"), 3),
    ("cpu_seconds", "CPU seconds to solve", 3),
)


def all_tables(findings: Findings) -> list[Table]:
    groups = [table for rankings in findings.groups for table in group_tables(rankings)]
    return [*groups, *summary_tables(findings), *failure_tables(findings)]


def group_tables(rankings: list[Ranking]) -> list[Table]:
    return list(sweep_tables(rankings)) if len(rankings) > 1 else case_tables(rankings[0])


def summary_tables(findings: Findings) -> list[Table]:
    return [*_overall(findings), *_one_shot_tables(findings), *_published(findings)]


def failure_tables(findings: Findings) -> list[Table]:
    seeds = defaultdict(list)
    for row in findings.failures:
        seeds[row["policy"], row["case"], row["error"]].append(str(row["seed"]))
    rows = [[policy, case, ", ".join(each), error] for (policy, case, error), each in seeds.items()]
    headings = ["policy", "scenario", "seeds", "cause"]
    return [Table("Failed runs", headings, rows, words=(0, 1, 2, 3))] if rows else []


def _overall(findings: Findings) -> Iterator[Table]:
    by_domain = defaultdict(list)
    for ranking in findings.rankings:
        by_domain[ranking.case.domain].append(ranking)
    for domain, rankings in by_domain.items():
        policies = [each.policy for each in rankings[0].standings]
        if len(rankings) < 2 or len(policies) < 2:
            continue
        shares = [_shares(each, policies, findings.experiment.seeds) for each in rankings]
        means, ends = mean_over_cases(shares)
        worst = np.min([case.mean(axis=1) for case in shares], axis=0)
        rows = [
            [
                policies[index],
                f"{means[index]:.1%}",
                "-" if ends is None else "{:.1%} to {:.1%}".format(*ends[:, index]),
                f"{worst[index]:.1%}",
            ]
            for index in np.argsort(-means, kind="stable")
        ]
        headings = ["policy", "mean share of the best", "95% interval", "in its worst case"]
        note = "Intervals are from a stratified bootstrap over seeds. A failed run counts as 0."
        yield Table(f"Ranking over {len(rankings)} {domain} cases", headings, rows, note)


def _shares(ranking: Ranking, policies: list[str], seeds: tuple[int, ...]) -> Array:
    """(policies, seeds) Each run's result over the best mean. A cost counts as the share that
    the seed's least cost is of it."""
    values = np.full((len(policies), len(seeds)), np.nan)
    for each in ranking.standings:
        for row in each.finished if each.failed or not each.objection else ():
            if (value := row.get(ranking.metric)) is not None and row.get("solved") is not False:
                values[policies.index(each.policy), seeds.index(row["seed"])] = value
    if is_cost(ranking.metric):
        least = np.fmin.reduce(values)
        values = np.divide(least, values, out=(values == least) * 1.0, where=values > least)
    merits = np.fmax(values, 0)
    return merits / (merits.mean(axis=1).max() or 1)


def one_shot_set(findings: Findings) -> dict[str, dict[int, list[Row]]]:
    """One-shot runs by number of robots, for each policy at each value of other swept settings.

    Nothing unless some of them span several cases.
    """
    found: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    cases = defaultdict(set)
    shots = zip(findings.rows, findings.runs, strict=True)
    shots_by_fleet = sorted(
        (each for each in shots if each[0].get("task") == "one_shot"),
        key=lambda each: each[0]["robots"],
    )
    for row, run in shots_by_fleet:
        rest = (f"{name}={as_text(v)}" for name, v in run.case.point.items() if name != "robots")
        found[label := ", ".join([row["policy"], *rest])][row["robots"]].append(row)
        cases[label].add(row["case"])
    return found if any(len(names) > 1 for names in cases.values()) else {}


def one_shot_values(rows: list[Row], metric: str) -> list[float]:
    """A failed run is unsolved, and only a solved one has a cost and a time."""
    if metric == "solved":
        return [bool(row.get("solved")) for row in rows]
    return [row[metric] for row in rows if row.get("solved")]


def _one_shot_tables(findings: Findings) -> Iterator[Table]:
    runs = one_shot_set(findings)
    for metric, name, digits in ONE_SHOT_FIGURES if runs else ():
        rows = [
            [
                str(robots),
                *(
                    interval(estimate(one_shot_values(each[robots], metric)), digits)
                    for each in runs.values()
                ),
            ]
            for robots in next(iter(runs.values()))
        ]
        over = "all" if metric == "solved" else "the solved"
        note = f"Means over {over} runs of every problem, with 95% intervals."
        yield Table(f"One-shot problems: {name}", ["robots", *runs], rows, note)


def _published(findings: Findings) -> Iterator[Table]:
    rows = []
    for ranking in findings.rankings:
        ours, main = (
            {each.policy.casefold(): each for each in ranking.standings},
            ranking.columns[:1],
        )
        for policy, figure in ranking.case.published.items():
            if each := ours.get(policy.casefold()):
                score = None if each.objection else estimate(each.values(*main))
                ratio = f"{score.mean / figure:.2f}" if score and figure else "-"
                found = interval(score, places(ranking, *main)) if score else each.verdict
                rows.append([ranking.case.name, policy, str(figure), found, ratio])
    if rows:
        headings = ["scenario", "policy", "published", "ours", "ratio"]
        title = f"{findings.experiment.name}: beside the published figures"
        yield Table(title, headings, rows, words=(0, 1))
