"""Findings as tables of plain text, whatever they are then written in."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from baselines.compare.report.findings import Findings, Ranking
from baselines.compare.report.statistics import LOWER_IS_BETTER, UNCLEAR, Estimate, Standing

PENALTY = "penalty_"
_HEADINGS = {
    "orders_per_hour": "orders an hour",
    "throughput": "goals a step",
    "order_wait_mean": "mean wait, s",
    "order_wait_p95": "p95 wait, s",
    "trip_mean": "mean trip, s",
    "trip_max": "longest trip, s",
    "frozen": "frozen runs",
    "starved": "starved robots",
    "decay_ratio": "last / first quarter",
    "solved": "solved runs",
    "cpu_ms_per_step": "CPU of the policy, ms a step",
    "decision_ms_median": "median decision, ms",
    "decision_ms_p95": "p95 decision, ms",
}
_TIMINGS = ("decision_ms_median", "decision_ms_p95")
_NOTABLE_FALLBACKS = 0.05


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""
    words: tuple[int, ...] = (0,)  # the columns of text; the others hold numbers


def heading(metric: str) -> str:
    return _HEADINGS.get(metric, metric.removeprefix(PENALTY).replace("_", " "))


def number(value: float | None) -> str:
    """Three significant digits, but never fewer than the whole number has."""
    if value is None:
        return "-"
    if not value or not math.isfinite(value):
        return f"{value:g}"
    places = 0 if value == int(value) else min(max(2 - math.floor(math.log10(abs(value))), 0), 3)
    return f"{value:,.{places}f}"


def interval(found: Estimate | None, places: int, sign: str = "") -> str:
    if found is None:
        return "-"
    margin = "" if found.margin is None else f" ± {found.margin:,.{places}f}"
    return f"{found.mean:{sign},.{places}f}{margin}"


def all_tables(findings: Findings) -> list[Table]:
    cases = [table for ranking in findings.rankings for table in case_tables(ranking)]
    return [*cases, *summary_tables(findings), *failure_tables(findings)]


def summary_tables(findings: Findings) -> list[Table]:
    return [*_overall(findings), *_published(findings)]


def case_tables(ranking: Ranking) -> list[Table]:
    case, columns, standings = ranking
    if not columns:
        rows = [[each.policy, each.verdict] for each in standings]
        return [Table(case.name, ["policy", "verdict"], rows, "Every run failed.", (0, 1))]
    main, places = columns[0], _places(ranking)
    sample = standings[0].finished[0]
    penalties = [name for name in columns if name.startswith(PENALTY)]
    labels = [name for name in columns if isinstance(sample[name], str)]
    beside = [name for name in (*columns[1:], *_TIMINGS) if name not in (*penalties, *labels)]
    rows = [
        [
            each.policy,
            interval(each.score, places),
            interval(each.difference, places, "+"),
            each.verdict,
            *(_cell(each, name) for name in beside),
        ]
        for each in standings
    ]
    facts = [
        verdict(ranking),
        *filter(None, map(_fallbacks, standings)),
        *_interfaces(standings),
        *(f"{heading(name).capitalize()} {sample[name]}." for name in labels),
    ]
    if (limit := standings[0].mean("free_flow")) is not None:
        bound = "floor" if main in LOWER_IS_BETTER else "ceiling"
        facts.append(f"Free-flow {bound}: {limit:,.{places}f}.")
    headings = ["policy", heading(main), "paired difference", "verdict", *map(heading, beside)]
    tables = [Table(case.name, headings, rows, " ".join(facts), (0, 3))]
    if penalties:
        rows = [[each.policy, *(_cell(each, name) for name in penalties)] for each in standings]
        tables.append(Table(f"{case.name}: penalties", ["policy", *map(heading, penalties)], rows))
    return tables


def verdict(ranking: Ranking) -> str:
    """The case in a sentence."""
    reference = next((each for each in ranking.standings if each.verdict == "reference"), None)
    if reference is None:
        return "No verdict, since the policy to compare with has failed runs."
    groups = defaultdict(list)
    for each in ranking.standings:
        groups[each.verdict].append(each.policy)
    phrases = {
        "better": "is behind",
        "solves more": "solves fewer problems than",
        UNCLEAR: f"shows {UNCLEAR} from",
        "worse": "is ahead of",
        "solves fewer": "solves more problems than",
        "too few seeds": "needs more seeds to be told from",
    }
    parts = [f"{words} {', '.join(groups[key])}" for key, words in phrases.items() if groups[key]]
    seeds = len(reference.finished)
    over = f"Over {seeds} seed{'s' * (seeds != 1)}"
    return f"{over}, {reference.policy} {'; '.join(parts)}." if parts else f"{over}."


def _interfaces(standings: list[Standing]) -> list[str]:
    """Who decided where, if not all alike."""
    groups = defaultdict(list)
    for each in standings:
        for row in each.finished[:1]:
            central = "With routes" if row.get("route_length", 1) > 1 else "With single moves"
            groups["On board" if row.get("control") == "onboard" else central].append(each.policy)
    return [f"{how}: {', '.join(names)}." for how, names in groups.items() if len(groups) > 1]


def _fallbacks(standing: Standing) -> str:
    """A planner out of its depth gets PIBT's result, which must not pass for its own."""
    fallbacks, calls, unsolved = (
        standing.mean(f"policy_{name}") for name in ("fallbacks", "calls", "unsolved")
    )
    if not fallbacks or calls is None or unsolved is None:
        return ""
    share = fallbacks / (fallbacks + max(calls - unsolved, 0))
    if share < _NOTABLE_FALLBACKS:
        return ""
    return f"PIBT made {share:.0%} of the plans of {standing.policy}, whose search failed."


def failure_tables(findings: Findings) -> list[Table]:
    seeds = defaultdict(list)
    for row in findings.failures:
        seeds[row["policy"], row["case"], row["error"]].append(str(row["seed"]))
    rows = [[policy, case, ", ".join(each), error] for (policy, case, error), each in seeds.items()]
    headings = ["policy", "scenario", "seeds", "cause"]
    return [Table("Failed runs", headings, rows, words=(0, 1, 2, 3))] if rows else []


def _places(ranking: Ranking) -> int:
    largest = max(abs(each.score.mean) for each in ranking.standings if each.score)
    largest = max(largest, ranking.standings[0].mean("free_flow") or 0)
    return 1 if largest >= 100 else 2 if largest >= 10 else 3 if largest > 1 else 4


def _cell(standing: Standing, metric: str) -> str:
    values = [row.get(metric) for row in standing.finished]
    if values and all(isinstance(value, bool) for value in values):
        return f"{values.count(True)}/{len(values)}"
    return number(standing.mean(metric))


def share_of_best(ranking: Ranking, standing: Standing) -> float:
    """A failed run counts as nothing."""
    if standing.score is None or ranking.standings[0].score is None:
        return 0
    mine, best = standing.score.mean, ranking.standings[0].score.mean
    if ranking.columns[0] in LOWER_IS_BETTER:
        mine, best = best * (standing.mean("solved") or 0), mine
    share = min(mine / best, 1) if best else 1
    return share * len(standing.finished) / (len(standing.finished) + standing.failed)


def _overall(findings: Findings) -> list[Table]:
    by_domain = defaultdict(list)
    for ranking in findings.rankings:
        by_domain[ranking.case.domain].append(ranking)
    tables = []
    for domain, rankings in by_domain.items():
        entries = defaultdict(list)
        for ranking in rankings:
            for each in ranking.standings:
                entries[each.policy].append((share_of_best(ranking, each), each))
        if len(rankings) < 2 or len(entries) < 2:
            continue
        means = {name: np.mean([share for share, _ in found]) for name, found in entries.items()}
        rows = [
            [
                name,
                f"{means[name]:.1%}",
                f"{min(share for share, _ in entries[name]):.1%}",
                str(sum(each.failed for _, each in entries[name])),
            ]
            for name in sorted(means, key=lambda name: -means[name])
        ]
        headings = ["policy", "mean share of the best", "in its worst case", "failed runs"]
        note = "A summary, not a test: each case's table says which differences are clear."
        tables.append(Table(f"Ranking over {len(rankings)} {domain} cases", headings, rows, note))
    return tables


def _published(findings: Findings) -> list[Table]:
    rows = []
    for ranking in findings.rankings:
        ours = {each.policy.casefold(): each for each in ranking.standings}
        for policy, figure in ranking.case.published.items():
            if each := ours.get(policy.casefold()):
                score = None if each.failed else each.score
                ratio = f"{score.mean / figure:.2f}" if score and figure else "-"
                found = interval(score, _places(ranking)) if score else each.verdict
                rows.append([ranking.case.name, policy, str(figure), found, ratio])
    headings = ["scenario", "policy", "published", "ours", "ratio"]
    title = f"{findings.experiment.name}: beside the published figures"
    return [Table(title, headings, rows, words=(0, 1))] if rows else []
