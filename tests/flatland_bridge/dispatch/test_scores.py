"""Scores on the ECML 2026 starter kit and on replicas of the competition's levels."""

import csv

import pytest

import flatland_bridge

pytestmark = pytest.mark.slow


@pytest.fixture
def scores(data, play):
    def run(name, wanted, rules="4.2.6"):
        with (data / "flatland" / "reference.csv").open() as listing:
            files = [row["file"] for row in csv.DictReader(listing) if wanted(row)]
        paths = (data / "flatland" / file for file in files)
        return [
            play(flatland_bridge.parallel_env(p, malfunctions="saved", rules=rules), name)
            for p in paths
        ]

    return run


def curriculum(row):
    return row["file"].startswith("curriculum/")


def test_sipp_matches_the_winner_on_the_curriculum(scores):
    runs = scores("sipp", curriculum)
    assert sum(run["score"] for run in runs) >= 25.3
    assert all(run["delivered_share"] == 1 for run in runs)


def test_sipp_needs_overstay_in_a_storm(scores):
    with_it, without = (
        scores(name, lambda row: "storm_scene4" in row["file"])[0]["score"]
        # In gridlock every search fails, so the default budget would take minutes.
        for name in (f"sipp(overstay={keep}, step_expansions=20000)" for keep in (True, False))
    )
    assert with_it >= 0.75
    assert without < with_it - 0.05


@pytest.mark.parametrize(("rules", "published"), [("4.2.6", 26.35), ("4.3.0", 26.96)])
def test_lns_beats_the_winner_on_the_curriculum(scores, rules, published):
    total = sum(run["score"] for run in scores("sipp_lns", curriculum, rules))
    assert total == pytest.approx(published, abs=0.05)


def test_rail_learned_beats_the_competitions_learner_on_the_curriculum(scores):
    assert sum(run["score"] for run in scores("rail_learned", curriculum)) >= 20


def test_lns_brings_the_core_levels_home(scores):
    runs = scores("sipp_lns", lambda row: row["core"] == "yes")
    assert sum(run["score"] for run in runs) >= 11.7
    assert min(run["delivered_share"] for run in runs) >= 0.98
    assert not any(run["deadlocked"] for run in runs)
