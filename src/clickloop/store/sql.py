"""Runs the files in `sql/` on DuckDB. A query's result takes its file's name, for later queries to read."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from uuid import uuid4

from clickloop import bundle
from clickloop.errors import Unavailable
from clickloop.store import files

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

# DuckDB's limit covers its own buffers. The rest of the budget is for Python and its libraries.
ENGINE_SHARE = 0.55
# Each join or sort plans on far less, since several at once overshoot their plans, and then fail.
PLANNED_SHARE = 0.15
# Each thread holds memory that cannot spill. With under three, DuckDB grows its hash tables past the limit.
MB_A_THREAD, LEAST_THREADS = 600, 3
# Most columns are ids, on which dictionaries and Bloom filters cost a third of the time and save nothing.
# Each reading thread holds a row group, which cannot spill, so long lists must not make it large.
PARQUET = (
    "format parquet, compression zstd, compression_level 1, row_group_size_bytes '28MB', "
    "dictionary_size_limit 2000, write_bloom_filter false"
)
BATCH_ROWS = 50_000
# For a text that a number will stand for. DuckDB's `hash` alone often confuses texts that differ only at the
# ends of its 8-byte blocks. Shifted by four bytes, they differ elsewhere. MD5 would cost 15 times as much.
DIGEST = "create macro digest(text) as hash(text, '0000' || text)"


def text(query: str) -> str:
    return (bundle.folder("sql") / f"{query}.sql").read_text()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def literal(path: Path | str) -> str:
    """A path that DuckDB will not read as a glob."""
    return re.sub(r"[*?\[]", r"[\g<0>]", str(path))


class Runner(Protocol):
    """What the row-level hops ask of DuckDB or Spark."""

    def read(self, name: str, paths: Sequence[Path]) -> None: ...

    def register(self, name: str, table: "pa.Table") -> None: ...

    def view(self, query: str) -> None: ...

    def table(self, query: str, /, **parameters: Any) -> None: ...

    def drop(self, *tables: str) -> None: ...

    def arrow(self, query: str, /, **parameters: Any) -> "pa.Table": ...

    def batches(self, query: str, /, **parameters: Any) -> Iterator["pa.RecordBatch"]: ...

    def rows(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]: ...

    def write(self, name: str, path: Path, day: date | None = None) -> None:
        """Write a table or view, or one day of it. `files.pieces(path)` finds what was written."""

    def stream(self, query: str, /, **parameters: Any) -> Iterator[dict[str, Any]]:
        """Rows that may be too many to hold at once."""
        for batch in self.batches(query, **parameters):
            yield from batch.to_pylist()


class Sql(Runner):
    def __init__(self, db: "duckdb.DuckDBPyConnection", memory_mb: int) -> None:
        self._planning = f"set operator_memory_limit = '{memory_mb * PLANNED_SHARE:.0f}MB'"
        self.db = db.execute(self._planning)

    def _cursor(self) -> "duckdb.DuckDBPyConnection":
        return self.db.cursor().execute(self._planning)

    def read(self, name: str, paths: Sequence[Path]) -> None:
        self.db.read_parquet([literal(path) for path in paths], hive_partitioning=False).create_view(name)

    def register(self, name: str, table: "pa.Table") -> None:
        self.db.from_arrow(table).create_view(name)

    def view(self, query: str) -> None:
        self.db.execute(f"create or replace view {quoted(Path(query).name)} as {text(query)}")

    def table(self, query: str, /, **parameters: Any) -> None:
        self.db.execute(f"create or replace table {quoted(Path(query).name)} as {text(query)}", parameters)

    def drop(self, *tables: str) -> None:
        self.db.execute("".join(f"drop table {quoted(name)};" for name in tables))

    def arrow(self, query: str, /, **parameters: Any) -> "pa.Table":
        return self.db.sql(text(query), params=parameters).to_arrow_table()

    def batches(self, query: str, /, **parameters: Any) -> Iterator["pa.RecordBatch"]:
        with self._cursor() as cursor:
            yield from cursor.sql(text(query), params=parameters).to_arrow_reader(BATCH_ROWS)

    def rows(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        cursor = self.db.execute(text(query), parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def write(self, name: str, path: Path, day: date | None = None) -> None:
        rows = f"from {quoted(name)}" + " where day = $day" * bool(day)
        with self._cursor() as cursor:  # So that several days can be written at once.
            cursor.execute(
                f"copy ({rows}) to $path ({PARQUET})", {"path": str(path)} | ({"day": day} if day else {})
            )


@contextmanager
def connect(store: Path, scratch: Path, memory_mb: int) -> Iterator[Sql]:
    import duckdb

    spill = scratch / uuid4().hex
    scratch.mkdir(parents=True, exist_ok=True)
    config: dict[str, Any] = {
        "memory_limit": f"{memory_mb * ENGINE_SHARE:.0f}MB",
        "temp_directory": str(spill),
        "preserve_insertion_order": False,
        "partitioned_write_flush_threshold": 30_000,
        "autoinstall_known_extensions": False,
    }
    try:
        with duckdb.connect(config=config) as db:
            [[cores]] = db.execute("select current_setting('threads')").fetchall()
            db.execute(f"set threads = {max(LEAST_THREADS, min(cores, memory_mb // MB_A_THREAD))}")
            db.execute("set global timezone = 'UTC'; set enable_progress_bar = false; " + DIGEST)
            if bucket := files.bucket(store):
                db.register_filesystem(bucket)
            yield Sql(db, memory_mb)
    except duckdb.OutOfMemoryException as error:
        raise Unavailable(f"This step needs more than {memory_mb} MB. Raise compute.memory_mb.") from error
    except duckdb.IOException as error:
        raise OSError(str(error).splitlines()[0]) from error
    except duckdb.Error as error:
        if type(error) is not duckdb.Error or not files.bucket(store):
            raise
        raise OSError(str(error).strip().splitlines()[-1]) from error  # The bucket's own, as a traceback.
    finally:
        shutil.rmtree(spill, ignore_errors=True)
