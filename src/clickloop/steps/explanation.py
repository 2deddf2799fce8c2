"""One query's judgments, and why each document is pinned or is not."""

from dataclasses import dataclass

import numpy as np

from clickloop.errors import Refused
from clickloop.experiments import override
from clickloop.judgments.beta import Beta
from clickloop.steps import judgments, proposal, release
from clickloop.store import experiments, releases, snapshots
from clickloop.store.loop import Loop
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
        if not (rows := sql.rows("judgments/of_query", query=query)):
            similar = ", ".join(
                repr(row["query"]) for row in sql.rows("judgments/similar_queries", query=query)
            )
            raise Refused(f"{snapshot.id} has no judgment for {query!r}. The nearest queries are {similar}.")
        lists = proposal.contenders(loop, snapshot, query)
    results, live = lists.get(query, []), release.pins(loop, releases.champion(loop)).get(query, [])
    pins, listed = override.choose(results, live, confidence), {result.doc_id: result for result in results}
    pinned = [pin.doc_id for pin in pins]
    lows, highs = Beta.of(
        *(np.array([row[name] for row in rows]) for name in ("grade", "variance"))
    ).interval()

    documents, rules = [], release.rules(loop)
    for row, low, high in zip(rows, lows.tolist(), highs.tolist(), strict=True):
        del row["variance"]
        result, reason = listed.get(row["doc_id"]), "Not pinned: it is not in the engine's usual list."
        if row["segment"]:
            reason = "Pins follow the overall grade."
        elif query in rules.queries or row["doc_id"] in rules.docs:
            reason = "Not pinned: an editor's rule protects it."
        elif result:
            reason = override.why(result, results, pins, confidence)
        rank = result.rank if result and result.rank <= override.DEPTH else None
        documents.append(
            Document(
                **row, interval=(low, high), engine_rank=rank, pinned=row["doc_id"] in pinned, reason=reason
            )
        )
    running = experiments.running(loop)
    tested = release.pins(loop, running.treatment).get(query, []) if running else None
    return Explanation(query, snapshot.id, snapshot.summary["model"], documents, pinned, live, tested)
