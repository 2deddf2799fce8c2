"""Stores files of signals. It only appends, so it never waits for a run."""

import logging
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from clickloop.errors import BadInput
from clickloop.signals import erasure, layouts, parsing
from clickloop.store import files, parts, reading
from clickloop.store.loop import Loop
from clickloop.store.parts import Part
from clickloop.store.sql import Sql
from clickloop.store.tables import batches

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    source: str
    signals: int
    unreadable: dict[str, int]


@dataclass(frozen=True)
class _Reading:
    """It `replaces` the batches that read these bytes, or a first part of them, under another mapping."""

    source: str
    size: int
    paths: list[Path]
    replaces: list[str]


def ingest(loop: Loop, paths: Sequence[Path]) -> list[Stored]:
    """Store every file, or none if one cannot be understood."""
    return store(loop, {str(path.resolve()): path for path in paths})


def store(loop: Loop, sources: dict[str, Path], *, whole: bool = True) -> list[Stored]:
    """A source that is read again adds only the rows that its earlier readings lacked.

    A `whole` file is refused if it is mostly unreadable. A slice of a table may well hold only its bad rows.
    """
    how = parsing.reading_digest(loop.settings)
    with (
        loop.lock("files", shared=True),
        loop.sql() as sql,
        ExitStack() as folders,
        ThreadPoolExecutor(1) as hashing,
    ):
        parsed: dict[str, _Reading] = {}
        for source, path in sources.items():
            stamp, hashed = files.stamp(path), hashing.submit(files.content_digest, path)
            # A file of a size never seen is new, so its parsing need not wait for its digest.
            if _known(loop, how, batches.c.size == stamp[0]) and _known(
                loop, how, batches.c.digest == hashed.result()
            ):
                continue
            log.info("Storing %s (%s MB)", source, f"{stamp[0] / 1e6:,.1f}")
            fresh = files.fresh_folder(loop.local_store / "batches", keep=loop.local_store == loop.store)
            paths = _parse(loop, sql, source, path, folders.enter_context(fresh), whole)
            replaces = [hashed.result(), *_misread(loop, source, path, how)]
            parsed.setdefault(hashed.result(), _Reading(source, stamp[0], paths, replaces))
            if files.stamp(path) != stamp:
                raise BadInput(f"{path} changed while it was read. Ingest it once it is complete.")

        with loop.lock("batches"):
            new = {
                digest: [_in_store(loop, part) for part in _unseen(loop, sql, one)]
                for digest, one in parsed.items()
                if not _known(loop, how, batches.c.digest == digest)
            }
            folders.close()
            with loop.ledger.transaction():
                for digest, found in new.items():
                    one = parsed[digest]
                    loop.ledger.run(batches.delete().where(batches.c.digest.in_(one.replaces)))
                    loop.ledger.put(batches, digest=digest, size=one.size, reading=how, source=one.source)
                    parts.add(loop, digest, found)
    added = {parsed[digest].source: found for digest, found in new.items()}
    return [_report(source, added.get(source, [])) for source in sources]


def _known(loop: Loop, how: str, condition: sa.ColumnElement[bool]) -> bool:
    return bool(loop.ledger.rows(sa.select(batches).where(condition, batches.c.reading == how).limit(1)))


def _parse(loop: Loop, sql: Sql, source: str, path: Path, folder: Path, whole: bool) -> list[Path]:
    expected = layouts.expected_names(loop.settings.signals.mappings)
    paths = reading.read(
        sql,
        path,
        loop.scratch,
        expected,
        lambda table: parsing.parse(sql, table, loop.settings, source, folder),
    )
    if whole:
        parsing.require_readable(sql, paths, source)
    for old, new in erasure.erase(
        sql, paths, erasure.forgotten(loop), lambda old: old.with_suffix(".kept")
    ).items():
        new.replace(old)
    return paths


def _misread(loop: Loop, source: str, path: Path, how: str) -> list[str]:
    older = loop.ledger.rows(sa.select(batches).where(batches.c.source == source, batches.c.reading != how))
    return [row["digest"] for row in older if files.content_digest(path, row["size"]) == row["digest"]]


def _unseen(loop: Loop, sql: Sql, one: _Reading) -> list[Part]:
    earlier = parts.stored(loop, batches.c.source == one.source, batches.c.digest.not_in(one.replaces))
    found = parsing.describe(sql, one.paths)
    again = {part.day for part in found} & {part.day for part in earlier}
    rewritten = []
    for day in again:
        own = [part.path for part in found if part.day == day]
        sql.read("stored", own)
        sql.read("earlier", [part.path for part in earlier if part.day == day])
        sql.view("ingest/unseen")
        rewritten.append(own[0].with_name("unseen.parquet"))
        sql.write("unseen", rewritten[-1])
        for path in own:
            path.unlink()
    return [part for part in found if part.day not in again] + parsing.describe(sql, rewritten)


def _in_store(loop: Loop, part: Part) -> Part:
    """Files are parsed on this machine, so that only their finished parts go to an object store."""
    path = loop.store / part.path.relative_to(loop.local_store)
    if bucket := files.bucket(path):
        bucket.put_file(str(part.path), str(path))
    return replace(part, path=path)


def _report(source: str, found: list[Part]) -> Stored:
    unreadable = sum((Counter(part.unreadable) for part in found), Counter[str]())
    return Stored(source, sum(part.signals for part in found), dict(unreadable))
