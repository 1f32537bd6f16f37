import numpy as np
import pytest
from scipy import stats

from baselines.compare.report.statistics import comparisons, estimate, mean_over_cases, rank


def rows(policy, values, **extra):
    """None is a failed run."""
    return [
        {"policy": policy, "seed": seed, "status": "failed" if value is None else "ok"}
        | {"score": value, "sum_of_costs": value, **extra}
        for seed, value in enumerate(values)
    ]


def verdicts(standings):
    return [(each.policy, each.verdict) for each in standings]


def test_intervals_match_scipys_own_tests():
    first, second = [10, 14, 9, 20, 13], [8, 13, 9, 15, 10]
    leader, other = rank(rows("a", first) + rows("b", second)[::-1], "score")
    for found, test in (
        (leader.score, stats.ttest_1samp(first, 0)),
        (other.difference, stats.ttest_rel(second, first)),
    ):
        ends = found.mean - found.margin, found.mean + found.margin
        assert ends == pytest.approx(tuple(test.confidence_interval()))


def test_pairing_shows_a_small_steady_gap_but_not_a_large_noisy_one():
    days = rows("best", [100, 200, 300]) + rows("steady", [99, 198.9, 299])
    assert verdicts(rank(days + rows("noisy", [120, 120, 300]), "score")) == [
        ("best", "reference"),
        ("steady", "worse"),
        ("noisy", "no clear difference"),
    ]


def test_equal_policies_and_single_seeds_get_no_winner():
    assert rank(rows("a", [1, 2]) + rows("b", [1, 2]), "score")[1].verdict == "no clear difference"
    assert rank(rows("a", [9]) + rows("b", [1]), "score")[1].verdict == "too few seeds"
    assert estimate([None, None]) is None


@pytest.mark.parametrize("seeds", range(2, 9))
def test_the_same_gap_on_every_seed_is_judged_by_the_sign_test(seeds):
    counts = [100 + 7 * seed for seed in range(seeds)]
    days = rows("a", [n / 3 for n in counts]) + rows("b", [(n - 1) / 3 for n in counts])
    clear = stats.binomtest(0, seeds).pvalue < 0.05
    behind = rank(days, "score")[1]
    assert behind.verdict == ("worse" if clear else "too few seeds")
    assert (behind.difference.margin is not None) == clear


def test_a_gap_is_exact_where_the_seed_changes_nothing():
    assert rank(rows("a", [9, 9]) + rows("b", [8, 8]), "score")[1].verdict == "worse"
    differing = [row | {"trajectory_hash": row["seed"]} for row in rows("a", [9, 9])]
    assert rank(differing + rows("b", [8, 8]), "score")[1].verdict == "too few seeds"


def test_failing_on_the_hard_days_cannot_win():
    standings = rank(rows("flaky", [900, None, 900]) + rows("sound", [1, 2, 3]), "score")
    assert verdicts(standings) == [("sound", "reference"), ("flaky", "1 of 3 runs failed")]


def test_costs_rank_upwards_but_only_among_those_that_solve():
    runs = rows("dear", [20, 21], solved=True) + rows("cheap", [10, 12], solved=True)
    standings = rank(runs + rows("quitter", [5, 6], solved=False), "sum_of_costs", "dear")
    assert verdicts(standings) == [
        ("cheap", "better"),
        ("dear", "reference"),
        ("quitter", "solves none"),
    ]


@pytest.mark.parametrize(("missed", "verdict"), [(1, "no clear difference"), (7, "solves fewer")])
def test_solving_fewer_needs_more_than_chance(missed, verdict):
    runs = rows("a", range(10), solved=True)
    runs += [row | {"solved": row["seed"] >= missed} for row in rows("b", range(10))]
    assert rank(runs, "sum_of_costs")[1].verdict == verdict


def test_a_baseline_that_failed_is_no_reference():
    runs = rows("flaky", [900, None, 900]) + rows("sound", [1, 2, 3])
    assert verdicts(rank(runs, "score", "flaky"))[0] == ("sound", "reference")


def test_equal_policies_seldom_get_a_verdict_however_many_they_are():
    rng, names = np.random.default_rng(0), list("abcdefgh")
    errors = {0.05: 0, 0.05 / comparisons(names, None): 0}
    for _ in range(150):
        runs = [row for name in names for row in rows(name, rng.normal(100, 5, 6))]
        for risk in errors:
            errors[risk] += any(each.verdict == "worse" for each in rank(runs, "score", None, risk))
    uncorrected, corrected = errors.values()
    assert corrected <= 0.08 * 150 < 0.3 * 150 < uncorrected
    assert comparisons(names, "a") == 7


@pytest.mark.parametrize("shared", [0, 1])
def test_the_interval_over_cases_covers_the_truth_with_few_seeds(shared):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(10):  # each with 40 policies
        luck = shared * rng.normal(0, 0.1, (40, 5))
        cases = [level + luck + rng.normal(0, 0.05, (40, 5)) for level in (0.2, 0.5, 2)]
        _, (low, high) = mean_over_cases(cases)
        covered += np.sum((low < 0.9) & (high > 0.9))
    assert 0.92 < covered / 400 < 0.98
