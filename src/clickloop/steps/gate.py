"""The daily look at the running experiment."""

import logging
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from clickloop.errors import Blocked
from clickloop.experiments import delivery, measuring, verdict
from clickloop.experiments.verdict import Look, Plan
from clickloop.steps import rendering, signals
from clickloop.store import days, experiments, files, hops, releases
from clickloop.store.days import Day
from clickloop.store.experiments import AA, LABELS, Experiment
from clickloop.store.hops import Hop, Summary
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
VERSION = 2
EARLIER_DAYS = 28
BLOCKED_DAYS = 2
EXTERNAL_GRACE_DAYS = 7


def look(loop: Loop, today: date) -> Experiment | None:
    """Look at the days before `today`. A verdict and the release that follows from it commit together."""
    with loop.lock("writer"):
        loop.advance(today)
        if not (experiment := experiments.running(loop)):
            return None
        built, plan = signals.refresh(loop).days, Plan(**experiment.plan)
        usable = [
            day for day in days.usable(loop, today) if (experiment.started_on - day.day).days <= EARLIER_DAYS
        ]
        first = next((day.day for day in usable if _exposed(day, experiment)), None)
        window = [day for day in usable if first and 0 <= (day.day - first).days < plan.max_days]
        # The last day's signals get a day to arrive, so that a run just after midnight decides nothing early.
        start = first or experiment.started_on
        past = (today - start).days - plan.max_days
        over = past > 0 or (
            past == 0 and any((today - day.day).days == 1 and day.status == "passed" for day in built)
        )
        looks = [past for past in (experiment.detail or {}).get("looks", []) if past["day"] != str(today)]
        try:
            earlier = [day for day in usable if day.day < experiment.started_on]
            summary = _measure(loop, experiment, earlier, window) if window else {}
        except Blocked as error:
            # While its data is blocked, nothing watches the experiment for harm. That must not last.
            since = (experiment.detail or {}).get("blocked_since", str(today))
            ended = over or (today - date.fromisoformat(since)).days >= BLOCKED_DAYS
            seen = Look("invalid" if ended else None, str(error))
            _record(loop, experiment, seen, exposed_on=first, detail={"blocked_since": since, "looks": looks})
            raise
        evidence = measuring.evidence(summary, len(window), over)
        decide = verdict.decide_aa if experiment.challenger == AA else verdict.decide
        seen, decided_by = decide(evidence, plan), "gate"
        # The gate still stops a broken or harmful experiment, whoever decides on wins.
        if plan.external and experiment.challenger != AA and seen.verdict not in ("invalid", "lose"):
            seen, decided_by = _ask_platform(loop, experiment, evidence, seen, past >= EXTERNAL_GRACE_DAYS)
        movers = summary["movers"] if seen.lift is not None else []
        if seen.lift is not None:
            figures = {"lift": seen.lift, "low": seen.low, "high": seen.high, "users": evidence.users}
            looks.append({"day": str(today), **figures})
        detail = {
            "looks": looks,
            "checks": {name: asdict(check) for name, check in verdict.checks(evidence, plan).items()},
            "guardrails": {name: asdict(guardrail) for name, guardrail in seen.guardrails.items()},
            "follow_up_share": evidence.follow_up_share,
            "gained": [row for row in movers if row["change"] > 0],
            "lost": [row for row in movers if row["change"] < 0],
        }
        # A test of the labels takes the champion from both of its arms, so it stays small.
        share = 1.0 if window and not seen.verdict and experiment.challenger != LABELS else experiment.share
        progress = {"users": evidence.users, "exposed_on": first, "looked_on": today, "share": share}
        _record(loop, experiment, seen, decided_by, detail=detail, **progress)
        return experiments.get(loop, experiment.id)


def _exposed(day: Day, experiment: Experiment) -> bool:
    return day.day >= experiment.started_on and experiment.id in day.output.summary["counts"].get(
        "exposures", {}
    )


def _measure(loop: Loop, experiment: Experiment, earlier: list[Day], window: list[Day]) -> Summary:
    def write(folder: Path) -> Summary:
        log.info("Looking at %s", experiment.id)
        with loop.runner() as sql:
            days.read(sql, earlier + window)
            plan, prefix = Plan(**experiment.plan), f"{experiment.id}:"
            summary = measuring.measure(sql, "experiment", window[0].day, plan, prefix=prefix)
            arms = {"control": experiment.control, "treatment": experiment.treatment}
            versions = [
                ({arm: rendering.served(loop, arms[arm], one) for arm in arms}, rendering.rules_of(one).docs)
                for one in releases.history(loop)
                if one.experiment == experiment.id
            ]
            pages = sql.stream("experiments/pages", since=window[0].day, prefix=prefix)
            wrong = delivery.misdelivered(pages, versions)
            return summary | {"delivery": wrong, "movers": sql.rows("experiments/movers")}

    fingerprint = files.digest(VERSION, [day.output.fingerprint for day in earlier + window])
    return hops.guard(loop, Hop.EXPERIMENT_DATA, experiment.id, fingerprint, write).summary


def _ask_platform(
    loop: Loop, experiment: Experiment, evidence: verdict.Evidence, own: Look, last_chance: bool
) -> tuple[Look, str]:
    from clickloop.experiments import external

    chosen = loop.settings.experiment
    theirs, reason = None, "experiment.verdict_url is no longer set"
    if chosen.verdict_url:
        token = chosen.verdict_token.get_secret_value() if chosen.verdict_token else None
        theirs, reason = external.ask(
            chosen.verdict_url.get_secret_value(), token, loop.settings.name, experiment.id
        )
    if theirs == "win" and not (evidence.control.users and evidence.treatment.users):
        theirs, reason = None, "it says win, and no exposures in both arms show that the pins were served"
    return external.combine(own, theirs, reason, last_chance=last_chance), "external" if theirs else "gate"


def _record(
    loop: Loop, experiment: Experiment, seen: Look, decided_by: str = "gate", **progress: Any
) -> None:
    figures = {name: getattr(seen, name) for name in ("verdict", "reason", "lift", "low", "high")}
    with loop.lock("release"), loop.ledger.transaction():
        if not experiments.update(
            loop, experiment, **figures, decided_by=seen.verdict and decided_by, **progress
        ):
            return  # A person rolled it back during the look.
        if not seen.verdict:
            releases.issue(loop, f"{experiment.id} has its first exposures, or has passed its first checks.")
            return
        by = "the experiment platform" if decided_by == "external" else None
        loop.ledger.record("verdict", f"{experiment.id}: {seen.verdict}. {seen.reason}", by)
        wins = [*releases.standing(loop).wins, {"id": experiment.id, "on": str(loop.today())}]
        champion = releases.champion(loop) if experiment.challenger == LABELS else experiment.treatment
        promoted = releases.Standing(champion, wins) if seen.verdict == "win" else None
        releases.issue(loop, f"{experiment.id}'s verdict is {seen.verdict}.", promoted, by)
