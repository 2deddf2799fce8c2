"""Finds pinned documents that the engine has stopped returning. A pin only reorders, so it does nothing."""

from datetime import date
from typing import Any

from clickloop.steps import rendering
from clickloop.store import days, experiments, files, releases
from clickloop.store.experiments import Ranking
from clickloop.store.loop import Loop

LOOK_BACK_DAYS = 7
# Fewer searches than this could all have had a filter that hides the document.
MISSED_SEARCHES = 20


def known(loop: Loop) -> list[dict[str, Any]]:
    """From the last check: each pin's `query` and `doc_id`, and the day that it was `noticed`."""
    return list((loop.ledger.get("absent_pins") or {}).get("pins", []))


def check(loop: Loop, today: date) -> None:
    running = experiments.running(loop)
    rankings = [releases.champion(loop), running.treatment if running else {}]
    with loop.lock("files", shared=True):
        recent = [] if loop.ledger.get("off") else days.usable(loop, today)[-LOOK_BACK_DAYS:]
        inputs = files.digest(rankings, [day.output.fingerprint for day in recent], loop.settings.override)
        if (loop.ledger.get("absent_pins") or {}).get("inputs") == inputs:
            return
        rows = _unlisted(loop, rankings, recent) if recent and any(rankings) else []
    noticed = {(pin["query"], pin["doc_id"]): pin["noticed"] for pin in known(loop)}
    # Once noticed, a pin stays absent until a list holds it, however few search for it.
    pins = [
        {"query": query, "doc_id": doc_id, "noticed": noticed.get((query, doc_id), str(today))}
        for query, doc_id, missed in rows
        if missed >= MISSED_SEARCHES or (query, doc_id) in noticed
    ]
    loop.ledger.set("absent_pins", {"inputs": inputs, "pins": pins})


def _unlisted(loop: Loop, rankings: list[Ranking], recent: list[days.Day]) -> list[tuple[Any, ...]]:
    import pyarrow as pa

    pinned = {
        (key, doc) for one in rankings for key, docs in rendering.pins(loop, one).items() for doc in docs
    }
    rows = [dict(zip(("query", "segment"), key.split("\t"), strict=False), doc_id=doc) for key, doc in pinned]
    schema = pa.schema(dict.fromkeys(("query", "segment", "doc_id"), pa.string()))
    with loop.sql() as sql:
        days.read(sql, recent)
        sql.register("pins", pa.Table.from_pylist(rows, schema))
        return [tuple(row.values()) for row in sql.rows("alerts/absent_pins")]
