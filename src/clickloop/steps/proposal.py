"""Makes overrides from the newest labels: the next challenger, and the champion less its expired pins."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from clickloop.errors import BadInput, Waiting
from clickloop.experiments import override
from clickloop.experiments.override import Pin, Pins, Result
from clickloop.steps import features, judgments, release, rendering, signals
from clickloop.store import days, experiments, files, hops, releases, snapshots
from clickloop.store.experiments import BOOSTS, MODEL, OVERRIDE, Ranking
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop_client.rules import query_of

VERSION = 2
FRESH_DAYS = 3
# Labels count as new once this share of the pins that they would move is untried.
NEW_SHARE = 0.5

Lists = dict[str, list[Result]]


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


def contenders(loop: Loop, snapshot: Output, query: str | None = None, over: Ranking | None = None) -> Lists:
    """The lists that pins go over: the champion's, unless another ranking is named."""
    import pyarrow as pa

    standing = releases.standing(loop)
    live = rendering.pins(loop, standing.champion)
    pinned = [{"key": key, "doc_id": doc, "place": at} for key in live for at, doc in enumerate(live[key], 1)]
    schema = pa.schema({"key": pa.string(), "doc_id": pa.string(), "place": pa.int64()})
    with loop.sql() as sql:
        snapshots.read(sql, snapshot, "segment_orders", "explored")
        sql.register("live", pa.Table.from_pylist(pinned, schema))
        sql.view("experiments/engine/pages_under")
        if since := _days_reordered(loop, snapshot, standing.champion if over is None else over):
            sql.read("logged", [day.table("searches") for day in since])
            sql.register(
                "window_days", pa.table({"day": [day.day for day in since], "recency": [1] * len(since)})
            )
            for name in (
                "experiments/served/searches",
                "judgments/usual_orders",
                "experiments/served/pages_under",
            ):
                sql.view(name)
        rows = sql.rows("experiments/contenders", depth=override.DEPTH, query=query)
    return override.by_query(rows, rendering.rules(loop))


def _days_reordered(loop: Loop, snapshot: Output, ranking: Ranking) -> list[days.Day]:
    """Under a model or boosts, the snapshot's days since the last win show what pins go over."""
    if not _reorders(loop, ranking):
        return []
    since = str(releases.serving_since(loop))
    return [
        day for day in days.built(loop) if since <= str(day.day) and str(day.day) in snapshot.summary["days"]
    ]


def _reorders(loop: Loop, ranking: Ranking) -> bool:
    return bool(
        (MODEL in ranking and loop.settings.training.serving)
        or (BOOSTS in ranking and loop.settings.boosts.enabled)
    )


def propose(loop: Loop, snapshot: Output, champion: Ranking) -> Output:
    """The override that these labels support, or `Waiting` if it is not worth testing."""
    if _reorders(loop, champion) and not _days_reordered(loop, snapshot, champion):
        raise Waiting("New pins wait for a day's signals under the new champion, whose order they go over.")
    if not (made := _override(loop, "challenger", snapshot, champion, _chooser(loop))):
        raise Waiting(
            f"The labels of {snapshot.id} support no change to what users see, so there is nothing to test, "
            "and training waits. More traffic may change that."
        )
    _require_new_labels(loop, made, _moves(override.read(made.path), rendering.pins(loop, champion)))
    return made


def against_engine(loop: Loop, snapshot: Output) -> Output | None:
    """All the pins that these labels support, to be tested against the engine's bare order."""
    return _override(loop, "labels", snapshot, {}, _chooser(loop))


def _chooser(loop: Loop) -> Callable[[Lists], dict[str, list[Pin]]]:
    live = rendering.pins(loop, releases.champion(loop))
    return lambda lists: override.propose(lists, live, loop.settings.override.confidence)


def expire(loop: Loop, snapshot: Output) -> None:
    """Drop the champion's pins that no click in the window renews. They have no traffic to test with."""
    if OVERRIDE not in (champion := releases.champion(loop)):
        return

    live = override.reasons(hops.get(loop, champion[OVERRIDE]).path)
    if made := _override(loop, "renewal", snapshot, champion, lambda lists: _renewed(live, lists)):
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

    def still_needed(lists: Lists) -> dict[str, list[Pin]]:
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
        return _renewed(override.reasons(hops.get(loop, champion[OVERRIDE]).path) | trimmed, lists)

    # Without features the model is still worth testing, under all the pins.
    with suppress(BadInput):
        return (
            _override(loop, f"under {model.id}", snapshot, champion, still_needed)
            if OVERRIDE in champion
            else None
        )
    return None


def _renewed(pins: dict[str, list[Pin]], lists: Lists) -> dict[str, list[Pin]]:
    return {
        key: kept
        for key in sorted(pins.keys() & lists.keys())
        if (kept := override.renew(pins[key], lists[key]))
    }


def _override(
    loop: Loop,
    purpose: str,
    snapshot: Output,
    champion: Ranking,
    choose: Callable[[Lists], dict[str, list[Pin]]],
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
        lists = contenders(loop, snapshot, over=champion)
        summary = override.write(choose(lists), lists, rendering.pins(loop, champion), folder)
        if not summary["changed_queries"]:
            raise Waiting
        return summary | {"settings": settings}

    try:
        return hops.guard(loop, Hop.OVERRIDE, snapshot.id, fingerprint, write)
    except Waiting:
        loop.ledger.set(f"unchanged:{purpose}", fingerprint)
        return None


def _moves(pins: Pins, live: Pins) -> set[tuple[str, str]]:
    """The (query, document) pairs whose pins a challenger adds, shifts or removes."""

    def places(ranking: Pins) -> set[tuple[str, int, str]]:
        return {(query, place, doc) for query, docs in ranking.items() for place, doc in enumerate(docs)}

    return {(query, doc) for query, _, doc in places(pins) ^ places(live)}


def _require_new_labels(loop: Loop, made: Output, moves: set[tuple[str, str]]) -> None:
    """Tomorrow's labels are nearly today's. Retests would hurt users again, and in time win by chance.

    A query that repeats any tried move counts as tried, since new evidence keeps adding pins beside old ones.
    """
    tried: set[str] = set()
    allowed = [*(loop.ledger.get("may_retest") or []), *(win["id"] for win in releases.standing(loop).wins)]
    for past in reversed(experiments.history(loop)):
        if past.challenger != OVERRIDE or past.id in allowed:
            continue
        longer = past.verdict == "inconclusive" and past.plan["max_days"] < loop.settings.experiment.max_days
        if longer or hops.get(loop, past.treatment[OVERRIDE]).summary["settings"] != made.summary["settings"]:
            continue
        old = _moves(rendering.pins(loop, past.treatment), rendering.pins(loop, past.control))
        tried |= {query for query, _ in old & moves}
        if sum(query not in tried for query, _ in moves) < NEW_SHARE * len(moves):
            outcome = "win was rolled back" if past.verdict == "win" else f"verdict was {past.verdict}"
            raise Waiting(
                f"The labels are much the same as those of {past.id}, whose {outcome}. "
                "They wait until they or the settings change. "
                f"If the cause is fixed, run `clickloop resume{' --retest' * past.fairly_tested}`."
            )
