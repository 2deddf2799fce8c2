"""Measures the champion against the users who keep the engine's order, and rolls it back if it does harm."""

import logging
from dataclasses import asdict
from datetime import date
from pathlib import Path

from clickloop.experiments import measuring, verdict
from clickloop.experiments.verdict import Look, Plan
from clickloop.steps import control, signals
from clickloop.steps.gate import EARLIER_DAYS
from clickloop.store import days, files, hops, releases
from clickloop.store.hops import Hop, Summary
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
VERSION = 1
LONGEST_DAYS = 91
# Fixed, as the interval needs it to be. It is narrowest at this many users, and stays valid at any number.
TUNED_FOR = 50_000


def watch(loop: Loop, today: date) -> str | None:
    """What the champion has earned since it began to serve, if anyone has been held back."""
    with loop.lock("writer"):
        if not (before := releases.newest(loop)) or not before.wins:
            return None
        signals.refresh(loop)
        since, first = (releases.serving_since(loop, at) for at in (-1, 0))
        users, gain = _compare(loop, "holdback", since, today)
        # A return can come several wins after its search, so harm is also sought back to the first win.
        _, overall = (
            _compare(loop, "holdback since the first win", first, today) if first < since else (users, gain)
        )
        harm = next((seen for seen in (gain, overall) if seen.verdict == "lose"), None)
        if not users and not harm:
            return None
        reason = f"{users} users have been held back, and a measurement needs {verdict.MIN_USERS}."
        if gain.lift is not None:
            reason = (
                f"Against the engine's order, the champion has changed success by {gain.lift:+.1%} "
                f"({gain.low:+.1%} to {gain.high:+.1%}) on the searches that it affects, since {since}."
            )
        measured = {
            "since": str(since),
            "users": users,
            "lift": gain.lift,
            "interval": None if gain.lift is None else [gain.low, gain.high],
            "guardrails": {name: asdict(guardrail) for name, guardrail in gain.guardrails.items()},
        }
        with loop.lock("release"), loop.ledger.transaction():
            if releases.champion(loop) != before.champion:
                return None  # A person changed it meanwhile.
            if harm:
                reason = f"The holdback shows harm, so the champion was rolled back. {harm.reason}"
                control.stop(loop, reason, releases.Standing({}, []), by="the holdback")
            loop.ledger.set("holdback", measured | {"reason": reason})
        return reason


def _compare(loop: Loop, key: str, since: date, today: date) -> tuple[int, Look]:
    """The users held back from a day on, and how the others have fared against them."""
    usable, clicks = days.usable(loop, today), loop.settings.judgments
    plan = Plan(
        1, 1, loop.settings.experiment.alpha, TUNED_FOR, clicks.short_dwell_seconds, clicks.long_dwell_seconds
    )
    window = [day for day in usable if day.day >= since and "held_back" in day.output.summary["counts"]]
    read = [day for day in usable if 0 < (since - day.day).days <= EARLIER_DAYS] + window[-LONGEST_DAYS:]

    def write(folder: Path) -> Summary:
        log.info("Looking at the %s", key)
        with loop.runner() as sql:
            days.read(sql, read)
            return measuring.measure(sql, "holdback", since, plan)

    fingerprint = files.digest(VERSION, plan, since, [day.output.fingerprint for day in read])
    summary = hops.guard(loop, Hop.EXPERIMENT_DATA, key, fingerprint, write).summary if window else {}
    evidence = measuring.evidence(summary, len(window))
    return evidence.control.users, verdict.compare(evidence, plan)
