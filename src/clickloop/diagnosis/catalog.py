"""Reads what a team lists about its documents: their prices, and when they changed."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from clickloop.errors import BadInput
from clickloop.store import reading
from clickloop.store.delimited import key
from clickloop.store.sql import Sql, text

COLUMNS = ("doc_id", "price", "changed_at")
_SCHEMA = pa.schema({"doc_id": pa.string(), "price": pa.float64(), "changed_at": pa.timestamp("us")})


def read(sql: Sql, catalog: Path | None, features: pd.DataFrame | None, scratch: Path) -> pa.Table:
    """`COLUMNS` from the catalog, and from a feature table that has a price. A document may repeat."""

    def use(table: reading.Table) -> pa.Table:
        if not table.has("doc_id"):
            raise BadInput(f"{catalog} lacks the column doc_id.")
        columns = ", ".join(f"trim({table.column(name)}) as {name}" for name in COLUMNS)
        sql.db.execute(text("ingest/macros"))
        sql.db.execute(f"create or replace view catalog_text as select {columns} from raw")
        return sql.arrow("diagnosis/catalog").cast(_SCHEMA)

    found = [reading.read(sql, catalog, scratch, COLUMNS, use) if catalog else _SCHEMA.empty_table()]
    if features is not None and (
        price := next((name for name in features.columns if key(name) == "price"), None)
    ):
        priced = features[["doc_id", price]].drop_duplicates()
        columns = [pa.array(priced["doc_id"]), pa.array(priced[price]), pa.nulls(len(priced))]
        found.append(pa.table(columns, names=COLUMNS).cast(_SCHEMA))
    return pa.concat_tables(found)
