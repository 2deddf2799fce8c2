"""Built days, with the suite's finding and any person's decision laid over each other."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from clickloop.store import files, hops
from clickloop.store.loop import Loop
from clickloop.store.sql import Runner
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

    @property
    def join_rate(self) -> float | None:
        summary = self.output.summary
        return 1 - summary["unjoined"] if summary["responses"] or summary["unjoined"] else None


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


def of(snapshot: hops.Output, among: Iterable[Day]) -> list[Day]:
    """Those that the snapshot was made from."""
    return [day for day in among if str(day.day) in snapshot.summary["days"]]


def paths(days: Iterable[Day], table: str) -> list[Path]:
    return [piece for day in days for piece in files.pieces(day.output.path / f"{table}.parquet")]


def read(sql: Runner, days: list[Day], *more: str) -> None:
    for name in ("searches", "actions", *more):
        sql.read(name, paths(days, name))
