"""Measures the newest judgments against outside labels, or the live ranking against them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clickloop.errors import BadInput
from clickloop.judgments import evaluation, labels
from clickloop.steps import contenders, judgments, proposal
from clickloop.store import days, snapshots
from clickloop.store.hops import Output
from clickloop.store.loop import Loop

QUALITY_DEPTH = 10


@dataclass(frozen=True)
class Comparison:
    snapshot: str
    queries: int
    labelled_queries: int
    judged_share: float
    scores: dict[str, dict[str, evaluation.Score]]


def against_labels(loop: Loop, path: Path) -> Comparison:
    """Over the labelled queries that the window holds. The override is the one these judgments would push."""
    with loop.lock("writer"), loop.sql() as sql:
        given = labels.read(sql, path, loop.scratch)
        snapshot = judgments.judge(loop)
        snapshots.read(sql, snapshot)
        sql.db.register("labels", given)
        rows = sql.arrow("judgments/labelled").to_pandas()
        choose = proposal.supported(loop)
        pins = {key: own for lists in contenders.read(loop, snapshot) for key, own in choose(lists).items()}
    if not (rows["place"].notna() & (rows["label"] > 0)).any():
        query, doc_id, _ = given.iloc[0]
        raise BadInput(
            f"No result in the log has a positive label in {path}. "
            f"Labels must name the log's query texts and ids, and these are like {query!r} and {doc_id!r}."
        )
    places = {(query, pin.doc_id): at - len(own) for query, own in pins.items() for at, pin in enumerate(own)}
    pinned = [
        places.get((query, doc), place) for query, doc, place in rows[["query", "doc_id", "place"]].to_numpy()
    ]
    rankings = {
        "logged": -rows["place"],
        "judgments": rows["grade"],
        "override": -rows.assign(place=pinned)["place"],
    }
    return Comparison(
        snapshot.id,
        queries=rows["query"].nunique(),
        labelled_queries=given["query"].nunique(),
        judged_share=float(rows["grade"].notna().mean()),
        scores=evaluation.compare(rows, rankings, "logged"),
    )


def live_quality(loop: Loop, snapshot: Output | None = None) -> list[dict[str, Any]]:
    """For each day of the window, the NDCG of what was shown and of the engine's own order."""
    snapshot = snapshot or judgments.judge(loop)
    with loop.lock("files", shared=True), loop.sql() as sql:
        if not (window := days.of(snapshot, days.built(loop))):
            return []
        snapshots.read(sql, snapshot)
        days.read(sql, window)
        return sql.rows("judgments/quality", depth=QUALITY_DEPTH)
