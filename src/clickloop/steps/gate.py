"""The daily look at the running experiment."""

import logging
from dataclasses import asdict
from datetime import date
from pathlib import Path

from clickloop.errors import Blocked
from clickloop.experiments import delivery, verdict
from clickloop.experiments.statistics import Arm
from clickloop.experiments.verdict import Evidence, Look, Plan
from clickloop.steps import release, signals
from clickloop.store import days, experiments, files, hops
from clickloop.store.experiments import Experiment
from clickloop.store.hops import Hop, Summary
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
VERSION = 1


def look(loop: Loop, today: date) -> Experiment | None:
    """Look at the days before `today`. A verdict and the release that follows from it commit together."""
    with loop.lock("writer"):
        loop.advance(today)
        if not (experiment := experiments.running(loop)):
            return None
        signals.refresh(loop)
        try:
            summary = _measure(loop, experiment, today)
        except Blocked as error:
            over = today >= experiment.ends_on
            _record(loop, experiment, Look("invalid" if over else None, str(error)))
            raise
        exposed_on = date.fromisoformat(summary["first_day"]) if summary else None
        evidence = Evidence(
            (today - (exposed_on or experiment.started_on)).days,
            Arm(**summary.get("control", {})),
            Arm(**summary.get("treatment", {})),
            summary.get("users_in_both", 0),
            summary.get("delivery", {}),
        )
        seen = verdict.decide(evidence, Plan(**experiment.plan))
        _record(loop, experiment, seen, users=evidence.users, exposed_on=exposed_on, looked_on=today)
        return experiments.get(loop, experiment.id)


def _measure(loop: Loop, experiment: Experiment, today: date) -> Summary:
    """The checked summary of the experiment's passed days. Empty while nobody has been exposed."""
    plan, prefix = Plan(**experiment.plan), f"{experiment.id}:"
    exposed = [
        day
        for day in days.usable(loop, today)
        if day.day >= experiment.started_on
        and experiment.id in day.output.summary["counts"].get("exposures", {})
    ]
    window = [day for day in exposed if (day.day - exposed[0].day).days < plan.max_days]
    if not window:
        return {}

    def write(folder: Path) -> Summary:
        log.info("Looking at %s", experiment.id)
        with loop.sql() as sql:
            days.read(sql, window)
            sql.table(
                "judgments/reactions",
                clicks_only=False,
                policy="uncontradicted",
                short_dwell=plan.short_dwell,
                long_dwell=plan.long_dwell,
            )
            sql.table("experiments/exposed", prefix=prefix)
            arms = {row.pop("arm"): row for row in sql.rows("experiments/arms", cap=verdict.USER_CAP)}
            pins = (release.pins(loop, arm) for arm in (experiment.control, experiment.treatment))
            wrong = delivery.misdelivered(sql.rows("experiments/pages"), *pins)
            return sql.rows("experiments/summary")[0] | arms | {"delivery": wrong}

    fingerprint = files.digest(VERSION, [day.output.fingerprint for day in window])
    return hops.guard(loop, Hop.EXPERIMENT_DATA, experiment.id, fingerprint, write).summary


def _record(loop: Loop, experiment: Experiment, seen: Look, **progress: object) -> None:
    with loop.lock("release"), loop.ledger.transaction():
        if not experiments.update(loop, experiment, **asdict(seen), **progress):
            return  # A person rolled it back during the look.
        if seen.verdict:
            champion = experiment.treatment if seen.verdict == "win" else experiment.control
            experiments.issue(loop, champion, f"{experiment.id}: {seen.verdict}. {seen.reason}")
        elif experiments.get(loop, experiment.id).ends_on != experiment.ends_on:
            experiments.issue(
                loop, experiment.control, f"{experiment.id}'s clock starts at its first exposure."
            )
