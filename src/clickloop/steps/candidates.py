"""The exploration hop: the pools of candidates, with what exploring has cost and found."""

import json
import logging
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from clickloop.chance import Z
from clickloop.errors import BadInput, Unavailable
from clickloop.steps import rendering
from clickloop.store import days, files, hops, snapshots
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql

log = logging.getLogger(__name__)
VERSION = 1
MOST_QUERIES = 20_000
# Clients stop by themselves after this long, since a loop that has died watches no budget.
LASTS_DAYS = 8
LEAST_USERS = 30


def build(loop: Loop, snapshot: Output, today: date) -> Output:
    chosen, usable = loop.settings.exploration, days.usable(loop, today)
    settings = chosen.model_dump(mode="json")
    window = days.of(snapshot, usable)
    # After a stop, the days that caused it do not count against a new start.
    since = loop.ledger.get("exploration_since") or ""

    def write(folder: Path) -> Summary:
        log.info("Choosing what to explore")
        with loop.sql() as sql:
            snapshots.read(sql, snapshot, "explored")
            days.read(sql, window)
            sql.view("mining/typed")
            sql.table("exploration/queries", most=MOST_QUERIES)
            pools, summary = _pools(loop, sql, len(window))
            found = sql.rows("exploration/found")
        cost = _cost(loop, [day for day in window if str(day.day) >= since])
        terms = chosen.model_dump(include={"share", "shuffled", "slot", "top"})
        terms |= {
            "salt": files.digest(loop.settings.name, "explore")[:12],
            "ends": str(today + timedelta(LASTS_DAYS)),
        }
        (folder / "exploration.json").write_text(json.dumps(terms | {"pools": pools}))
        return (
            summary
            | cost
            | {"found": found, "finds": found[0]["finds"] if found else 0, "budget": chosen.budget}
        )

    rules = loop.settings.override.model_dump(), loop.settings.training.model_dump()
    fingerprint = files.digest(VERSION, snapshot.id, today, settings, since, rules)
    return hops.guard(loop, Hop.EXPLORATION, Hop.EXPLORATION, fingerprint, write)


def _pools(loop: Loop, sql: Sql, span: int) -> tuple[dict[str, Any], Summary]:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    from clickloop.diagnosis import coverage
    from clickloop.exploration import pools
    from clickloop.steps import features

    try:
        queries = sql.db.table("queries").to_arrow_table()["query"].to_pylist()
        table, fault = features.candidates(loop, queries), ""
    except (BadInput, Unavailable) as error:  # Shuffles and random picks need no features.
        table, fault = pd.DataFrame(), f" Candidates are picked at random, since the features failed: {error}"
    keys = {name: pa.array(table[name] if len(table) else [], pa.string()) for name in ("query", "doc_id")}
    sql.register("feature_keys", pa.table(keys | {"position": np.arange(len(table))}))
    known = sql.arrow("exploration/candidates").to_pandas()
    values = table.drop(columns=list(keys), errors="ignore").iloc[known["position"].to_numpy()]
    rules = rendering.rules(loop)
    known["listed"] |= known["doc_id"].isin(rules.docs)
    chosen = pools.choose(known, values.to_numpy(float), span, loop.settings.exploration)
    chosen = {query: pool for query, pool in chosen.items() if query not in rules.queries}
    covered = coverage.report(values, known["examines"].to_numpy() >= 1, loop.settings.training.leave_out)
    return chosen, pools.summarize(chosen, known, loop.settings.exploration) | covered | {"fault": fault}


def _cost(loop: Loop, counted: list[days.Day]) -> Summary:
    """As a share of all success, over the days that had any exploration."""
    from clickloop.experiments import measuring

    if not (counted := [day for day in counted if "explored" in day.output.summary["counts"]]):
        return {"searches": 0, "cost": None, "cost_interval": None}
    with loop.runner() as sql:
        days.read(sql, counted)
        clicks = loop.settings.judgments
        measuring.outcomes(sql, clicks.short_dwell_seconds, clicks.long_dwell_seconds)
        [row] = sql.rows("exploration/cost")
    if row["users"] < LEAST_USERS or row["success"] <= 0:
        return {"searches": row["searches"], "cost": None, "cost_interval": None}
    cost, margin = row["lost"] / row["success"], Z * row["error"] / row["success"]
    return {"searches": row["searches"], "cost": cost, "cost_interval": [cost - margin, cost + margin]}
