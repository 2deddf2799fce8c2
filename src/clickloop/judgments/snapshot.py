"""Writes a snapshot: the window's judgments, and the engine's order that they are measured against."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from clickloop.judgments.beta import Beta, posterior
from clickloop.settings import JudgmentSettings
from clickloop.store.sql import Sql


def write(sql: Sql, days: Sequence[date], settings: JudgmentSettings, folder: Path) -> dict[str, Any]:
    """Reads the views `searches` and `actions`."""
    dwell = {"short_dwell": settings.short_dwell_seconds, "long_dwell": settings.long_dwell_seconds}
    sql.table("judgments/clicks", policy=settings.clicks, **dwell)
    evidence = sql.arrow("judgments/sdbn")
    grade = posterior(evidence["clicks"].to_numpy(), evidence["examines"].to_numpy(), Beta(*settings.prior))
    for name, values in {
        "grade": grade.mean,
        "variance": grade.variance,
        "weight": 1 / grade.variance,
    }.items():
        evidence = evidence.append_column(name, pa.array(values))
    sql.register("judgments", evidence)
    sql.write("judgments", folder / "judgments.parquet")

    recency = [(settings.window_days - (days[-1] - day).days) ** 2 for day in days]
    sql.register("window_days", pa.table({"day": days, "recency": recency}))
    sql.view("judgments/orders")
    sql.write("orders", folder / "orders.parquet")
    return sql.rows("judgments/summary")[0]
