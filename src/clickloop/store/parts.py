"""The stored signals: which files the ledger holds, and what is in each."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import sqlalchemy as sa

from clickloop.store.loop import Loop
from clickloop.store.tables import batches, parts


@dataclass(frozen=True)
class Part:
    """One reading's signals for one day of their own timestamps; `day` is None for those without a time."""

    path: Path
    day: date | None
    signals: int
    unreadable: dict[str, int]


def stored(loop: Loop, *conditions: sa.ColumnElement[bool]) -> list[Part]:
    rows = loop.ledger.rows(sa.select(parts).join(batches).where(*conditions).order_by(parts.c.path))
    return [Part(loop.store / row["path"], row["day"], row["signals"], row["unreadable"]) for row in rows]


def add(loop: Loop, batch: str, new: Iterable[Part]) -> None:
    for part in new:
        loop.ledger.run(parts.insert().values({**vars(part), "path": _name(loop, part), "batch": batch}))


def replace(loop: Loop, old: Part, new: Iterable[Part]) -> None:
    batch = loop.ledger.run(parts.delete().where(parts.c.path == _name(loop, old)).returning(parts.c.batch))
    add(loop, batch.scalar_one(), new)


def _name(loop: Loop, part: Part) -> str:
    return str(part.path.relative_to(loop.store))
