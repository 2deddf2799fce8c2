"""The lists that pins go over: the engine's order, or that of a model or boosts which have won."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

from clickloop.errors import Waiting
from clickloop.experiments import override
from clickloop.experiments.override import Lists
from clickloop.steps import rendering
from clickloop.store import days, releases, snapshots
from clickloop.store.experiments import BOOSTS, MODEL, Ranking
from clickloop.store.hops import Output
from clickloop.store.loop import Loop

QUERIES_A_PART = 10_000


def read(
    loop: Loop, snapshot: Output, queries: Sequence[str] | None = None, over: Ranking | None = None
) -> Iterator[Lists]:
    """A query at a time: of those named, or of all that could have pins. By default, over the champion."""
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
            days.read(sql, since)
            for name in (
                "experiments/served/lists",
                "judgments/usual_orders",
                "experiments/served/pages_under",
            ):
                sql.view(name)
        bar = NormalDist().inv_cdf(loop.settings.override.confidence)
        rules, named = rendering.rules(loop), queries is not None
        sql.register("named", pa.table({"query": pa.array(queries or [], pa.string())}))
        sql.table("experiments/contested_pages", named=named, bar=bar, per_part=QUERIES_A_PART)
        sql.table("experiments/contested_judgments")
        for [part] in sql.db.execute("select distinct part from contested_pages order by part").fetchall():
            rows = sql.stream("experiments/contenders", depth=override.DEPTH, part=part, named=named)
            yield from override.by_query(rows, rules)


def _days_reordered(loop: Loop, snapshot: Output, ranking: Ranking) -> list[days.Day]:
    """Under a model or boosts, the snapshot's days since the last win show what pins go over."""
    if not _reorders(loop, ranking):
        return []
    since = releases.serving_since(loop)
    return [day for day in days.of(snapshot, days.built(loop)) if day.day >= since]


def _reorders(loop: Loop, ranking: Ranking) -> bool:
    return not {MODEL, BOOSTS}.isdisjoint(releases.in_use(ranking, releases.switches(loop)))


def await_signals(loop: Loop, snapshot: Output, champion: Ranking) -> None:
    if _reorders(loop, champion) and not _days_reordered(loop, snapshot, champion):
        raise Waiting("New pins wait for a day's signals under the new champion, whose order they go over.")
