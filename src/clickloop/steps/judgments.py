"""Builds the snapshot of the newest window."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

from clickloop.formats import JudgmentFormat
from clickloop.steps import signals
from clickloop.store import days, files, hops, sharing, snapshots, tables
from clickloop.store.days import Day
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
VERSION = 3


def judge(loop: Loop, today: date | None = None) -> Output:
    """The snapshot of the window before `today`. Without a date, today's signals count too."""
    chosen = loop.settings.judgments
    with loop.lock("writer"):
        window = signals.window(loop, today, chosen.window_days)

        def write(folder: Path) -> Summary:
            log.info("Judging %s to %s", window[0].day, window[-1].day)
            return fit(loop, window, folder) | {
                "first_day": str(window[0].day),
                "last_day": str(window[-1].day),
                "days": [str(day.day) for day in window],
                "searches": sum(day.searches for day in window),
                "settings": chosen.model_dump(mode="json"),
            }

        return hops.guard(loop, Hop.JUDGMENTS, str(window[-1].day), fingerprint(loop, window), write)


def fingerprint(loop: Loop, window: list[Day]) -> str:
    chosen = loop.settings.judgments
    catalog = chosen.catalog and files.content_digest(chosen.catalog)
    return files.digest(VERSION, [day.output.fingerprint for day in window], chosen.model_dump(), catalog)


def fit(loop: Loop, window: list[Day], folder: Path) -> Summary:
    """Write the files of a snapshot of these days, unchecked."""
    from clickloop.judgments import catalog, snapshot

    chosen, dates, changed = loop.settings.judgments, [day.day for day in window], {}
    if chosen.catalog:
        with loop.sql() as local:
            changed = catalog.first_current_days(local, chosen.catalog, dates, loop.scratch)
    with loop.runner() as sql:
        days.read(sql, window)
        return snapshot.write(sql, dates, changed, chosen, folder)


def hand_out(loop: Loop, out: Path | None, chosen: JudgmentFormat | None) -> Output:
    """Judge, then write the file while the ledger's table fills, which takes only one core."""
    with loop.lock("writer"), ThreadPoolExecutor(1) as pool:
        snapshot = judge(loop)
        written = out and pool.submit(_export, loop, snapshot, out, chosen)
        share(loop, snapshot)
        if written:
            written.result()
    return snapshot


def _export(loop: Loop, snapshot: Output, out: Path, chosen: JudgmentFormat | None) -> None:
    from clickloop.judgments import exports

    with loop.sql() as sql:
        snapshots.read(sql, snapshot)
        exports.write(sql, snapshot, out, chosen)


def share(loop: Loop, snapshot: Output) -> None:
    """Put the snapshot in the ledger's `judgments` table, for other teams. Readers see all of it or none."""
    with loop.lock("writer"):
        if loop.ledger.get("shared") != snapshot.id:
            with loop.sql() as sql:
                snapshots.read(sql, snapshot)
                sharing.fill(
                    loop.ledger, tables.judgments, sql.batches("judgments/shared", snapshot=snapshot.id)
                )
            loop.ledger.set("shared", snapshot.id)
