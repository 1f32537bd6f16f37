"""Means with 95% intervals, differences paired by seed, and the verdicts that follow."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

type Row = Mapping[str, Any]
LOWER_IS_BETTER = ("sum_of_costs",)
UNCLEAR = "no clear difference"
_SIGN_TEST_SEEDS = 6  # the fewest with which a two-sided sign test can reach 5%


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half of Student's 95% interval; None from a single run


def estimate(values: Iterable[Any]) -> Estimate | None:
    """Missing values are left out; None if all are."""
    from scipy import stats

    known = np.array([value for value in values if value is not None], float)
    if len(known) < 2:
        return Estimate(float(known[0]), None) if len(known) else None
    margin = stats.t.ppf(0.975, len(known) - 1) * known.std(ddof=1) / math.sqrt(len(known))
    return Estimate(float(known.mean()), float(margin))


@dataclass(frozen=True)
class Standing:
    """How one policy did in one case."""

    policy: str
    finished: Sequence[Row]
    failed: int
    score: Estimate | None  # of the main metric
    difference: Estimate | None = None  # from the reference, on the seeds that both finished
    verdict: str = ""

    def mean(self, metric: str) -> float | None:
        known = [row[metric] for row in self.finished if isinstance(row.get(metric), int | float)]
        return float(np.mean(known)) if known else None


def rank(rows: Iterable[Row], metric: str, baseline: str | None = None) -> list[Standing]:
    """Best first. Failed runs, and then unsolved problems, count before the metric does."""
    by_policy: dict[str, list[Row]] = {}
    for row in rows:
        by_policy.setdefault(row["policy"], []).append(row)
    sign = -1 if metric in LOWER_IS_BETTER else 1
    standings = []
    for policy, runs in by_policy.items():
        finished = [row for row in runs if row["status"] == "ok"]
        score = estimate(row[metric] for row in finished)
        standings.append(Standing(policy, finished, len(runs) - len(finished), score))
    standings.sort(
        key=lambda each: (each.failed, -_solved(each), -sign * each.score.mean if each.score else 0)
    )
    reference = next((each for each in standings if each.policy == baseline), standings[0])
    return [_judged(each, reference, metric, sign) for each in standings]


def _solved(standing: Standing) -> float:
    return standing.mean("solved") or 0


def _judged(standing: Standing, reference: Standing, metric: str, sign: int) -> Standing:
    if standing.failed:
        runs = standing.failed + len(standing.finished)
        return replace(standing, verdict=f"{standing.failed} of {runs} runs failed")
    if standing is reference:
        return replace(standing, verdict="reference")
    theirs = {row["seed"]: row[metric] for row in reference.finished}
    shared = (row for row in standing.finished if row["seed"] in theirs)
    gaps = [row[metric] - theirs[row["seed"]] for row in shared]
    difference = estimate(gaps)
    if difference is None or difference.margin is None:
        verdict = "too few seeds"
    elif _solved(standing) != _solved(reference):
        verdict = "solves more" if _solved(standing) > _solved(reference) else "solves fewer"
    elif _may_be_coincidence(gaps, list(theirs.values())):
        return replace(standing, difference=Estimate(gaps[0], None), verdict="too few seeds")
    elif abs(difference.mean) <= difference.margin:
        verdict = UNCLEAR
    else:
        verdict = "better" if sign * difference.mean > 0 else "worse"
    return replace(standing, difference=difference, verdict=verdict)


def _may_be_coincidence(gaps: Sequence[float], scores: Sequence[float]) -> bool:
    """Counts can differ by the same gap on a few seeds, which gives an interval of no width.

    Only the sign test can judge those. Where the seed changes nothing, the gap is exact.
    """
    same_gap = gaps[0] != 0 and np.allclose(gaps, gaps[0], rtol=1e-9, atol=0)
    return same_gap and len(set(scores)) > 1 and len(gaps) < _SIGN_TEST_SEEDS
