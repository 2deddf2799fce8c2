"""What a person can do to the loop. Each step waits only for the short publishing lock."""

from dataclasses import replace
from datetime import date, timedelta

from clickloop.errors import BadInput, Refused
from clickloop.steps import release
from clickloop.store import days, experiments, releases
from clickloop.store.experiments import AA, Queued
from clickloop.store.ledger import actor
from clickloop.store.loop import Loop


def rollback(loop: Loop, to: str | None = None, *, seen: str | None = None) -> None:
    """End the running experiment and pause pushes. With `to`, also restore that release's champion.

    `seen` is the experiment that the person confirmed ending, or empty for none.
    """
    with loop.lock("release"), loop.ledger.transaction():
        running = experiments.running(loop)
        if seen is not None and seen != (running.id if running else ""):
            change = f"{running.id} has started" if running else f"{seen} has had its verdict"
            raise Refused(f"{change} since this page was opened. Look again, then confirm.")
        if loop.ledger.get("paused") and loop.ledger.get("exploration"):
            loop.ledger.record("exploration", "Ended by a rollback.")
        before = releases.standing(loop)
        known = {None: before} | {one.id: one for one in releases.history(loop)}
        if to not in known:
            raise BadInput(f"There is no release {to}. `clickloop status` lists them.")
        if known[to].champion != before.champion:
            # The days of the withdrawn champion must not count against the restored one.
            last = max([loop.today() or date.min, *(built.day for built in days.built(loop))])
            loop.ledger.set("restored_on", str(last + timedelta(1)))
        stop(loop, f"Rolled back by {actor()}.", known[to])
        # Nothing showed these wins to be wrong, so once pushes resume their labels may be tested again.
        _allow_retests(loop, [win["id"] for win in before.wins if win not in known[to].wins])
    release.publish(loop)


def off(loop: Loop) -> None:
    """Give everyone the engine's order, and keep the champion for `resume`."""
    with loop.lock("release"), loop.ledger.transaction():
        loop.ledger.set("off", True)
        stop(loop, f"Switched off by {actor()}.")
    release.publish(loop)


def stop(loop: Loop, reason: str, restored: releases.Standing | None = None, by: str | None = None) -> None:
    """Call this under the `release` lock, in a transaction."""
    if running := experiments.running(loop):
        experiments.update(loop, running, verdict="inconclusive", reason=reason, decided_by=by or actor())
        loop.ledger.record("verdict", f"{running.id}: inconclusive. {reason}", by)
    loop.ledger.set("exploration", False)
    releases.issue(loop, reason, restored, by)
    pause(loop, reason, by)


def pause(loop: Loop, reason: str | None = None, by: str | None = None) -> None:
    """Stop new pushes. A running experiment goes on."""
    with loop.lock("release"), loop.ledger.transaction():
        if not loop.ledger.get("paused"):
            loop.ledger.set("paused", reason or f"Paused by {actor()}.")
            loop.ledger.record("pause", reason or "", by)


def resume(loop: Loop, *, retest: bool = False) -> None:
    """A person says that the cause is fixed. Labels that were fairly tested come back only with `retest`."""
    with loop.lock("release"), loop.ledger.transaction():
        standing = [win["id"] for win in releases.standing(loop).wins]
        unfair = [
            past.id
            for past in experiments.history(loop)
            if past.verdict and past.id not in standing and (retest or not past.fairly_tested)
        ]
        _allow_retests(loop, unfair)
        for key in ("paused", "off", "push_waits", "turned_down", "exploration_stopped"):
            loop.ledger.set(key, False)
        loop.ledger.record("resume", "Labels that did not win may be tested again." * retest)
        releases.issue(loop, f"Resumed by {actor()}.")
    release.publish(loop)


def _allow_retests(loop: Loop, ids: list[str]) -> None:
    loop.ledger.set("may_retest", sorted({*ids, *(loop.ledger.get("may_retest") or [])}))


def queue_aa(loop: Loop) -> None:
    with loop.lock("release"), loop.ledger.transaction():
        experiments.enqueue(loop, Queued(AA, approved=True))
        loop.ledger.set("push_waits", "An A/A run is queued. The next run will start it.")
        loop.ledger.record("queue", "An A/A run.")


def awaiting_review(loop: Loop) -> Queued | None:
    return next((entry for entry in experiments.queued(loop) if entry.approved is None), None)


def review(loop: Loop, output: str, *, approved: bool, by: str | None = None) -> None:
    """The answer is for this very challenger, so that a late one cannot approve its successor."""
    with loop.lock("release"), loop.ledger.transaction():
        entry = next((entry for entry in experiments.queued(loop) if entry.output == output), None)
        # An answer from Airflow may be to a question that the command line has settled since.
        if not entry or (by and entry.approved is not None):
            raise Refused(f"{output} is not waiting for approval. `clickloop status` says what is.")
        experiments.enqueue(loop, replace(entry, approved=approved))
        if not approved:
            experiments.turn_down(loop, entry)
        loop.ledger.set("push_waits", False)
        loop.ledger.record("approve" if approved else "reject", output, by)
