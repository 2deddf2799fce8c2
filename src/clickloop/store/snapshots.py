"""Opens a snapshot's files for the hops that read it."""

from clickloop.store.hops import Output
from clickloop.store.sql import Sql


def read(sql: Sql, snapshot: Output) -> None:
    for name in ("judgments", "orders"):
        sql.read(name, [snapshot.path / f"{name}.parquet"])
