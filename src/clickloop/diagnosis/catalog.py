"""What a team lists about its documents: their prices, and when they changed."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from clickloop.store import catalog
from clickloop.store.delimited import key
from clickloop.store.sql import Sql

_SCHEMA = pa.schema({"doc_id": pa.string(), "price": pa.float64(), "changed_at": pa.timestamp("us")})


def read(sql: Sql, path: Path | None, features: pd.DataFrame | None, scratch: Path) -> pa.Table:
    """From the catalog, and from a feature table that has a price. A document may repeat."""
    found = [_SCHEMA.empty_table(), *([catalog.read(sql, path, scratch, _SCHEMA.names)] if path else [])]
    if features is not None and (
        price := next((name for name in features.columns if key(name) == "price"), None)
    ):
        priced = features[["doc_id", price]].drop_duplicates()
        found.append(pa.table({"doc_id": pa.array(priced["doc_id"], pa.string()), "price": priced[price]}))
    return pa.concat_tables(found, promote_options="permissive")
