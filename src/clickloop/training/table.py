"""Reads a team's feature table: `query` (or `qid`), `doc_id`, then one column per feature."""

import csv
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa

from clickloop.errors import BadInput
from clickloop.store import files, reading
from clickloop.store.delimited import key
from clickloop.store.ledger import database_url, unreachable
from clickloop.store.sql import Sql, quoted, text
from clickloop_client import normalize
from clickloop_client.features import BEHAVIOURAL, PREFIX

KEYS = ["query", "doc_id"]
_OWN = re.compile("|".join([*BEHAVIOURAL, rf"{PREFIX}(hour|weekday|segment_\d+)"]))
_NOT_FEATURES = ("query", "qid", "doc_id", "label")


def is_feature(name: str) -> bool:
    """The loop computes its own features afresh, so an exported training set serves as a table."""
    if name.startswith(PREFIX) and not _OWN.fullmatch(name):
        raise BadInput(f"Rename the column `{name}`: names that start with {PREFIX} are the loop's own.")
    return key(name) not in ("", *map(key, _NOT_FEATURES)) and not name.startswith(PREFIX)


def read(sql: Sql, path: Path, scratch: Path, only: Collection[str] | None = None) -> pd.DataFrame:
    """The keys as written, then the features, or `only` those of them. An empty cell is a missing value."""

    def use(table: reading.Table) -> pd.DataFrame:
        query = "query" if table.has("query") or not table.has("qid") else "qid"
        if lacking := [name for name in (query, "doc_id") if not table.has(name)]:
            raise BadInput(
                f"{path} lacks the column {', '.join(lacking)}. Its columns are: {', '.join(table.names)}."
            )
        own = list(filter(is_feature, table.names))
        if only is None and not own:
            raise BadInput(f"{path} has no feature columns beside the query and doc_id.")
        cells = {name: table.column(name) for name in (own if only is None else filter(table.has, only))}
        doc_id = f"stripped({table.column('doc_id')})"
        columns = [
            f"coalesce({table.column(query)}, '') as query, {doc_id} as doc_id",
            f"if(_problem is not null, coalesce(_text, ''), if(from_spreadsheet({doc_id}), {doc_id}, null))",
            *(f"{_number(cell)} as {quoted(name)}" for name, cell in cells.items()),
        ]
        sql.db.execute(text("ingest/macros"))
        sql.db.execute("set preserve_insertion_order = true")
        frame = sql.db.execute(
            f"select {', '.join(columns)} from raw where {doc_id} <> '' or _problem is not null"
        ).df()
        sql.db.execute("set preserve_insertion_order = false")
        if len(broken := frame.pop(frame.columns[2]).dropna()):
            raise BadInput(
                f"{path}: a row does not parse, or a spreadsheet turned its id into a number, "
                f"such as {broken.iloc[0][:80]!r}."
            )
        for name, cell in cells.items():
            if np.isinf(frame[name]).any():
                [(example,)] = sql.db.execute(
                    f"select min({cell}) from raw where isinf({_number(cell)})"
                ).fetchall()
                raise BadInput(f"{path}: the feature `{name}` is not a number, such as {example[:80]!r}.")
        return frame

    frame = reading.read(sql, path, scratch, _NOT_FEATURES, use)
    if frame.empty:
        raise BadInput(f"{path} has a header and no rows.")
    return frame


def fetch(sql: Sql, url: str, query: str, scratch: Path) -> pd.DataFrame:
    """The same table, from a query on the team's database."""
    database = database_url(url, "training.features_url")
    waits = {"connect_timeout": 10} if database.get_backend_name() == "postgresql" else {}
    with files.unnamed(scratch) as (file, path):
        try:
            with sa.create_engine(
                database, poolclass=sa.NullPool, connect_args=waits
            ).connect() as connection:
                rows = connection.execution_options(yield_per=20_000).execute(
                    sa.text(query.replace(":", r"\:"))
                )
                csv.writer(file).writerow(rows.keys())
                csv.writer(file).writerows(rows)
        except (sa.exc.SQLAlchemyError, ImportError) as error:
            raise unreachable(database, error) from None
        file.flush()
        try:
            return read(sql, path, scratch)
        except BadInput as error:
            raise BadInput(str(error).replace(str(path), "training.features_query")) from None


def normalized(frame: pd.DataFrame) -> pd.DataFrame:
    codes, texts = frame["query"].factorize()
    keys = pd.Series([normalize(str(query)) for query in texts.tolist()], dtype=str)
    return frame.assign(query=keys.array.take(codes))


def by_key(frame: pd.DataFrame, source: object) -> pd.DataFrame:
    """One row for each (query key, document), ready to join to judgments."""
    keyed = normalized(frame)
    if not (repeated := keyed.duplicated(KEYS, keep=False)).any():
        return keyed
    distinct = keyed[repeated].drop_duplicates()
    if not (clashes := distinct[distinct.duplicated(KEYS)]).empty:
        query, doc_id = clashes.iloc[0][KEYS]
        raise BadInput(f"{source} gives {query!r} and document {doc_id} two different rows. Keep one.")
    return keyed.drop_duplicates(KEYS, ignore_index=True)


def _number(cell: str) -> str:
    """Infinity marks text that is no number. A cell that passes the plain cast is spared the rest."""
    odd = f"as_amount(if(try_cast({cell} as float) is null, {cell}, null))"
    return f"coalesce(try_cast({cell} as float), if(abs({odd}) > 1e38, 'inf', {odd})::float)"
