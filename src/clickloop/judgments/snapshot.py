"""Writes a snapshot: the window's judgments, and the engine's order that they are measured against."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clickloop.judgments import grading, loading, models, propensities
from clickloop.judgments.beta import Beta
from clickloop.judgments.lists import Fit
from clickloop.settings.judgments import JudgmentSettings
from clickloop.store import files
from clickloop.store.sql import Runner

log = logging.getLogger(__name__)
TEXTBOOK_DEPTH = 10_000
# Queries are fitted in groups of about this many listed results, which keeps memory flat. It is no setting,
# since each group fits its own priors and propensities, and judgments must not depend on the machine.
GROUP_CELLS = 2_000_000
LISTS_A_QUERY = 50_000
_SCHEMA = pa.schema(
    dict.fromkeys(("query", "segment", "doc_id"), pa.string())
    | dict.fromkeys(("grade", "variance", "weight", "clicks", "examines", "engine_rank"), pa.float64())
)


def write(
    sql: Runner, days: Sequence[date], changed: Mapping[str, date], settings: JudgmentSettings, folder: Path
) -> dict[str, Any]:
    """Reads the views `searches` and `actions`. `changed` has each changed document's first day as it is."""
    changes, depth = sorted(set(changed.values())), TEXTBOOK_DEPTH if settings.textbook else settings.depth
    _count(sql, days, settings, changes, depth)
    eras = {doc: changes.index(day) + 1 for doc, day in changed.items()}
    groups, account = _groups(sql.arrow("judgments/lots")), dict[str, Any]()
    with files.parquet(folder / "judgments.parquet", _SCHEMA) as out:
        for number, lots in enumerate(groups, 1):
            if len(groups) > 1:
                log.info("Fitting group %s of %s", number, len(groups))
            lists = sql.arrow("judgments/group_lists", segments=settings.segments, **lots)
            window = loading.load(lists, sql.arrow("judgments/group_events", **lots), depth, eras)
            if account:  # The first group chose the model, so that all grades mean the same.
                fit = (models.MODELS | {"votes": models.votes})[account["model"]](window.lists)
            else:
                fit, account = _choose(window, settings)
            prior = None if settings.prior == "fitted" else Beta(*settings.prior)
            out.write_table(grading.grade(window, fit, prior), row_group_size=100_000)
    sql.drop("lists", "events")
    sql.read("judgments", [folder / "judgments.parquet"])
    for name in ("orders", "segment_orders", "explored"):
        sql.view(f"judgments/{name}")
        sql.write(name, folder / f"{name}.parquet")
    unfitted = {"model": "none", "why": "", "propensities": {}}
    return sql.rows("judgments/summary")[0] | unfitted | account | {"groups": len(groups)}


def _count(
    sql: Runner, days: Sequence[date], settings: JudgmentSettings, changes: Sequence[date], depth: int
) -> None:
    """The distinct lists and what happened on them. An era is the stretch between two catalog changes."""
    ages = np.array([(days[-1] - day).days for day in days])
    columns = {
        "day": days,
        "vote": np.floor(loading.VOTE * 0.5 ** (ages / (settings.half_life_days or np.inf))),
        "era": [sum(change <= day for change in changes) for day in days],
        "recency": (ages.max() + 1 - ages) ** 2,
    }
    sql.register("window_days", pa.table(columns))
    for name in ("reach", "repeaters"):
        sql.table(f"judgments/{name}", textbook=settings.textbook)
    sql.view("judgments/votes")
    sql.table("judgments/lists")
    sql.table("judgments/surplus_lists", most=LISTS_A_QUERY, textbook=settings.textbook)
    dwell = {"short_dwell": settings.short_dwell_seconds, "long_dwell": settings.long_dwell_seconds}
    sql.table("judgments/reactions", policy=settings.clicks, clicks_only=settings.textbook, **dwell)
    sql.table("judgments/events", depth=depth)
    sql.drop("reach", "repeaters", "reactions")
    sql.table("judgments/usual_orders")


def _groups(lots: pa.Table) -> list[dict[str, str]]:
    """Even runs of lots. One huge query counts for only part of a group, so that it never fits alone."""
    cells = np.minimum(lots["cells"].to_numpy(), GROUP_CELLS // 4)
    group = (np.cumsum(cells) - cells) * -(-cells.sum() // GROUP_CELLS) // max(cells.sum(), 1)
    names = np.array(lots["lot"].to_pylist())
    return [
        {"first": str(own[0]), "last": str(own[-1])} for own in (names[group == n] for n in np.unique(group))
    ]


def _choose(window: loading.Window, settings: JudgmentSettings) -> tuple[Fit, dict[str, Any]]:
    lists = window.lists
    if window.answers_rated.sum() >= lists.events.last.sum():
        why = (
            "Feedback on whole answers is at least as common as clicks, so only what users reacted to counts."
        )
        return models.votes(lists), {"model": "votes", "why": why}
    name: str = settings.model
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
