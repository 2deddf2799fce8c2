"""Reads what a team lists about its documents: `doc_id`, then any fields."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from clickloop.errors import BadInput
from clickloop.store import reading
from clickloop.store.delimited import key
from clickloop.store.sql import Sql, quoted, text

if TYPE_CHECKING:
    import pyarrow as pa

# A column holds numbers, or times, if this share of its filled cells do. The others are missing values.
MOSTLY = 0.9
_KINDS = {
    "number": "if(isfinite(as_amount({0})), as_amount({0}), null)",
    "time": "coalesce(iso_time({0}), other_time({0}))",
    "vector": "try_cast({0} as double[])",
    "text": "nullif({0}, '')",
}
_KNOWN = {
    "doc_id": "text",
    "category": "text",
    "price": "number",
    "changed_at": "time",
    "embedding": "vector",
}


def read(
    sql: Sql, path: Path, scratch: Path, only: Collection[str] | None = None, by: str = "doc_id"
) -> "pa.Table":
    """`by` and the other columns, or `only` those of them, typed and in the file's order. Ids may repeat."""

    def use(table: reading.Table) -> "pa.Table":
        if not table.has(by):
            raise BadInput(f"{path} lacks the column {by}. Its columns are: {', '.join(table.names)}.")
        known = {key(name): name for name in (*_KNOWN, by)}
        names = [known.get(key(name), name.strip()) for name in table.names if key(name)]
        names = [by, *(name for name in dict.fromkeys(names) if name != by and name in (only or [name]))]
        cells = ", ".join(f"trim({table.column(name)}) as c{at}" for at, name in enumerate(names))
        sql.db.execute(text("ingest/macros"))
        sql.db.execute("set preserve_insertion_order = true")
        sql.db.execute(f"create or replace table cells as select {cells}, _problem, _text from raw")
        faults = {
            "a row that does not parse": ("_text", "_problem is not null"),
            "an id that a spreadsheet made a number": ("c0", "from_spreadsheet(c0)"),
        }
        columns = []
        for at, name in enumerate(names):
            kind = "text" if name == by else _KNOWN.get(name) or _kind(sql, f"c{at}")
            columns.append(f"{(value := _KINDS[kind].format(f'c{at}'))} as {quoted(name)}")
            if name in ("changed_at", "embedding"):
                like = "2026-03-25" if kind == "time" else "[0.1, -0.4]"
                faults[f"a `{name}` that is not written like {like}"] = (
                    f"c{at}",
                    f"c{at} <> '' and {value} is null",
                )
            if name == "price":
                faults["a `price` that could be read in two ways"] = (
                    f"c{at}",
                    f"regexp_matches(c{at}, '\\d') and {value} is null",
                )
        for fault, (cell, test) in faults.items():
            if found := sql.db.execute(f"select {cell} from cells where {test} limit 1").fetchone():
                raise BadInput(f"{path} has {fault}: {str(found[0])[:80]!r}.")
        try:
            return sql.db.sql(f"select {', '.join(columns)} from cells where c0 <> ''").to_arrow_table()
        finally:
            sql.db.execute("drop table cells; set preserve_insertion_order = false")

    return reading.read(sql, path, scratch, [by, *_KNOWN], use)


def _kind(sql: Sql, cell: str) -> str:
    for kind in ("number", "time"):
        parsed = f"avg(({_KINDS[kind].format(cell)} is not null)::int)"
        filled = f"select {cell} from cells where {cell} <> '' order by hash(c0) limit 2000"
        if (sql.db.execute(f"select {parsed} from ({filled})").fetchall()[0][0] or 0) >= MOSTLY:
            return kind
    return "text"
