"""Lists the rows behind the accounting: what was set aside, and the searches that the rest became."""

from datetime import date
from pathlib import Path
from typing import Any

from clickloop.errors import BadInput
from clickloop.formats import Format
from clickloop.steps import signals
from clickloop.store import days, exporting, parts, tables
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql, literal, text

SHOWN = 100


def set_aside(
    loop: Loop, reason: str | None, day: date | None, out: Path | None, chosen: Format | None
) -> list[dict[str, Any]]:
    """The first rows, unless all of them go to `out`."""
    with loop.lock("writer"), loop.sql() as sql:
        account = signals.refresh(loop)
        if reason and reason not in account.set_aside:
            raise BadInput(
                f"Nothing was set aside as `{reason}`. The reasons are: "
                f"{', '.join(account.set_aside) or 'none'}."
            )
        undated = [] if day else [part.path for part in parts.stored(loop, tables.parts.c.day.is_(None))]
        paths = days.paths((one for one in account.days if day in (None, one.day)), "set_aside") + undated
        if not paths:
            raise BadInput("No signals are stored" + (f" for {day}." if day else "."))
        parameters = {"paths": [literal(path) for path in paths], "reason": reason}
        return _deliver(sql, text("signals/list_set_aside"), out, chosen, parameters)


def searches(loop: Loop, day: date | None, out: Path | None, chosen: Format | None) -> list[dict[str, Any]]:
    """Searches with their visits and skips. Visits are derived over all days, since they cross midnight."""
    with loop.lock("writer"), loop.sql() as sql:
        if not (built := list(signals.refresh(loop).days)):
            raise BadInput("No signals are stored.")
        days.read(sql, built)
        parameters = {"gap_minutes": loop.settings.signals.visit_gap_minutes, "day": day}
        return _deliver(sql, text("signals/visits"), out, chosen, parameters)


def _deliver(
    sql: Sql, query: str, out: Path | None, chosen: Format | None, parameters: dict[str, Any]
) -> list[dict[str, Any]]:
    if out:
        exporting.export(sql, query, out, chosen, **parameters)
        return []
    rows: list[dict[str, Any]] = (
        sql.db.sql(f"{query} limit {SHOWN}", params=parameters).to_arrow_table().to_pylist()
    )
    return rows
