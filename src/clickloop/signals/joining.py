"""Joins stored signals into each day's searches, actions and set-aside rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from clickloop.settings.signals import SignalSettings
from clickloop.signals import kinds
from clickloop.signals.parsing import MAX_LIST
from clickloop.store.sql import Runner
from clickloop_client import normalize

TABLES = ("searches", "actions", "set_aside")
# Days are built together up to this many signals: few queries for a small log, flat memory for a large one.
CHUNK_SIGNALS = 1_000_000

# Measure, then reason ("" for none), then how many.
Counts = dict[str, dict[str, int]]


def register_names(sql: Runner, settings: SignalSettings) -> None:
    """The tables `types` and `anonymous`, which say what a log's type names and user ids mean."""
    names = kinds.names(settings.types)
    types = {
        "spelling": list(names),
        "name": list(names.values()),
        "kind": [kinds.KINDS[n] for n in names.values()],
    }
    sql.register("types", pa.table(types))
    sql.register("anonymous", pa.table({"id": pa.array(map(str.lower, settings.anonymous_ids), pa.string())}))


def route(sql: Runner, paths: Sequence[Path], settings: SignalSettings) -> dict[date, list[dict[str, Any]]]:
    """Find the signals that belong to another day's search. Returns what leaves and joins each day."""
    register_names(sql, settings)
    sql.read("stored", paths)
    sql.table("signals/moved")
    moves: dict[date, list[dict[str, Any]]] = defaultdict(list)
    for move in sql.rows("signals/moves"):
        moves[move["day"]].append(move)
        moves[move["search_day"]].append(move)
    return moves


def chunks(signals: Mapping[date, int]) -> Iterator[list[date]]:
    chunk: list[date] = []
    size = 0
    for day, count in sorted(signals.items()):
        if chunk and size + count > CHUNK_SIGNALS:
            yield chunk
            chunk, size = [], 0
        chunk.append(day)
        size += count
    if chunk:
        yield chunk


def join(
    sql: Runner, paths: Sequence[Path], days: Sequence[date], settings: SignalSettings
) -> dict[date, Counts]:
    """After `route`, leaves `TABLES` ready to write for these days, whose own signals are in `paths`."""
    sql.read("stored", paths)
    sql.register("building", pa.table({"day": days}))
    sql.table("signals/typed", max_list=MAX_LIST)
    texts = sql.arrow("signals/query_texts")["text"]
    sql.register(
        "query_keys",
        pa.table({"text": texts, "query": pa.array(map(normalize, texts.to_pylist()), texts.type)}),
    )
    sql.table("signals/contested")
    sql.view("signals/marked")
    sql.table("signals/reused")
    sql.table("signals/assembled", max_list=MAX_LIST)
    sql.table("signals/notes")
    sql.table("signals/joined")
    sql.table("signals/rejected", bot_searches=settings.bot_searches_per_day)
    sql.view("signals/searches")
    sql.table("signals/placed")
    sql.view("signals/actions")
    sql.table("signals/set_aside")

    counts: dict[date, dict[str, Counter[str]]] = {day: defaultdict(Counter) for day in days}
    for row in sql.rows("signals/counts"):
        counts[row["day"]][row["measure"]][row["reason"] or ""] += int(row["n"])
    return {day: {measure: dict(n) for measure, n in counted.items()} for day, counted in counts.items()}
