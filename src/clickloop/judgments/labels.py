"""Reads outside labels: TREC qrels, or a table of query, document and grade."""

import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from clickloop.errors import BadInput
from clickloop.store import files, reading
from clickloop.store.sql import Sql, text
from clickloop_client import normalize

HIGHEST = 10
_COLUMNS = {
    "query": ("query", "qid"),
    "doc_id": ("doc_id",),
    "label": ("grade", "label", "rating", "relevance"),
}
_QREL = re.compile(r"\s*(\S+)\s+(?:Q?0|\d+)\s+(\S+)\s+(-?\d+)\s*")


def read(sql: Sql, path: Path, scratch: Path) -> pd.DataFrame:
    """`query` (its key), `doc_id` and `label`. Several labels for one pair are averaged."""
    files.stamp(path)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        is_qrels = _QREL.fullmatch(next((line for line in file if line.strip()), ""))
    rows = _qrels(path) if is_qrels else _table(sql, path, scratch)
    if rows.empty:
        raise BadInput(f"{path} has no labels.")
    if (rows["doc_id"].fillna("") == "").any():
        raise BadInput(f"{path} has a label with no doc_id.")
    if not (bad := rows[~(rows["label"] <= HIGHEST)]).empty:
        query, doc_id, _ = bad.iloc[0]
        raise BadInput(f"{path}: the label of {query!r} and {doc_id} is not a grade, such as 0 to 4.")
    # TREC marks junk with negative grades.
    rows = rows.assign(query=rows["query"].fillna("").map(normalize), label=rows["label"].clip(lower=0))
    return rows.groupby(["query", "doc_id"])[["label"]].mean().reset_index()


def _qrels(path: Path) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if found := _QREL.fullmatch(line):
            rows.append((unquote(found[1]), unquote(found[2]), float(found[3])))
        elif line.strip():
            raise BadInput(
                f"{path}, line {number}: expected `query 0 doc_id grade`, and found {line[:80]!r}."
            )
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def _table(sql: Sql, path: Path, scratch: Path) -> pd.DataFrame:
    def use(table: reading.Table) -> pd.DataFrame:
        found = {ours: next(filter(table.has, names), None) for ours, names in _COLUMNS.items()}
        if None in found.values():
            raise BadInput(
                f"{path} needs the columns query, doc_id and grade. It has: {', '.join(table.names)}."
            )
        query, doc_id, label = map(table.column, found.values())
        sql.db.execute(text("ingest/macros"))
        faults = f"_problem is not null or from_spreadsheet({doc_id})"
        if fault := sql.db.execute(f"select coalesce(_text, {doc_id}) from raw where {faults}").fetchone():
            raise BadInput(
                f"{path} has a broken row, or an id that a spreadsheet made a number: {fault[0]!r}."
            )
        columns = f"{query} as query, trim({doc_id}) as doc_id, as_number({label}) as label"
        return sql.db.execute(f"select {columns} from raw where trim({label}) <> ''").df()

    return reading.read(sql, path, scratch, [name for names in _COLUMNS.values() for name in names], use)
