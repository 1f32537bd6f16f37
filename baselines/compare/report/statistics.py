"""Means with 95% intervals, differences paired by seed, and the verdicts that follow."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from baselines.compare.experiment.metrics import is_cost
from warehouse_env.support.jit import Array

type Row = Mapping[str, Any]
UNCLEAR, REFERENCE = "no clear difference", "reference"
RISK = 0.05
_RESAMPLES = 2000


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half of Student's interval; None from a single run


def estimate(values: Iterable[Any], risk: float = RISK) -> Estimate | None:
    """Missing values are left out; None if all are."""
    from scipy import special

    known = np.array([value for value in values if value is not None], float)
    if len(known) < 2:
        return Estimate(float(known[0]), None) if len(known) else None
    error = known.std(ddof=1) / math.sqrt(len(known))
    return Estimate(
        float(known.mean()), float(special.stdtrit(len(known) - 1, 1 - risk / 2) * error)
    )


@dataclass(frozen=True)
class Standing:
    """How one policy did in one case."""

    policy: str
    finished: Sequence[Row]
    failed: int
    score: Estimate | None  # of the metric that is ranked
    difference: Estimate | None = None  # from the reference, on the seeds where both have a figure
    verdict: str = ""

    def values(self, metric: str) -> list[float]:
        return [row[metric] for row in self.finished if isinstance(row.get(metric), int | float)]

    def mean(self, metric: str) -> float | None:
        return float(np.mean(known)) if (known := self.values(metric)) else None

    @property
    def fallback_share(self) -> float:
        """Of its robots' paths, those that PIBT planned for it."""
        helped, own = (self.mean(f"policy_{whose}_paths") or 0 for whose in ("fallback", "own"))
        return helped / (helped + own) if helped else 0

    @property
    def objection(self) -> str:
        """Why it ranks last and is compared with no other, if it does."""
        if self.failed:
            return f"{self.failed} of {self.failed + len(self.finished)} runs failed"
        if self.mean("solved") == 0:
            return "solves none"
        return "mostly planned by PIBT" if self.fallback_share > 0.5 else ""


def rank(
    rows: Iterable[Row], metric: str, baseline: str | None = None, risk: float = RISK
) -> list[Standing]:
    """Best first. Objections, and then unsolved problems, count before the metric does.

    `risk` is the chance of a false verdict that each comparison may have.
    """
    by_policy: dict[str, list[Row]] = {}
    for row in rows:
        by_policy.setdefault(row["policy"], []).append(row)
    sign = 1 if is_cost(metric) else -1
    standings = []
    for policy, runs in by_policy.items():
        finished = [row for row in runs if row["status"] == "ok"]
        score = estimate(row.get(metric) for row in finished)
        standings.append(Standing(policy, finished, len(runs) - len(finished), score))
    standings.sort(
        key=lambda each: (
            each.failed,
            bool(each.objection),
            -_solved(each),
            sign * each.score.mean if each.score else math.inf,
        )
    )
    fit = (each for each in standings if each.policy == baseline and not each.objection)
    reference = next(fit, standings[0])
    return [_judged(each, reference, metric, risk) for each in standings]


def comparisons(policies: Sequence[str], baseline: str | None) -> int:
    """Those behind a case's verdicts. To pick the best as the reference is to make them all."""
    return len(policies) - 1 if baseline in policies else math.comb(len(policies), 2)


def _solved(standing: Standing) -> float:
    return standing.mean("solved") or 0


def _judged(standing: Standing, reference: Standing, metric: str, risk: float) -> Standing:
    if standing.objection or standing is reference:
        return replace(standing, verdict=standing.objection or REFERENCE)
    theirs = {row["seed"]: row[metric] for row in reference.finished if row.get(metric) is not None}
    shared = (row for row in standing.finished if row["seed"] in theirs)
    gaps = [row[metric] - theirs[row["seed"]] for row in shared if row.get(metric) is not None]
    difference = estimate(gaps, risk)
    if _solved(standing) != _solved(reference):
        verdict = _by_problems_solved(standing, reference, risk)
    elif difference is None or difference.margin is None:
        verdict = "too few seeds"
    elif _may_be_coincidence(gaps, reference, metric, risk):
        return replace(standing, difference=Estimate(gaps[0], None), verdict="too few seeds")
    elif abs(difference.mean) <= difference.margin:
        verdict = UNCLEAR
    else:
        verdict = "better" if (difference.mean < 0) == is_cost(metric) else "worse"
    return replace(standing, difference=difference, verdict=verdict)


def _by_problems_solved(standing: Standing, reference: Standing, risk: float) -> str:
    """The sign test, on the seeds that only one of them solves."""
    from scipy import stats

    ours, theirs = (
        {row["seed"] for row in each.finished if row["solved"]} for each in (standing, reference)
    )
    if stats.binomtest(len(ours - theirs), len(ours ^ theirs)).pvalue > risk:
        return UNCLEAR
    return "solves more" if len(ours) > len(theirs) else "solves fewer"


def _may_be_coincidence(gaps: list[float], reference: Standing, metric: str, risk: float) -> bool:
    """Counts can differ by the same gap on a few seeds, which gives an interval of no width.

    Only the sign test can judge those. Where the seed changes nothing, the gap is exact.
    """
    same_gap = gaps[0] != 0 and np.allclose(gaps, gaps[0], rtol=1e-9, atol=0)
    runs = {(row.get(metric), row.get("trajectory_hash")) for row in reference.finished}
    return same_gap and len(runs) > 1 and 2.0 ** (1 - len(gaps)) > risk


def mean_over_cases(shares: Sequence[Array]) -> tuple[Array, Array | None]:
    """From (policies, seeds) for each case: each policy's mean, and its (2, policies) interval.

    The bootstrap is stratified by case. It draws the same seeds for every policy and case, since a
    seed brings the same orders to each. Its error is scaled as Student's: with few seeds,
    percentiles would be far too close.
    """
    from scipy import stats

    def mean(*cases: Array, axis: int) -> Array:
        return np.mean([case.mean(axis) for case in cases], axis=0)

    means, seeds = mean(*shares, axis=-1), shares[0].shape[1]
    if seeds < 2:
        return means, None
    drawn = {"n_resamples": _RESAMPLES, "batch": 250, "method": "percentile", "rng": 0}
    error = stats.bootstrap(shares, mean, paired=True, axis=-1, **drawn).standard_error
    margin = stats.t.isf(RISK / 2, seeds - 1) * error * math.sqrt(seeds / (seeds - 1))
    return means, np.array([np.maximum(means - margin, 0), means + margin])
