"""When documents last changed, by a catalog with `doc_id` and `changed_at`."""

from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path

from clickloop.errors import BadInput
from clickloop.store import catalog
from clickloop.store.sql import Sql


def first_current_days(sql: Sql, path: Path, days: Sequence[date], scratch: Path) -> dict[str, date]:
    """For each document that changed since the window began, the first whole day after its change."""
    listed = catalog.read(sql, path, scratch, ["changed_at"])
    if "changed_at" not in listed.column_names:
        raise BadInput(f"{path} lacks the column changed_at.")
    sql.register("catalog", listed)
    rows = sql.rows("judgments/changes", start=datetime.combine(days[0], time()))
    return {row["doc_id"]: row["first_day"] for row in rows}
