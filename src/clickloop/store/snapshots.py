"""Opens a snapshot's files for the hops that read it."""

from clickloop.store import files
from clickloop.store.hops import Output
from clickloop.store.sql import Sql


def read(sql: Sql, snapshot: Output, *more: str) -> None:
    for name in ("judgments", "orders", *more):
        sql.read(name, files.pieces(snapshot.path / f"{name}.parquet"))
