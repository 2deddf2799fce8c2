"""Runs the files in `sql/` on a Spark cluster, carried to its dialect by sqlglot."""

import re
import socket
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import sqlglot
from py4j.protocol import Py4JError
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from sqlglot import exp

from clickloop.errors import Unavailable
from clickloop.store import files
from clickloop.store.sql import Runner, text

# Dates would shift in any other zone.
REQUIRED = {"spark.sql.session.timeZone": "UTC"}
DEFAULTS = {"spark.app.name": "clickloop", "spark.log.level": "WARN", "spark.ui.enabled": "false"}


@cache
def translated(query: str) -> str:
    tree = sqlglot.parse_one(text(query), "duckdb")
    for call in tree.find_all(exp.Anonymous):
        if call.name in ("hash", "digest"):  # Spark's own `hash` has 32 bits.
            call.set("this", "xxhash64")
    for step in tree.find_all(exp.CTE):
        step.set("materialized", None)
    return tree.sql("spark", unsupported_level=sqlglot.ErrorLevel.RAISE, comments=False)


class Spark(Runner):
    """Executors read and write the files themselves. Only aggregates come back to this process."""

    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def _run(self, query: str, parameters: dict[str, Any]) -> DataFrame:
        return self.session.sql(translated(query), args=parameters)

    def read(self, name: str, paths: Sequence[Path]) -> None:
        if not files.bucket(paths[0]):
            self.session.read.parquet(*(f"file:{_literal(path)}" for path in paths)).createOrReplaceTempView(
                name
            )
            return
        # Through Python, since Spark does not ship the jars with which it could read S3 itself.
        with paths[0].open("rb") as first:
            schema = pq.read_schema(first)

        def load(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for number in (number for batch in batches for number in batch["id"].to_pylist()):
                with paths[number].open("rb") as file:
                    yield from (rows.cast(schema) for rows in pq.ParquetFile(file).iter_batches())

        tasks = self.session.range(len(paths), numPartitions=min(len(paths), 4 * self._cores))
        tasks.mapInArrow(load, from_arrow_schema(schema, True)).createOrReplaceTempView(name)

    @property
    def _cores(self) -> int:
        return self.session.sparkContext.defaultParallelism

    def register(self, name: str, table: pa.Table) -> None:
        self.session.createDataFrame(table).createOrReplaceTempView(name)

    def view(self, query: str) -> None:
        self._run(query, {}).createOrReplaceTempView(Path(query).name)

    def table(self, query: str, /, **parameters: Any) -> None:
        self._run(query, parameters).localCheckpoint().createOrReplaceTempView(Path(query).name)

    def drop(self, *tables: str) -> None:
        for name in tables:
            self.session.catalog.dropTempView(name)

    def arrow(self, query: str, /, **parameters: Any) -> pa.Table:
        return self._run(query, parameters).toArrow()

    def batches(self, query: str, /, **parameters: Any) -> Iterator[pa.RecordBatch]:
        """A partition at a time, as Arrow's bytes: Spark itself hands over all rows, or single ones."""

        def pack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                with pa.ipc.new_stream(packed := pa.BufferOutputStream(), batch.schema) as out:
                    out.write_batch(batch)
                yield pa.record_batch({"batch": [packed.getvalue().to_pybytes()]})

        for row in self._run(query, parameters).mapInArrow(pack, "batch binary").toLocalIterator():
            yield from pa.ipc.open_stream(bytes(row["batch"]))

    def rows(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        return list(self.arrow(query, **parameters).to_pylist())

    def write(self, name: str, path: Path, day: date | None = None) -> None:
        rows = self.session.table(name)
        rows = rows.where(rows["day"] == day) if day else rows
        schema = pa.schema([field.with_nullable(True) for field in to_arrow_schema(rows.schema)])

        def save(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if (first := next(batches, None)) is not None and (task := TaskContext.get()):
                # A task that is tried again takes the place of its own file.
                piece = path.with_suffix(f".{task.partitionId()}.parquet")
                with piece.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as out:
                    for batch in chain([first], batches):
                        out.write_batch(batch.cast(schema))
            yield from ()

        with path.open("wb") as empty:  # So that a table without rows still has its columns.
            pq.write_table(schema.empty_table(), empty)
        rows.mapInArrow(save, "written int").collect()


def _literal(path: Path) -> str:
    return re.sub(r"[][*?{}\\]", r"\\\g<0>", str(path))


@contextmanager
def connect(master: str, config: Mapping[str, Any]) -> Iterator[Spark]:
    """The application lasts as long as this process, and each caller gets tables of its own."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    try:
        # Spark itself would try a dead master for a minute, and then end without a cause.
        if master.startswith("spark://") and "," not in master:
            address = urlsplit(master)
            socket.create_connection((address.hostname, address.port or 7077), timeout=10).close()
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"The Spark master {master} does not answer: {error}. Check compute.spark."
        ) from None
    try:
        options = DEFAULTS | dict(config) | REQUIRED
        yield Spark(SparkSession.builder.master(master).config(map=options).getOrCreate().newSession())
    except (PySparkException, Py4JError) as error:
        cause = " ".join(str(error).strip().splitlines()[:2])
        raise Unavailable(f"Spark failed, and nothing was lost: {cause[:500]}") from error
