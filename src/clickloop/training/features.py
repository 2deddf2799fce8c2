"""Reads a team's feature table: `query` (or `qid`), `doc_id`, then one column per feature."""

from pathlib import Path

import numpy as np
import pandas as pd

from clickloop.errors import BadInput
from clickloop.store import reading
from clickloop.store.delimited import key
from clickloop.store.sql import Sql, quoted, text
from clickloop_client import normalize

KEYS = ["query", "doc_id"]
_NOT_FEATURES = ("query", "qid", "doc_id", "label")


def read(sql: Sql, path: Path, scratch: Path, wanted: list[str] | None = None) -> pd.DataFrame:
    """The keys as written, then the `wanted` features, or all of them. An empty cell is a missing value."""

    def use(table: reading.Table) -> pd.DataFrame:
        query = "query" if table.has("query") or not table.has("qid") else "qid"
        skipped = {"", *map(key, _NOT_FEATURES)}
        names = wanted or [name for name in table.names if key(name) not in skipped]
        if lacking := [name for name in (query, "doc_id", *names) if not table.has(name)]:
            raise BadInput(
                f"{path} lacks the column {', '.join(lacking)}. Its columns are: {', '.join(table.names)}."
            )
        if not names:
            raise BadInput(f"{path} has no feature columns beside the query and doc_id.")
        keys = {"query": table.column(query), "doc_id": f"trim({table.column('doc_id')})"}
        columns = keys | {name: f"as_number({table.column(name)})" for name in names}
        sql.db.execute(text("ingest/macros"))
        faults = {
            "a row does not parse": ("_text", "_problem is not null"),
            "a spreadsheet turned an id into a number": (
                keys["doc_id"],
                f"from_spreadsheet({keys['doc_id']})",
            ),
        } | {
            f"the feature `{name}` is not a number": (
                table.column(name),
                f"not isfinite({columns[name]}) and lower({table.column(name)}) <> 'nan'",
            )
            for name in names
        }
        examples = ", ".join(
            f"min(coalesce({cell}, '')) filter (where {test})" for cell, test in faults.values()
        )
        for fault, example in zip(
            faults, sql.db.execute(f"select {examples} from raw").fetchall()[0], strict=True
        ):
            if example is not None:
                raise BadInput(f"{path}: {fault}, such as {example[:80]!r}.")
        sql.db.execute("set preserve_insertion_order = true")
        selected = ", ".join(f"{column} as {quoted(name)}" for name, column in columns.items())
        return (
            sql.db.execute(f"select {selected} from raw where {keys['doc_id']} <> ''")
            .df()
            .fillna({"query": ""})
        )

    frame = reading.read(sql, path, scratch, _NOT_FEATURES, use)
    if frame.empty:
        raise BadInput(f"{path} has a header and no rows.")
    return frame


def by_key(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """One row for each (query key, document), ready to join to judgments."""
    codes, texts = frame["query"].factorize()
    keyed = frame.assign(
        query=np.array([normalize(query) for query in texts], object)[codes]
    ).drop_duplicates()
    if not (clashes := keyed[keyed.duplicated(KEYS)]).empty:
        query, doc_id = clashes.iloc[0][KEYS]
        raise BadInput(f"{path} gives {query!r} and document {doc_id} two different rows. Keep one.")
    return keyed
