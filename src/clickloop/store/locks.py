"""Locks that end with their process, so that a killed run leaves none to clear."""

import fcntl
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from clickloop.store.ledger import Ledger

log = logging.getLogger(__name__)
WAITING = "Waiting for another clickloop process to finish"


@contextmanager
def file_lock(path: Path, shared: bool) -> Iterator[None]:
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with path.open("a+") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info(WAITING)
            fcntl.flock(file, mode)
        yield


@contextmanager
def advisory_lock(ledger: Ledger, name: str, shared: bool) -> Iterator[None]:
    key = zlib.crc32(f"clickloop:{ledger.schema}:{name}".encode())

    def call(function: str) -> object:
        return ledger.run(sa.select(getattr(sa.func, function + "_shared" * shared)(key))).scalar()

    if not call("pg_try_advisory_lock"):
        log.info(WAITING)
        call("pg_advisory_lock")
    try:
        yield
    finally:
        with suppress(sa.exc.SQLAlchemyError):  # A lost connection has already released it.
            call("pg_advisory_unlock")
