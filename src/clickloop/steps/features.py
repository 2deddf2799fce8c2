"""Fetches a team's features from the source that its settings name: a table, SQL, a catalog or the engine."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Any, Literal

from clickloop.steps import engine
from clickloop.store import files
from clickloop.store.loop import Loop, real_today
from clickloop.store.sql import Sql

if TYPE_CHECKING:
    import pandas as pd

    from clickloop_client.catalog import Catalog

Source = Literal["table", "sql", "catalog", "engine"]


def source(loop: Loop) -> Source | None:
    chosen = loop.settings.training
    named: dict[Source, object] = {
        "engine": loop.settings.engine.feature_store,
        "table": chosen.features,
        "sql": chosen.features_url,
        "catalog": chosen.catalog,
    }
    return next((kind for kind, setting in named.items() if setting), None)


def candidates(loop: Loop, queries: Sequence[str]) -> "pd.DataFrame":
    """`query`, `doc_id` and the team's features, for the documents that the source has for these queries."""
    import pandas as pd

    from clickloop.training import catalog

    if not source(loop) or not len(queries):
        return pd.DataFrame(columns=["query", "doc_id"], dtype=str)
    if source(loop) == "engine":
        return engine.logged_features(loop, {query: [] for query in queries})
    with loop.sql() as sql:
        if known := load_catalog(loop, sql):
            pairs = catalog.search(known, list(dict.fromkeys(queries)))
            return catalog.features(known, pairs, noon(loop.today() or real_today()), embeddings(loop, sql))
        rows = table(loop, sql)
    return rows[rows["query"].isin(list(queries))].reset_index(drop=True)


def of_pairs(
    loop: Loop, sql: Sql, pairs: "pd.DataFrame", day: date
) -> tuple["pd.DataFrame", "Catalog | None"]:
    """The features on `day` of those pairs that the source knows, and maybe of others."""
    from clickloop.training import catalog

    if source(loop) == "engine":
        by_query = {str(query): list(docs) for query, docs in pairs.groupby("query")["doc_id"]}
        return engine.logged_features(loop, by_query), None
    if known := load_catalog(loop, sql):
        pairs = pairs[pairs["doc_id"].isin(list(known.docs))]
        return catalog.features(known, pairs, noon(day), embeddings(loop, sql)), known
    return table(loop, sql), None


def table(loop: Loop, sql: Sql) -> "pd.DataFrame":
    from clickloop.training import table

    chosen = loop.settings.training
    if chosen.features:
        return table.by_key(table.read(sql, chosen.features, loop.scratch), chosen.features)
    url = chosen.features_url.get_secret_value() if chosen.features_url else ""
    return table.by_key(
        table.fetch(sql, url, str(chosen.features_query), loop.scratch), "training.features_query"
    )


def load_catalog(loop: Loop, sql: Sql) -> "Catalog | None":
    from clickloop.training import catalog

    chosen = loop.settings.training
    return (
        catalog.load(sql, chosen.catalog, loop.scratch, bool(chosen.query_embeddings), chosen.leave_out)
        if chosen.catalog
        else None
    )


def embeddings(loop: Loop, sql: Sql) -> dict[str, Any]:
    from clickloop.training import catalog

    path = loop.settings.training.query_embeddings
    return catalog.embeddings(sql, path, loop.scratch) if path else {}


def stamp(loop: Loop) -> str:
    """Changes when the features may have. A database or an engine may change on any day."""
    chosen = loop.settings.training
    named = filter(None, (chosen.features, chosen.catalog, chosen.query_embeddings, chosen.evaluation_labels))
    stamps = [files.stamp(path) if path.is_file() else None for path in named]
    remote = source(loop) in ("sql", "engine") and (loop.today(), loop.settings.engine.feature_store)
    return files.digest(stamps, remote)


def noon(day: date) -> datetime:
    return datetime.combine(day, time(12), UTC)
