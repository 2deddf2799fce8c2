"""Takes forgotten users out of stored signals."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa

from clickloop.store import tables
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql, literal


@dataclass(frozen=True)
class Forgotten:
    salt: str
    digests: list[str]
    anonymous: list[str]

    def digest(self, user_id: str) -> str:
        return hashlib.sha256((self.salt + user_id).encode()).hexdigest()


def forgotten(loop: Loop) -> Forgotten:
    digests = list(loop.ledger.run(sa.select(tables.forgotten)).scalars())
    return Forgotten(
        loop.ledger.get("home"), digests, list(map(str.lower, loop.settings.signals.anonymous_ids))
    )


def erase(
    sql: Sql, paths: Sequence[Path], users: Forgotten, copy_of: Callable[[Path], Path]
) -> dict[Path, Path]:
    """Write a clean copy of each file that may name one of the users."""
    if not users.digests or not paths:
        return {}
    sql.register("forgotten", pa.table({"digest": users.digests}))
    sql.read("stored", paths)
    sql.table("ingest/erased", salt=users.salt, anonymous=users.anonymous)
    copies = {}
    for row in sql.rows("ingest/naming_files", paths=[literal(path) for path in paths]):
        old = paths[row["file"]]
        sql.read("stored", [old])
        sql.view("ingest/remaining")
        copies[old] = copy_of(old)
        sql.write("remaining", copies[old])
    return copies
