"""A diagnosis, and the forms that the terminal, JSON and the HTML report share."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from clickloop.chance import Share, percent
from clickloop.diagnosis import symptoms, window
from clickloop.diagnosis.facts import Facts
from clickloop.diagnosis.findings import Status, Symptom


@dataclass(frozen=True)
class Reading:
    """One measurement in words. `figure` is None where it could not be taken, and `detail` says why."""

    name: str
    figure: str | None
    detail: str


@dataclass(frozen=True)
class Diagnosis:
    facts: Facts
    symptoms: tuple[Symptom, ...]

    def having(self, status: Status) -> list[Symptom]:
        return [symptom for symptom in self.symptoms if symptom.status == status]

    @property
    def scope(self) -> str:
        facts, days = self.facts, self.facts.days
        found = f"{facts.signals:,} signals make {facts.log.searches:,} searches"
        if not days:
            return f"{found}: none has a readable timestamp."
        blocked = sum(day.status == "blocked" for day in days)
        checks = f"Blocked days: {blocked:,} of {len(days):,}." if blocked else "No day is blocked."
        return f"{found}, from {days[0].day} to {days[-1].day}. {checks}"

    @property
    def headline(self) -> str:
        found, untold = self.having(Status.PRESENT), len(self.having(Status.UNKNOWN))
        counts = f"{len(found)} of {len(self.symptoms)} symptoms present"
        counts += f", {untold} unknown." if untold else "."
        if found and found[0].id in symptoms.CAPTURE:
            return f"{counts} Start with capture: no later step can recover what was not logged."
        return counts

    @property
    def readings(self) -> list[Reading]:
        takers = (_completeness, _zero_clicks, _ranks, _users, _evidence, _coverage, _ages, _wins)
        return [take(self.facts) for take in takers]

    def document(self) -> dict[str, Any]:
        """Plain data for JSON. It holds no query, user or document from the log."""
        facts, days = self.facts, self.facts.window_days
        return {
            "summary": f"{self.scope} {self.headline}",
            "signals": facts.signals,
            "searches": facts.log.searches,
            "set_aside": facts.set_aside,
            "window": [str(days[0]), str(days[-1])] if days else None,
            "measurements": _measurements(facts),
            "symptoms": {
                one.id: {
                    "status": one.status.value,
                    "title": one.title,
                    "evidence": one.evidence,
                    "fix": one.fix,
                }
                for one in self.symptoms
            },
            "days": [
                {
                    "day": str(day.day),
                    "status": day.status,
                    "searches": day.searches,
                    "baseline": day.output.summary["baseline"] or None,
                    "join_rate": day.join_rate,
                    "problems": list(day.problems),
                }
                for day in facts.days
            ],
        }


def _measurements(facts: Facts) -> dict[str, Any]:
    log, grades, coverage = facts.log, facts.grades, facts.coverage
    verdicts = Counter(one.verdict for one in facts.decided)
    return {
        "results_list_completeness": log.completeness.rate,
        "zero_click_share": log.unclicked.rate,
        "ctr_by_rank": [rank.rate or 0.0 for rank in log.ranks],
        "user_concentration": asdict(log.concentration) | {"bot_searches": log.bots}
        if log.concentration
        else None,
        "judgment_evidence": None
        if isinstance(grades, str)
        else {
            "judgments": grades.judgments,
            "median_examines": grades.median_examines,
            "thin_share": grades.thin.rate,
            "by_examines": dict(zip(window.EXAMINE_BANDS, grades.bands, strict=True)),
        },
        "feature_coverage": None
        if isinstance(coverage, str)
        else {
            "regions": coverage.covered.total,
            "covered_share": coverage.covered.rate,
            "candidates_shown_share": coverage.shown.rate,
            "worst_pair": list(coverage.worst.features) if coverage.worst else None,
        },
        "boost_signal_age": asdict(log.ages) if log.ages.signals else None,
        "label_experiments": {
            "finished": verdicts.total(),
            "won": verdicts["win"],
            "win_rate": Share(verdicts["win"], verdicts.total()).rate,
        },
    }


def _share(name: str, share: Share, things: str, detail: str, missing: str) -> Reading:
    if share.rate is None:
        return Reading(name, None, missing)
    return Reading(name, percent(share.rate), f"{share.count:,} of {share.total:,} {things} {detail}.")


def _completeness(facts: Facts) -> Reading:
    things, missing = "clicks and feedback signals", "No click or feedback could be read."
    return _share("Results-list completeness", facts.log.completeness, things, "join a logged list", missing)


def _zero_clicks(facts: Facts) -> Reading:
    missing = "No search could be put together."
    return _share("Zero-click share", facts.log.unclicked, "searches", "have no click", missing)


def _ranks(facts: Facts) -> Reading:
    name, rates = "Click rate by rank", [percent(rank.rate or 0) for rank in facts.log.ranks]
    if not any(rank.count for rank in facts.log.ranks):
        return Reading(name, None, "No click joins a logged list.")
    return Reading(name, rates[0], "at rank 1" + (f", then {', '.join(rates[1:5])}." if rates[1:] else "."))


def _users(facts: Facts) -> Reading:
    name, users = "Per-user concentration", facts.log.concentration
    if not users:
        return Reading(name, None, "No query or click has a user id.")
    return Reading(
        name,
        percent(users.top_percent_share),
        f"of queries and clicks come from the busiest 1% of {users.users:,} users, and "
        f"{percent(users.top_user_share)} from one. Bots made {facts.log.bots:,} searches.",
    )


def _evidence(facts: Facts) -> Reading:
    name, grades = "Evidence per judgment", facts.grades
    if isinstance(grades, str):
        return Reading(name, None, grades)
    return Reading(
        name,
        f"{grades.median_examines:,.1f}",
        f"examines at the median; {grades.thin.of('judgments')} have {window.THIN_EXAMINES} or fewer.",
    )


def _coverage(facts: Facts) -> Reading:
    name, coverage = "Feature-space coverage", facts.coverage
    if isinstance(coverage, str):
        return Reading(name, None, coverage)
    missing = "The feature table has too few candidates to cut into regions."
    return _share(name, coverage.covered, "regions", "over pairs of features have a shown example", missing)


def _ages(facts: Facts) -> Reading:
    name, ages = "Age of boost signals", facts.log.ages
    if not ages.signals:
        return Reading(name, None, "No click, cart or purchase joins a search.")
    return Reading(
        name,
        f"{ages.median_days}",
        f"days at the median, for clicks, carts and purchases; 90% are within {ages.p90_days}. "
        "Boosts halve a signal's weight every `boosts.half_life_days`.",
    )


def _wins(facts: Facts) -> Reading:
    won = Share(sum(one.verdict == "win" for one in facts.decided), len(facts.decided))
    missing = "No experiment on labels has finished."
    return _share("Labels that won", won, "experiments", "on labels were wins", missing)
