"""Puts the next challenger before users, when the data is fresh and the labels are new."""

from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path

from clickloop.errors import Blocked, Waiting
from clickloop.experiments import override, verdict
from clickloop.steps import judgments, release, signals
from clickloop.store import days, experiments, files, hops, snapshots, tables
from clickloop.store.experiments import Experiment
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop

VERSION = 1
FRESH_DAYS = 3
# Labels count as new once this share of the pins that they would move is untried.
NEW_SHARE = 0.5


def push(loop: Loop, today: date) -> Experiment:
    """Start an experiment and publish it, or raise `Waiting` with the reason."""
    with loop.lock("writer"):
        loop.advance(today)
        champion = _open_for_challenge(loop)
        try:
            experiment = _start(loop, today, champion)
        except (Waiting, Blocked) as reason:
            loop.ledger.set("push_waits", str(reason))
            raise
    release.publish(loop)
    return experiment


def _start(loop: Loop, today: date, champion: str | None) -> Experiment:
    signals.refresh(loop)
    _require_fresh_days(loop, today)
    snapshot, live = judgments.judge(loop, today), release.pins(loop, champion)
    challenger = _override(loop, snapshot, champion)
    pins = override.read(challenger.path)
    _require_new_labels(loop, snapshot, _moves(pins, live))
    plan = _plan(loop, snapshot, today, override.changed_queries(pins, live))

    with loop.lock("release"), loop.ledger.transaction():
        if _open_for_challenge(loop) != champion:
            raise Waiting("The champion changed while the challenger was built.")
        number = loop.ledger.next_number("e")
        values = {
            "id": f"e{number}",
            "number": number,
            "challenger": "override",
            "snapshot": snapshot.id,
            "treatment": challenger.id,
            "control": champion,
            # Fresh for each experiment, yet the same when the same history is replayed.
            "salt": files.digest(loop.settings.name, number, today, pins)[:12],
            "plan": asdict(plan),
            "started_on": today,
            "reason": verdict.decide(verdict.Evidence(days=0), plan).reason,
        }
        loop.ledger.run(tables.experiments.insert().values(**values, running=True, users=0))
        loop.ledger.set("push_waits", False)
        experiments.issue(loop, champion, f"e{number} starts, with the labels of {snapshot.id}.")
    return experiments.get(loop, f"e{number}")


def _open_for_challenge(loop: Loop) -> str | None:
    if reason := experiments.why_no_push(loop):
        raise Waiting(reason)
    return experiments.champion(loop)


def _require_fresh_days(loop: Loop, today: date) -> None:
    first = next((day.day for day in days.built(loop) if day.searches), today)
    span = min(loop.settings.judgments.window_days, (today - first).days)
    ages = [(today - day.day).days for day in days.usable(loop, today)]
    if not ages:
        judgments.judge(loop, today)  # Raises with the cause.
    if 1 not in ages:
        raise Waiting(
            f"A push needs yesterday, {today - timedelta(1)}, to have passed. "
            f"The newest passed day is {today - timedelta(min(ages))}."
        )
    if len(ages) < FRESH_DAYS:
        raise Waiting(f"A push needs {FRESH_DAYS} passed days, and there are {len(ages)}.")
    if (passed := sum(age <= span for age in ages)) < span / 2:
        raise Waiting(f"A push needs half of the last {span} days to have passed, and {passed} have.")


def _override(loop: Loop, snapshot: Output, champion: str | None) -> Output:
    confidence = loop.settings.override.confidence
    fingerprint = files.digest(VERSION, snapshot.id, champion, confidence)
    unchanged = Waiting(
        f"The labels of {snapshot.id} support no change to what users see, so there is nothing to test, "
        "and training waits. More traffic may change that."
    )
    if loop.ledger.get("nothing_to_push") == fingerprint:
        raise unchanged

    def write(folder: Path) -> Summary:
        with loop.sql() as sql:
            snapshots.read(sql, snapshot)
            rows = sql.rows("experiments/contenders", depth=override.DEPTH, query=None)
        summary = override.write(rows, release.pins(loop, champion), confidence, folder)
        if not summary["changed_queries"]:
            loop.ledger.set("nothing_to_push", fingerprint)
            raise unchanged
        return summary | {"confidence": confidence}

    return hops.guard(loop, Hop.OVERRIDE, snapshot.id, fingerprint, write)


def _moves(pins: override.Pins, live: override.Pins) -> set[tuple[str, str]]:
    """The (query, document) pairs whose pins a challenger adds, shifts or removes."""

    def places(ranking: override.Pins) -> set[tuple[str, int, str]]:
        return {(query, place, doc) for query, docs in ranking.items() for place, doc in enumerate(docs)}

    return {(query, doc) for query, _, doc in places(pins) ^ places(live)}


def _require_new_labels(loop: Loop, snapshot: Output, moves: set[tuple[str, str]]) -> None:
    """Tomorrow's labels are nearly today's. Retests would hurt users again, and in time win by chance."""
    tried: set[tuple[str, str]] = set()
    for past in reversed(
        experiments.history(loop, tables.experiments.c.number > (loop.ledger.get("retest_through") or 0))
    ):
        if past.verdict == "win":
            break
        if hops.get(loop, past.snapshot).summary["settings"] == snapshot.summary["settings"]:
            tried |= _moves(release.pins(loop, past.treatment), release.pins(loop, past.control))
            if len(moves - tried) < NEW_SHARE * len(moves):
                raise Waiting(
                    f"The labels are much the same as those of {past.id}, whose verdict was {past.verdict}. "
                    "They wait until they or the settings change. If the cause is fixed, "
                    "run `clickloop resume`."
                )


def _plan(loop: Loop, snapshot: Output, today: date, changed: list[str]) -> verdict.Plan:
    import pyarrow as pa

    window = [day for day in days.usable(loop, today) if str(day.day) in snapshot.summary["days"]]
    with loop.sql() as sql:
        days.read(sql, window)
        sql.register("changed", pa.table({"query": changed}))
        users = sql.rows("experiments/audience")[0]["users"]
    chosen, clicks = loop.settings.experiment, loop.settings.judgments
    tuned_for = max(round(users / len(window) * chosen.max_days / 2), 2 * verdict.MIN_USERS)
    return verdict.Plan(
        chosen.min_days,
        chosen.max_days,
        chosen.alpha,
        tuned_for,
        clicks.short_dwell_seconds,
        clicks.long_dwell_seconds,
    )
