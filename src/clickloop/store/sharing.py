"""Replaces the rows of a table that other teams query. They see all of the old rows or all of the new."""

import io
import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import sqlalchemy as sa

from clickloop.store.ledger import Ledger

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)
ROWS_A_STATEMENT = 1_000
ROWS_A_REPORT = 2_000_000


def fill(ledger: Ledger, table: sa.Table, batches: Iterable["pa.RecordBatch"]) -> None:
    (_copy if ledger.on_postgres else _swap)(ledger, table, _counted(table, batches))


def _counted(table: sa.Table, batches: Iterable["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
    done = 0
    for batch in batches:
        yield batch.select(table.columns.keys())
        if (done := done + len(batch)) % ROWS_A_REPORT < len(batch):
            log.info("Filling the table %s: %s rows", table.name, f"{done:,}")


def _copy(ledger: Ledger, table: sa.Table, batches: Iterable["pa.RecordBatch"]) -> None:
    """In place, so that grants, indexes and views on the table stay."""
    from pyarrow.csv import write_csv

    with ledger.transaction():
        ledger.run(table.delete())
        cursor = ledger.connection.connection.cursor()
        for batch in batches:
            write_csv(batch, text := io.BytesIO())
            text.seek(0)
            cursor.copy_expert(f"copy {table.name} from stdin (format csv, header)", text)


def _swap(ledger: Ledger, table: sa.Table, batches: Iterable["pa.RecordBatch"]) -> None:
    """SQLite has one writer at a time. Filling a copy bit by bit lets a rollback in meanwhile."""
    import numpy as np

    draft, width = table.to_metadata(sa.MetaData(), name=f"next_{table.name}"), len(table.columns)
    ledger.run(sa.schema.DropTable(draft, if_exists=True))
    ledger.run(sa.schema.CreateTable(draft))
    for batch in batches:
        cells = np.empty((len(batch), width), object)
        for index, column in enumerate(batch.columns):
            cells[:, index] = column.to_numpy(zero_copy_only=False)
        with ledger.transaction():
            for start in range(0, len(cells), ROWS_A_STATEMENT):
                rows = cells[start : start + ROWS_A_STATEMENT]
                values = ", ".join([f"({', '.join('?' * width)})"] * len(rows))
                insert = f"insert into {draft.name} values {values}"
                ledger.connection.exec_driver_sql(insert, tuple(rows.ravel().tolist()))
    with ledger.transaction():
        added = "select sql from sqlite_master where tbl_name = :name and type in ('index', 'trigger')"
        theirs = ledger.run(sa.text(added).bindparams(name=table.name)).scalars().all()
        for statement in (
            f"drop table {table.name}",
            f"alter table {draft.name} rename to {table.name}",
            *theirs,
        ):
            ledger.connection.exec_driver_sql(statement)
