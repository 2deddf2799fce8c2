"""Reads when documents last changed, from a catalog with `doc_id` and `changed_at`."""

from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path

from clickloop.errors import BadInput
from clickloop.store import reading
from clickloop.store.sql import Sql, text

COLUMNS = ("doc_id", "changed_at")


def first_current_days(sql: Sql, path: Path, days: Sequence[date], scratch: Path) -> dict[str, date]:
    """For each document that changed since the window began, the first whole day after its change."""

    def use(table: reading.Table) -> list[dict[str, object]]:
        if lacking := [name for name in COLUMNS if not table.has(name)]:
            raise BadInput(f"{path} lacks the column {', '.join(lacking)}.")
        columns = ", ".join(f"trim({table.column(name)}) as {name}" for name in COLUMNS)
        sql.db.execute(text("ingest/macros"))
        sql.db.execute(f"create or replace view catalog as select {columns}, _problem, _text from raw")
        return sql.rows("judgments/changes", start=datetime.combine(days[0], time()))

    changes = {}
    for row in reading.read(sql, path, scratch, COLUMNS, use):
        if not isinstance(first := row["first_day"], date):
            raise BadInput(
                f"{path} has a row or a date that cannot be read: {row['fault']!r}. "
                "Write dates as 2026-03-25."
            )
        changes[str(row["doc_id"])] = first
    return changes
