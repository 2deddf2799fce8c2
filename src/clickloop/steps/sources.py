"""Pulls what is new from the sources in the settings. Safe to repeat, and to stop at any moment."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from clickloop.errors import BadInput, ClickloopError, Unavailable
from clickloop.store import files, spool
from clickloop.store.loop import Loop

if TYPE_CHECKING:
    from clickloop.signals.sources.slices import Slice

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pulled:
    rows: int
    failures: tuple[ClickloopError, ...]

    def require_all(self) -> None:
        """Only a source that was down is worth a retry. A bad file stays bad."""
        if self.failures:
            down = any(isinstance(failure, Unavailable) for failure in self.failures)
            raise (Unavailable if down else BadInput)("\n".join(map(str, self.failures)))


def pull(loop: Loop, days: tuple[date, date] | None = None) -> Pulled:
    """`days` are read again from a database or index even if they look unchanged."""
    chosen, rows, failures = loop.settings, 0, {}

    @contextmanager
    def going_on() -> Iterator[None]:
        """One bad file or dead source does not hold up the others."""
        try:
            yield
        except ClickloopError as error:
            failures[str(error)] = error

    with going_on():
        rows += collect(loop)
    if not (chosen.signals.files or chosen.database.url or chosen.ubi.url):
        return Pulled(rows, tuple(failures.values()))
    from clickloop.signals.sources import database, folder, opensearch

    sources = [
        folder.slices(pattern, chosen.signals.settle_seconds, loop.scratch)
        for pattern in chosen.signals.files
    ]
    for source in (
        *sources,
        database.slices(chosen, loop.scratch),
        opensearch.slices(chosen.ubi, loop.scratch),
    ):
        with going_on():
            for piece in source:
                with going_on():
                    rows += _pull(loop, piece, days)
    return Pulled(rows, tuple(failures.values()))


def collect(loop: Loop) -> int:
    """Store what the sidecar has collected, and only then delete it."""
    with loop.lock("writer"):
        if not (sealed := spool.waiting(loop.home, loop.store.parent)):
            return 0
        from clickloop.signals import parsing
        from clickloop.steps import ingest

        rows = 0
        for path in sealed:
            with files.fetched(path, loop.scratch) as local, suppress(parsing.NoSignals):
                rows += ingest.store(loop, {f"sidecar {path.stem}": local}, whole=False)[0].signals
            path.unlink()
        return rows


def _pull(loop: Loop, piece: "Slice", days: tuple[date, date] | None) -> int:
    from clickloop.signals import parsing
    from clickloop.steps import ingest

    key, stamp = (
        f"pulled:{piece.source}:{piece.name}",
        files.digest(piece.stamp, parsing.reading_digest(loop.settings)),
    )
    asked = days and piece.days and piece.days[0] <= days[1] and days[0] <= piece.days[1]
    if loop.ledger.get(key) == stamp and not asked:
        return 0
    log.info("Reading %s %s", piece.source, piece.name)
    rows = 0
    with piece.fetch() as path, suppress(parsing.NoSignals):
        rows = ingest.store(loop, {piece.source: path}, whole=not piece.name)[0].signals
    loop.ledger.set(key, stamp)
    return rows
