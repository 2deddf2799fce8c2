"""Builds the snapshot of the newest window."""

import logging
from datetime import date
from pathlib import Path

from clickloop.formats import JudgmentFormat
from clickloop.steps import signals
from clickloop.store import days, files, hops, snapshots, tables
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
VERSION = 2


def judge(loop: Loop, today: date | None = None) -> Output:
    """The snapshot of the window before `today`. Without a date, today's signals count too."""
    chosen = loop.settings.judgments
    with loop.lock("writer"):
        window = signals.window(loop, today, chosen.window_days)

        def write(folder: Path) -> Summary:
            from clickloop.judgments import snapshot

            log.info("Judging %s to %s", window[0].day, window[-1].day)
            with loop.sql() as sql:
                days.read(sql, window)
                summary = snapshot.write(sql, [day.day for day in window], chosen, folder, loop.scratch)
            return summary | {
                "first_day": str(window[0].day),
                "last_day": str(window[-1].day),
                "days": [str(day.day) for day in window],
                "searches": sum(day.searches for day in window),
                "settings": chosen.model_dump(mode="json"),
            }

        catalog = chosen.catalog and files.content_digest(chosen.catalog)
        inputs = [day.output.fingerprint for day in window]
        fingerprint = files.digest(VERSION, inputs, chosen.model_dump(), catalog)
        return hops.guard(loop, Hop.JUDGMENTS, str(window[-1].day), fingerprint, write)


def export(loop: Loop, snapshot: Output, out: Path, chosen: JudgmentFormat | None) -> None:
    from clickloop.judgments import exports

    with loop.sql() as sql:
        snapshots.read(sql, snapshot)
        exports.write(sql, snapshot, out, chosen)


def share(loop: Loop, snapshot: Output) -> None:
    """Put the snapshot in the ledger's `judgments` table, for other teams. Readers see all of it or none."""
    with loop.lock("writer"):
        if loop.ledger.get("shared") != snapshot.id:
            with loop.sql() as sql, loop.ledger.transaction():
                snapshots.read(sql, snapshot)
                loop.ledger.fill(tables.judgments, sql.arrow("judgments/shared", snapshot=snapshot.id))
                loop.ledger.set("shared", snapshot.id)
