"""Retention, erasure, and the removal of files that nothing refers to."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from operator import attrgetter

import sqlalchemy as sa

from clickloop.errors import BadInput, Blocked, Undelivered, Waiting
from clickloop.steps import judgments, mined, mining, release, signals, sources
from clickloop.store import days, experiments, files, hops, parts, releases, sharing, tables
from clickloop.store.hops import Hop
from clickloop.store.loop import Loop, real_today

log = logging.getLogger(__name__)
# In place of the shared snapshot's id, once an erasure has emptied its table.
STALE = "stale"


@dataclass(frozen=True)
class Tidied:
    signals: int
    files: int
    bytes: int


def upkeep(loop: Loop) -> Tidied:
    """Drop signals past their retention, then everything that nothing refers to."""
    with loop.lock("writer"), loop.lock("files"):
        strays = _remove_unreferenced(loop)  # First, since on a full disk nothing else can run.
        signals.refresh(loop)
        cutoff = _cutoff(loop)
        # Rows without a time expire with the last of the rows that came with them.
        others = tables.parts.alias()
        current = sa.select(others.c.batch).where(others.c.day >= (cutoff or date.min))
        old = sa.or_(tables.parts.c.day < (cutoff or date.min), tables.parts.c.batch.not_in(current))
        expired = parts.stored(loop, old) if cutoff else []
        with loop.ledger.transaction():
            for part in expired:
                parts.replace(loop, part, [])
            if expired:
                loop.ledger.record("retention", f"Signals before {cutoff} were removed.")
        return _sweep(loop, sum(part.signals for part in expired), strays)


def forget(loop: Loop, user_ids: Sequence[str]) -> Tidied:
    """Erase users from every stored file, and keep them out of whatever is read later."""
    from clickloop.signals import erasure

    sources.collect(loop)  # What the sidecar holds would otherwise keep naming them until the next pull.
    with loop.lock("writer"), loop.lock("files"):
        # Recorded first: if this run is killed, the next upkeep finishes the erasure.
        with loop.ledger.transaction():
            salt = erasure.forgotten(loop)
            for user_id in user_ids:
                loop.ledger.put(tables.forgotten, digest=salt.digest(user_id.strip()))
            loop.ledger.record("forget", f"{len(user_ids)} users")
        return _sweep(loop, 0, [])


def _erase(loop: Loop) -> int:
    from clickloop.signals import erasure, parsing

    users = erasure.forgotten(loop)
    if loop.ledger.get("erased") == files.digest(sorted(users.digests)):
        return 0
    if users.digests:
        log.info("Erasing the forgotten users")
    stored = {part.path: part for part in parts.stored(loop)}
    with loop.sql() as sql, files.fresh_folder(loop.store / "batches") as folder:
        names = {path: folder / f"{number}.parquet" for number, path in enumerate(stored)}
        copies = erasure.erase(sql, list(stored), users, names.__getitem__)
        unnamed = sql.rows("ingest/erased_unnamed") if copies else []
        kept = {part.path: part for part in parsing.describe(sql, list(copies.values()))}
    with loop.ledger.transaction():
        for row in unnamed:
            loop.ledger.put(tables.forgotten, **row)
        for old, new in copies.items():
            parts.replace(loop, stored[old], [kept[new]] if new in kept else [])
        if copies and loop.ledger.get("shared"):
            sharing.fill(loop.ledger, tables.judgments, [])
            loop.ledger.set("shared", STALE)
        # Even with no signals left to erase: affinities can outlive the signals behind them.
        if users.digests:
            _discard_mined(loop)
        loop.ledger.set("erased", files.digest(sorted(erasure.forgotten(loop).digests)))
    return sum(stored[old].signals for old in copies) - sum(part.signals for part in kept.values())


def _discard_mined(loop: Loop) -> None:
    """Affinities name users, and a query may now have too few. Notes which hops to mine again, up to when."""
    due = loop.ledger.get("mine_again") or {}
    for hop in mining.BUILDERS:
        if built := hops.history(loop, hop):
            due[hop] = max(output.key for output in built)
            mined.withdraw(loop, hop)
            # Boosts are sums that name nobody, and experiments refer to them.
            hops.delete(loop, [] if hop == Hop.BOOSTS else built)
    loop.ledger.set("mine_again", due)


def _mine_again(loop: Loop) -> None:
    if not (due := loop.ledger.get("mine_again")):
        return
    for name, last_day in due.items():
        with suppress(Waiting, Blocked, BadInput):
            hop = Hop(name)
            mined.share(loop, hop, mining.BUILDERS[hop](loop, date.fromisoformat(last_day) + timedelta(1)))
    with suppress(Undelivered, Blocked):
        release.publish(loop)  # A copy of the affinities can lie beside the release.
    loop.ledger.set("mine_again", {})


def _cutoff(loop: Loop) -> date | None:
    """From the newest run of passed days, so that neither a pause nor a wrong clock deletes anything."""
    keep = loop.settings.signals.retention_days
    passed = [day.day for day in days.usable(loop, real_today() + timedelta(1))]
    newest = [day for before, day in pairwise(passed) if (day - before).days == 1][-1:]
    if not keep or not newest:
        return None
    running = experiments.running(loop)
    return min(newest[0] - timedelta(keep - 1), running.started_on if running else date.max)


def _sweep(loop: Loop, expired: int, sizes: list[int]) -> Tidied:
    erased = _erase(loop)
    signals.refresh(loop)
    if loop.ledger.get("shared") == STALE:
        with suppress(Waiting, Blocked, BadInput):
            judgments.share(loop, judgments.judge(loop))
    _mine_again(loop)
    with loop.ledger.transaction():
        hops.delete(loop, _outdated(loop))
    sizes = sizes + _remove_unreferenced(loop)
    return Tidied(expired + erased, len(sizes), sum(sizes))


def _remove_unreferenced(loop: Loop) -> list[int]:
    """Returns the sizes of the files removed."""
    referenced, sizes = loop.referenced(), []
    for path in sorted({*loop.store.rglob("*"), *loop.local_store.rglob("*")}, key=str, reverse=True):
        if path in referenced or path.parent in referenced or path.parent == loop.store:
            continue
        if path.is_file():
            sizes.append(path.stat().st_size)
            path.unlink()
        elif not files.bucket(path) and not any(path.iterdir()):
            path.rmdir()
    return sizes


def _outdated(loop: Loop) -> list[hops.Output]:
    """Days and looks that were redone, and whatever else is neither the newest nor named by a record."""
    needed = {output.id for output in hops.latest(loop, Hop.SIGNALS).values()} | {loop.ledger.get("shared")}
    for past in experiments.history(loop):
        needed |= {past.snapshot, *past.treatment.values(), *past.control.values()}
    needed |= {output for one in releases.history(loop) for output in one.champion.values()}
    needed |= {loop.ledger.get("exploration"), *(loop.ledger.get("turned_down") or [])}
    needed |= {output for entry in experiments.queued(loop) for output in (entry.output, entry.snapshot)}
    needed |= {output.id for output in hops.latest(loop, Hop.EXPERIMENT_DATA).values()}
    daily = (*mining.BUILDERS, Hop.EXPLORATION)
    for hop in daily:
        # By day and not by id, since the ranker asks for the affinities of earlier days.
        passed = sorted((one for one in hops.history(loop, hop) if not one.problems), key=attrgetter("key"))
        needed |= {mined.shared(loop, hop), *(output.id for output in passed[-1:])}
    # A training set can be built again from its snapshot, so only the newest is kept.
    needed |= {output.id for output in hops.history(loop, Hop.TRAINING_SET)[-1:]}
    prunable = tables.outputs.c.hop.in_(
        [Hop.SIGNALS, Hop.JUDGMENTS, Hop.OVERRIDE, Hop.EXPERIMENT_DATA, Hop.TRAINING_SET, *daily]
    )
    return [output for output in hops.select(loop, prunable) if output.id not in needed]
