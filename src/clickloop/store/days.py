"""Built days, with the suite's finding and any person's decision laid over each other."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from clickloop.store import hops
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql
from clickloop.store.tables import decisions


@dataclass(frozen=True)
class Day:
    day: date
    status: Literal["passed", "blocked"]
    searches: int
    problems: tuple[str, ...]
    warnings: tuple[str, ...]
    decision: str | None
    output: hops.Output

    def table(self, name: str) -> Path:
        return self.output.path / f"{name}.parquet"


def built(loop: Loop) -> list[Day]:
    """Oldest first."""
    decided = {row["day"]: row for row in loop.ledger.rows(sa.select(decisions))}
    days = []
    for key, output in sorted(hops.latest(loop, hops.Hop.SIGNALS).items()):
        day = date.fromisoformat(key)
        passed, note = not output.problems, None
        if decision := decided.get(day):
            passed = decision["accepted"]
            note = f"{'Accepted' if passed else 'Excluded'} by {decision['actor']}: {decision['reason']}"
        problems, warnings = tuple(output.problems), tuple(output.warnings)
        days.append(
            Day(
                day,
                "passed" if passed else "blocked",
                output.summary["searches"],
                problems,
                warnings,
                note,
                output,
            )
        )
    return days


def usable(loop: Loop, before: date) -> list[Day]:
    """The only days that later hops may read."""
    return [day for day in built(loop) if day.status == "passed" and day.searches and day.day < before]


def read(sql: Sql, days: list[Day]) -> None:
    for name in ("searches", "actions"):
        sql.read(name, [day.table(name) for day in days])
