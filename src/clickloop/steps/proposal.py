"""Makes overrides from the newest labels: the next challenger, and the champion less its expired pins."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from clickloop.errors import BadInput, Waiting
from clickloop.experiments import override
from clickloop.experiments.override import Lists, Pin
from clickloop.steps import contenders, features, judgments, release, rendering, retests, signals
from clickloop.store import days, experiments, files, hops, releases, snapshots
from clickloop.store.experiments import OVERRIDE, Ranking
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop_client.rules import query_of

log = logging.getLogger(__name__)
VERSION = 2
FRESH_DAYS = 3
Choose = Callable[[Lists], dict[str, list[Pin]]]


def fresh_snapshot(loop: Loop, today: date) -> Output:
    """Only fresh, checked data changes what users see."""
    first = next((day.day for day in signals.refresh(loop).days if day.searches), today)
    span = min(loop.settings.judgments.window_days, (today - first).days)
    ages = [(today - day.day).days for day in days.usable(loop, today)]
    snapshot = judgments.judge(loop, today)
    if 1 not in ages:
        raise Waiting(
            f"A push needs yesterday, {today - timedelta(1)}, to have passed. "
            f"The newest passed day is {today - timedelta(min(ages))}."
        )
    if len(ages) < FRESH_DAYS:
        raise Waiting(f"A push needs {FRESH_DAYS} passed days, and there are {len(ages)}.")
    if (passed := sum(age <= span for age in ages)) < span / 2:
        raise Waiting(f"A push needs half of the last {span} days to have passed, and {passed} have.")
    return snapshot


def propose(loop: Loop, snapshot: Output, champion: Ranking) -> Output:
    """The override that these labels support, or `Waiting` if it is not worth testing."""
    contenders.await_signals(loop, snapshot, champion)
    if not (made := _override(loop, "challenger", snapshot, champion, partial(supported, loop))):
        raise Waiting(
            f"The labels of {snapshot.id} support no change to what users see, so there is nothing to test, "
            "and training waits. More traffic may change that."
        )
    retests.require_new(loop, made, champion)
    return made


def against_engine(loop: Loop, snapshot: Output) -> Output | None:
    """All the pins that these labels support, to be tested against the engine's bare order."""
    return _override(loop, "labels", snapshot, {}, partial(supported, loop))


def supported(loop: Loop) -> Choose:
    live = rendering.pins(loop, releases.champion(loop))
    return partial(override.propose, live=live, confidence=loop.settings.override.confidence)


def expire(loop: Loop, snapshot: Output) -> None:
    """Drop the champion's pins that no click in the window renews. They have no traffic to test with."""
    if OVERRIDE not in (champion := releases.champion(loop)):
        return
    if made := _override(loop, "renewal", snapshot, champion, lambda: _renewing(loop, champion, {})):
        with loop.lock("release"), loop.ledger.transaction():
            if releases.champion(loop) == champion and not experiments.running(loop):
                reason = (
                    f"Pins of {made.summary['changed_queries']} queries expired for want of fresh evidence."
                )
                wins = releases.standing(loop).wins
                releases.issue(loop, reason, releases.Standing(champion | {OVERRIDE: made.id}, wins))
        release.publish(loop)


def under(loop: Loop, model: Output, snapshot: Output, champion: Ranking) -> Output | None:
    """The champion's pins, less those that this model makes needless. None if it needs them all."""

    def still_needed() -> Choose:
        from clickloop.experiments import retiring
        from clickloop.training import scoring

        live = rendering.pins(loop, champion)
        known = features.candidates(loop, sorted(key for key in live if key == query_of(key)))
        if known.empty:
            raise Waiting
        noon = features.noon(date.fromisoformat(snapshot.summary["last_day"]))
        with loop.sql() as sql:
            snapshots.read(sql, snapshot)
            sql.db.register(
                "scores", scoring.score(model.path, known, noon, {}, Path("The source of features"))
            )
            scored = sql.arrow("experiments/scored").to_pandas()
        trimmed = retiring.trim(scored, live, snapshot.summary.get("parameters") or {})
        return _renewing(loop, champion, trimmed)

    if OVERRIDE in champion:
        with suppress(BadInput):  # Without features the model is still worth testing, under all the pins.
            return _override(loop, f"under {model.id}", snapshot, champion, still_needed)
    return None


def _renewing(loop: Loop, champion: Ranking, trimmed: dict[str, list[Pin]]) -> Choose:
    pins = override.reasons(hops.get(loop, champion[OVERRIDE]).path) | trimmed
    return lambda lists: {
        key: kept for key, results in lists.items() if (kept := override.renew(pins.get(key, ()), results))
    }


def _override(
    loop: Loop, purpose: str, snapshot: Output, champion: Ranking, chooser: Callable[[], Choose]
) -> Output | None:
    """None if it would change nothing."""
    settings = {
        "judgments": snapshot.summary["settings"],
        "override": loop.settings.override.model_dump(mode="json"),
    }
    fingerprint = files.digest(VERSION, purpose, snapshot.id, champion, settings)
    if loop.ledger.get(f"unchanged:{purpose}") == fingerprint:
        return None

    def write(folder: Path) -> Summary:
        log.info("Choosing pins from %s", snapshot.id)
        lists = contenders.read(loop, snapshot, over=champion)
        summary = override.write(lists, chooser(), rendering.pins(loop, champion), folder)
        if not summary["changed_queries"]:
            raise Waiting
        return summary | {"settings": settings}

    try:
        return hops.guard(loop, Hop.OVERRIDE, snapshot.id, fingerprint, write)
    except Waiting:
        loop.ledger.set(f"unchanged:{purpose}", fingerprint)
        return None
