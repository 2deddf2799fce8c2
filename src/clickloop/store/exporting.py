"""Writes a query's rows to a file that a user named."""

from pathlib import Path
from typing import Any

from clickloop.formats import Format
from clickloop.store import files
from clickloop.store.sql import Sql, quoted

_OPTIONS = {Format.JSONL: "format json", Format.PARQUET: "format parquet"}
_BY_SUFFIX = {".jsonl": Format.JSONL, ".ndjson": Format.JSONL, ".parquet": Format.PARQUET}


def export(sql: Sql, query: str, out: Path, chosen: Format | None = None, **parameters: Any) -> int:
    """Returns the number of rows. With no format chosen, the file's ending decides."""
    chosen = chosen or _BY_SUFFIX.get(out.suffix.lower(), Format.CSV)
    sql.db.execute("set preserve_insertion_order = true")
    sql.db.execute(f"create or replace table exported as {query}", parameters)
    rows = sql.db.table("exported")
    columns = [
        _as_text(quoted(name), kind.id) if chosen == Format.CSV else quoted(name)
        for name, kind in zip(rows.columns, rows.types, strict=True)
    ]
    with files.replacing(out) as draft:
        copy = (
            f"copy (select {', '.join(columns)} from exported) to $out ({_OPTIONS.get(chosen, 'format csv')})"
        )
        return int(sql.db.execute(copy, {"out": str(draft)}).fetchall()[0][0])


def _as_text(column: str, kind: str) -> str:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula. Plain numbers need none."""
    if kind == "list":
        return f"to_json({column}) as {column}"
    formula = (
        f"regexp_matches({column}, '^\\s*[=+@-]|^[\\t\\r]') and not regexp_full_match({column}, '-\\d+')"
    )
    return f"if({formula}, '''' || {column}, {column}) as {column}" if kind == "varchar" else column
