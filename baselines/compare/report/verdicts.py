"""Findings in sentences."""

from collections import defaultdict
from collections.abc import Iterable

from baselines.compare.experiment.metrics import heading
from baselines.compare.report.findings import Findings, Ranking
from baselines.compare.report.statistics import REFERENCE, UNCLEAR, Standing, estimate

_NOTABLE_FALLBACKS = 0.05
_DECAYED = 0.9  # the last quarter over the first
_DOUBT = 0.3  # the most that a decay ratio's interval may excuse
_FEW_HOME = 0.9
_COUNTED = {"safety_stops": "safety stops", "starved": "robots starved", "deadlocked": "deadlocked"}
_NAMED_CASES = 4
_PHRASES = {
    "better": "is behind",
    "solves more": "solves fewer problems than",
    UNCLEAR: f"shows {UNCLEAR} from",
    "worse": "is ahead of",
    "solves fewer": "solves more problems than",
    "too few seeds": "needs more seeds to be told from",
}


def troubles(standing: Standing) -> str:
    """What its score does not show. Counts are means over its runs."""
    found = [
        f"{count:,.0f} {words}" if count >= 10 else f"{count:.2g} {words}"
        for metric, words in _COUNTED.items()
        if (count := standing.mean(metric))
    ]
    if frozen := sum(standing.values("frozen")):
        found.append(f"froze in {frozen} of {len(standing.finished)}")
    if (home := standing.mean("delivered_share")) is not None and home < _FEW_HOME:
        found.append(f"{home:.0%} of trains arrive")
    ratio = estimate(standing.values("decay_ratio"))
    if (
        ratio
        and ratio.mean + min(_DOUBT if ratio.margin is None else ratio.margin, _DOUBT) < _DECAYED
    ):
        found.append(f"decays to {ratio.mean:.0%}")
    return ", ".join(found)


def named(standing: Standing) -> str:
    return f"{standing.policy} ({found})" if (found := troubles(standing)) else standing.policy


def verdict(ranking: Ranking) -> str:
    """The case in a sentence."""
    reference = next((each for each in ranking.standings if each.verdict == REFERENCE), None)
    objections = "; ".join(
        f"{each.policy}: {each.objection}" for each in ranking.standings if each.objection
    )
    if reference is None:
        return f"No verdict ({objections})."
    groups = defaultdict(list)
    for each in ranking.standings:
        groups[each.verdict].append(named(each))
    parts = [f"{words} {', '.join(groups[key])}" for key, words in _PHRASES.items() if groups[key]]
    seeds, found = len(reference.finished), "; ".join(parts) or "has no rival"
    over = f"Over {seeds} seed{'s' * (seeds != 1)}, {named(reference)} {found}."
    return f"{over} Not compared: {objections}." if objections else over


def saturation(ranking: Ranking) -> str:
    if not ranking.saturated:
        return ""
    other = f" Ranked by {heading(ranking.metric)}." * (ranking.metric != ranking.columns[0])
    return f"Saturated: the best policy keeps up with all the work that is offered.{other}"


def fallbacks(standing: Standing) -> str:
    """A planner out of its depth gets PIBT's result, which must not pass for its own."""
    if helped := sum(standing.values("solved_by_fallback")):
        return f"PIBT finished {helped} of the runs of {standing.policy}; they count as unsolved."
    if standing.fallback_share < _NOTABLE_FALLBACKS:
        return ""
    return f"PIBT made {standing.fallback_share:.0%} of the plans of {standing.policy}."


def interfaces(standings: Iterable[Standing]) -> list[str]:
    """Who decided where, if not all alike."""
    groups = defaultdict(list)
    for each in standings:
        for row in each.finished[:1]:
            central = "With routes" if row.get("route_length", 1) > 1 else "With single moves"
            groups["On board" if row.get("control") == "onboard" else central].append(each.policy)
    return [f"{how}: {', '.join(names)}." for how, names in groups.items() if len(groups) > 1]


def conclusion(findings: Findings) -> str:
    """The whole comparison in a sentence or two."""
    rankings = findings.rankings
    if len({row["policy"] for row in findings.rows}) == 1:
        return f"Only {findings.rows[0]['policy']} ran, so nothing is compared."
    if len(rankings) == 1:
        return f"{verdict(rankings[0])} {saturation(rankings[0])}".strip()
    cases = defaultdict(list)
    for ranking in rankings:
        cases[_outcome(ranking)].append(ranking)
    parts = [
        f"{outcome} in {_listed(found, len(rankings))}"
        for outcome, found in sorted(cases.items(), key=lambda item: -len(item[1]))
    ]
    caveats = [
        f"in {ranking.case.name}, {ranking.standings[0].policy} has trouble ({found})"
        for ranking in rankings
        if (found := troubles(ranking.standings[0]))
    ]
    more = f"; so do the leaders of {len(caveats) - 2} more cases" * (len(caveats) > 2)
    return f"{'; '.join(parts)}." + f" But {'; '.join(caveats[:2])}{more}." * bool(caveats)


def _outcome(ranking: Ranking) -> str:
    first, *others = ranking.standings
    if first.objection:
        return "No policy gets a verdict"
    if first.verdict != REFERENCE:
        clear = first.verdict in ("better", "solves more")
        return f"{first.policy} {'beats' if clear else 'does not clearly beat'} the baseline"
    if all(each.objection for each in others):
        return f"{first.policy} has no rival"
    level = [each for each in others if each.verdict in (UNCLEAR, "too few seeds")]
    if level:
        return f"{first.policy} leads, but cannot be told from {', '.join(map(_flagged, level))},"
    return f"{first.policy} is best"


def _flagged(standing: Standing) -> str:
    """Without figures, so that cases with the same outcome are listed together."""
    return standing.policy + " (which has trouble)" * bool(troubles(standing))


def _listed(rankings: list[Ranking], of: int) -> str:
    if len(rankings) > _NAMED_CASES or any(ranking.case.point for ranking in rankings[1:]):
        return f"{len(rankings)} of {of} cases"
    *names, last = (ranking.case.name for ranking in rankings)
    return f"{', '.join(names)} and {last}" if names else last
