"""Writes the boosts of head queries: the raw sums, and the bounded factors that ranking uses."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from clickloop.settings.mining import BoostSettings
from clickloop.store.sql import Sql

DOCUMENTS = 50
# Added to a query's largest sum before scaling, so that a few clicks move little.
DAMPING = 10


def write(sql: Sql, newest: date, settings: BoostSettings, folder: Path) -> dict[str, Any]:
    """Reads the views `searches` and `actions`."""
    counted = [{"type": name, "weight": weight} for name, weight in settings.weights.items() if weight]
    sql.register("weights", pa.Table.from_pylist(counted, pa.schema({"type": "string", "weight": "double"})))
    sql.table("mining/typed")
    head = {"min_users": settings.min_users, "max_queries": settings.max_queries}
    sql.table("mining/boosts", newest=newest, half_life=settings.half_life_days, **head)
    sql.write("boosts", folder / "boosts.parquet")

    rows = sql.rows(
        "mining/factors",
        min_users=settings.min_users,
        max_factor=settings.max_factor,
        damping=DAMPING,
        documents=DOCUMENTS,
    )
    factors: dict[str, dict[str, float]] = {}
    for row in rows:
        factors.setdefault(row["query"], {})[row["doc_id"]] = row["factor"]
    (folder / "factors.json").write_text(json.dumps(factors, separators=(",", ":")))
    return sql.rows("mining/boosts_summary")[0] | {"queries": len(factors)}
