"""One query's judgments, and why each document is pinned or is not."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clickloop.errors import Refused
from clickloop.experiments import override
from clickloop.experiments.override import Pin, Result
from clickloop.judgments.beta import Beta
from clickloop.steps import contenders, judgments, rendering
from clickloop.store import experiments, releases, snapshots
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql
from clickloop_client import normalize


@dataclass(frozen=True)
class Document:
    """`interval` holds the grade with 90% probability. `engine_rank` is in the engine's usual list."""

    doc_id: str
    segment: str | None
    grade: float
    interval: tuple[float, float]
    clicks: float
    examines: float
    engine_rank: int | None
    pinned: bool
    reason: str


@dataclass(frozen=True)
class Explanation:
    """The pins that these judgments support, beside those that users get now and those under test."""

    query: str
    snapshot: str
    model: str
    documents: list[Document]
    pins: list[str]
    champion_pins: list[str]
    challenger_pins: list[str] | None


def explain(loop: Loop, text: str) -> Explanation:
    query, confidence = normalize(text), loop.settings.override.confidence
    with loop.lock("writer"), loop.sql() as sql:
        snapshot = judgments.judge(loop)
        snapshots.read(sql, snapshot)
        if not (rows := grades(sql, query)):
            similar = ", ".join(
                repr(row["query"]) for row in sql.rows("judgments/similar_queries", query=query)
            )
            raise Refused(f"{snapshot.id} has no judgment for {query!r}. The nearest queries are {similar}.")
        [lists] = list(contenders.read(loop, snapshot, [query])) or [{}]
    live = rendering.pins(loop, releases.champion(loop))
    chosen, results = override.propose(lists, live, confidence), lists.get(query, [])
    pins, listed = chosen.get(query, []), {result.doc_id: result for result in results}
    pinned = [pin.doc_id for pin in pins]

    documents, rules = [], rendering.rules(loop)
    for row in rows:
        result, reason = listed.get(row["doc_id"]), "Not pinned: it is not in the engine's usual list."
        own = chosen.get(key := f"{query}\t{row['segment']}", pins)
        if row["segment"] and (key not in chosen or row["doc_id"] not in [one.doc_id for one in lists[key]]):
            reason = "This segment gets the query's pins."
        elif row["segment"]:
            result = next(one for one in lists[key] if one.doc_id == row["doc_id"])
            reason = _why(result, lists[key], own, confidence)
        elif query in rules.queries or row["doc_id"] in rules.docs:
            reason = "Not pinned: an editor's rule protects it."
        elif result:
            reason = _why(result, results, pins, confidence)
        rank = result.rank if result and result.rank <= override.DEPTH else None
        is_pinned = any(pin.doc_id == row["doc_id"] for pin in own)
        documents.append(Document(**row, engine_rank=rank, pinned=is_pinned, reason=reason))
    running = experiments.running(loop)
    tested = rendering.pins(loop, running.treatment).get(query, []) if running else None
    return Explanation(
        query, snapshot.id, snapshot.summary["model"], documents, pinned, live.get(query, []), tested
    )


def grades(sql: Sql, query: str) -> list[dict[str, Any]]:
    """One query's judgments in the snapshot last read, each with its `interval`."""
    rows = sql.rows("judgments/of_query", query=query)
    beta = Beta.of(np.array([row["grade"] for row in rows]), np.array([row.pop("variance") for row in rows]))
    intervals = zip(*(side.tolist() for side in beta.interval()), strict=True)
    return [row | {"interval": interval} for row, interval in zip(rows, intervals, strict=True)]


def merit(pin: Pin) -> str:
    """What a pinned result does, as the rest of a sentence about it."""
    if not pin.passes:
        return "keeps its place above a result that moves up."
    passed = ", ".join(pin.passes[:3]) + f" and {len(pin.passes) - 3} more" * (len(pin.passes) > 3)
    return f"beats {passed}" + (f", {min(pin.probability, 0.999):.1%} sure." if pin.probability else ".")


def _why(result: Result, results: list[Result], pins: list[Pin], confidence: float) -> str:
    pin = next((pin for pin in pins if pin.doc_id == result.doc_id), None)
    return f"Pinned: it {merit(pin)}" if pin else override.why(result, results, pins, confidence)
