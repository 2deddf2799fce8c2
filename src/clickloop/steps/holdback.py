"""Measures the champion against the users who keep the engine's order, and rolls it back if it does harm."""

from dataclasses import asdict
from datetime import date
from pathlib import Path

from clickloop.experiments import measuring, verdict
from clickloop.experiments.verdict import Plan
from clickloop.steps import control, signals
from clickloop.steps.gate import EARLIER_DAYS
from clickloop.store import days, files, hops, releases
from clickloop.store.hops import Hop, Summary
from clickloop.store.loop import Loop

VERSION = 1
LONGEST_DAYS = 91
# Fixed, as the interval needs it to be. It is narrowest at this many users, and stays valid at any number.
TUNED_FOR = 50_000


def watch(loop: Loop, today: date) -> str | None:
    """What the champion has earned since it began to serve, if anyone has been held back."""
    with loop.lock("writer"):
        if not (champion := releases.champion(loop)):
            return None
        signals.refresh(loop)
        since, usable = date.fromisoformat(loop.ledger.get("champion_since")), days.usable(loop, today)
        window = [day for day in usable if day.day >= since and "held_back" in day.output.summary["counts"]]
        if not (window := window[-LONGEST_DAYS:]):
            return None
        earlier = [day for day in usable if 0 < (since - day.day).days <= EARLIER_DAYS]
        clicks = loop.settings.judgments
        plan = Plan(
            1,
            1,
            loop.settings.experiment.alpha,
            TUNED_FOR,
            clicks.short_dwell_seconds,
            clicks.long_dwell_seconds,
        )

        def write(folder: Path) -> Summary:
            with loop.sql() as sql:
                days.read(sql, earlier + window)
                return measuring.measure(sql, "holdback", since, plan)

        fingerprint = files.digest(VERSION, plan, since, [day.output.fingerprint for day in earlier + window])
        summary = hops.guard(loop, Hop.EXPERIMENT_DATA, "holdback", fingerprint, write).summary
        evidence = measuring.evidence(summary, len(window))
        seen = verdict.compare(evidence, plan)
        reason = (
            f"{evidence.control.users} users have been held back, "
            f"and a measurement needs {verdict.MIN_USERS}."
        )
        if seen.lift is not None:
            reason = (
                f"Against the engine's order, the champion has changed success by {seen.lift:+.1%} "
                f"({seen.low:+.1%} to {seen.high:+.1%}) on the searches that it affects, since {since}."
            )
        measured = {
            "since": str(since),
            "users": evidence.control.users,
            "lift": seen.lift,
            "interval": None if seen.lift is None else [seen.low, seen.high],
            "guardrails": {name: asdict(guardrail) for name, guardrail in seen.guardrails.items()},
        }
        with loop.lock("release"), loop.ledger.transaction():
            if releases.champion(loop) != champion:
                return None  # A person changed it meanwhile.
            if seen.verdict == "lose":
                reason = f"The holdback shows harm, so the champion was rolled back. {seen.reason}"
                control.stop(loop, reason, {}, by="the holdback")
            loop.ledger.set("holdback", measured | {"reason": reason})
        return reason
