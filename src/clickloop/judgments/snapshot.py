"""Writes a snapshot: the window's judgments, and the engine's order that they are measured against."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clickloop.judgments import catalog, grading, loading, models, propensities
from clickloop.judgments.beta import Beta
from clickloop.judgments.lists import Fit
from clickloop.settings.judgments import JudgmentSettings
from clickloop.store.sql import Sql

TEXTBOOK_DEPTH = 10_000
_NAMES = dict.fromkeys(("query", "segment", "doc_id"), pa.string())
_NUMBERS = dict.fromkeys(("grade", "variance", "weight", "clicks", "examines", "engine_rank"), pa.float64())


def write(
    sql: Sql, days: Sequence[date], settings: JudgmentSettings, folder: Path, scratch: Path
) -> dict[str, Any]:
    """Reads the views `searches` and `actions`."""
    changed = catalog.first_current_days(sql, settings.catalog, days, scratch) if settings.catalog else {}
    lists, events = patterns(sql, days, settings, sorted(set(changed.values())))
    judgments = pa.schema(_NAMES | _NUMBERS).empty_table()
    account: dict[str, Any] = {}
    if len(lists):
        eras = {day: era for era, day in enumerate(sorted(set(changed.values())), 1)}
        window = loading.load(
            lists, events, _depth(settings), {doc: eras[day] for doc, day in changed.items()}
        )
        fit, account = _fit(window, settings)
        judgments = grading.grade(window, fit, None if settings.prior == "fitted" else Beta(*settings.prior))
    sql.register("judgments", judgments)
    sql.write("judgments", folder / "judgments.parquet")
    for name in ("orders", "segment_orders", "explored"):
        sql.view(f"judgments/{name}")
        sql.write(name, folder / f"{name}.parquet")
    return sql.rows("judgments/summary")[0] | {"model": "none", "why": "", "propensities": {}} | account


def patterns(
    sql: Sql, days: Sequence[date], settings: JudgmentSettings, changes: Sequence[date]
) -> tuple[pa.Table, pa.Table]:
    """The distinct lists and what happened on them. An era is the stretch between two catalog changes."""
    ages = np.array([(days[-1] - day).days for day in days])
    columns = {
        "day": days,
        "vote": np.floor(loading.VOTE * 0.5 ** (ages / (settings.half_life_days or np.inf))),
        "era": [sum(change <= day for change in changes) for day in days],
        "recency": (ages.max() + 1 - ages) ** 2,
    }
    sql.register("window_days", pa.table(columns))
    dwell = {"short_dwell": settings.short_dwell_seconds, "long_dwell": settings.long_dwell_seconds}
    sql.table("judgments/reactions", policy=settings.clicks, clicks_only=settings.textbook, **dwell)
    sql.table("judgments/usual_orders")
    sql.table("judgments/votes", textbook=settings.textbook, segments=settings.segments)
    sql.table("judgments/lists")
    return sql.arrow("judgments/ordered_lists"), sql.arrow("judgments/events", depth=_depth(settings))


def _depth(settings: JudgmentSettings) -> int:
    return TEXTBOOK_DEPTH if settings.textbook else settings.depth


def _fit(window: loading.Window, settings: JudgmentSettings) -> tuple[Fit, dict[str, Any]]:
    lists, name = window.lists, str(settings.model)
    if window.answers_rated.sum() >= lists.events.last.sum():
        why = (
            "Feedback on whole answers is at least as common as clicks, so only what users reacted to counts."
        )
        return Fit(lists.dense(lists.events.successes), lists.dense(lists.events.touched)), {
            "model": "votes",
            "why": why,
        }
    if name == "auto":
        name, why, fit = models.choose(lists)
    else:
        why, fit = "The settings name it.", models.MODELS[name](lists)
    measured = (
        {}
        if settings.textbook
        else {
            "all_traffic": propensities.measured(lists.by_rank),
            "interventions": propensities.measured(lists.tabulate(window.randomized)),
        }
    )
    return fit, {"model": name, "why": why, "parameters": fit.parameters, "propensities": measured}
