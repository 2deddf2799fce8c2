"""Renews what is explored, accounts for its cost, and stops it past its budget."""

import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from clickloop.chance import Z, percent
from clickloop.errors import BadInput, Blocked, Unavailable, Waiting
from clickloop.steps import proposal, release, rendering, signals
from clickloop.store import days, experiments, files, hops, releases, snapshots
from clickloop.store.experiments import AA
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql

VERSION = 1
MOST_QUERIES = 20_000
# Clients stop by themselves after this long, since a loop that has died watches no budget.
LASTS_DAYS = 8
FRESH_DAYS = 2
LEAST_USERS = 30


def explore(loop: Loop, today: date) -> str:
    """Returns where exploration stands, or raises `Waiting` with why there is none."""
    with loop.lock("writer"):
        if reason := _why_none(loop, today):
            raise Waiting(_serve(loop, None, reason))
        # Until the data is fresh enough for a push, what is already being explored goes on.
        snapshot = proposal.fresh_snapshot(loop, today)
        try:
            made = _renew(loop, snapshot, today)
        except (Waiting, Blocked) as stop:
            _serve(loop, None, str(stop))
            raise
        share, pooled = percent(loop.settings.exploration.share), made.summary["queries"]
        guided = f", with chosen candidates for {pooled:,} queries" * bool(pooled)
        return _serve(loop, made, f"{share} of searches explore{guided}.{made.summary['fault']}")


def report(loop: Loop) -> dict[str, Any] | None:
    """Reads the ledger only."""
    if not (built := hops.latest(loop, Hop.EXPLORATION)):
        return None
    running = bool(loop.ledger.get("exploration"))
    return built[Hop.EXPLORATION].summary | {"state": state(loop), "running": running}


def state(loop: Loop) -> str:
    if _held(loop):
        return "Exploration starts again after `clickloop resume`."
    return loop.ledger.get("exploration_state") or "Exploration starts with the first run that could push."


def _held(loop: Loop) -> bool:
    """A pause lets it go on, but not start. A rollback both ends it and pauses."""
    return bool(loop.ledger.get("paused") and not loop.ledger.get("exploration"))


def _serve(loop: Loop, made: Output | None, state: str) -> str:
    with loop.lock("release"), loop.ledger.transaction():
        loop.ledger.set("exploration_state", state)
        # A person may have rolled back meanwhile.
        due = made.id if made and not _held(loop) else False
        if changed := due != (loop.ledger.get("exploration") or False):
            loop.ledger.set("exploration", due)
            releases.issue(loop, state)
    if changed:
        release.publish(loop)
    return state


def _why_none(loop: Loop, today: date) -> str | None:
    chosen, stopped = loop.settings.exploration, loop.ledger.get("exploration_stopped")
    if not chosen.share:
        return "Exploration is switched off in the settings."
    if _held(loop):
        return state(loop)
    if stopped and stopped["settings"] == chosen.model_dump(mode="json"):
        return str(stopped["reason"])
    if loop.settings.experiment.approval and all(one.challenger == AA for one in experiments.history(loop)):
        return "Exploration waits until a person has approved the first challenger."
    signals.refresh(loop)
    recent = [day for day in days.usable(loop, today) if (today - day.day).days <= FRESH_DAYS]
    if not any("explorable" in day.output.summary["counts"] for day in recent):
        return "Exploration waits for signals from the client's `rank` to arrive and pass."
    return None


def _renew(loop: Loop, snapshot: Output, today: date) -> Output:
    chosen, usable = loop.settings.exploration, days.usable(loop, today)
    settings = chosen.model_dump(mode="json")
    window = [day for day in usable if str(day.day) in snapshot.summary["days"]]
    # After a stop, the days that caused it do not count against a new start.
    since = loop.ledger.get("exploration_since") or ""

    def write(folder: Path) -> Summary:
        with loop.sql() as sql:
            snapshots.read(sql, snapshot, "explored")
            days.read(sql, window)
            sql.view("mining/typed")
            sql.table("exploration/queries", most=MOST_QUERIES)
            pools, summary = _pools(loop, sql, len(window))
            found = sql.rows("exploration/found")
            cost = _cost(loop, sql, [day for day in window if str(day.day) >= since])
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
    made = hops.guard(loop, Hop.EXPLORATION, Hop.EXPLORATION, fingerprint, write)
    if (interval := made.summary["cost_interval"]) and interval[0] > chosen.budget:
        reason = (
            f"Exploration stopped: it cost {made.summary['cost']:.2%} of all success, and its budget is "
            f"{chosen.budget:.2%}. Change its settings, or run `clickloop resume`."
        )
        with loop.ledger.transaction():
            loop.ledger.set("exploration_stopped", {"settings": settings, "reason": reason})
            loop.ledger.set("exploration_since", str(today))
            loop.ledger.record("exploration", reason)
        raise Waiting(reason)
    return made


def _pools(loop: Loop, sql: Sql, span: int) -> tuple[dict[str, Any], Summary]:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    from clickloop.diagnosis import coverage
    from clickloop.exploration import pools
    from clickloop.steps import features

    try:
        table, fault = (
            features.candidates(loop, sql.db.table("queries").to_arrow_table()["query"].to_pylist()),
            "",
        )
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


def _cost(loop: Loop, sql: Sql, counted: list[days.Day]) -> Summary:
    """As a share of all success, over the days that had any exploration."""
    from clickloop.experiments import measuring

    if not (counted := [day for day in counted if "explored" in day.output.summary["counts"]]):
        return {"searches": 0, "cost": None, "cost_interval": None}
    days.read(sql, counted)
    measuring.outcomes(
        sql, loop.settings.judgments.short_dwell_seconds, loop.settings.judgments.long_dwell_seconds
    )
    [row] = sql.rows("exploration/cost")
    if row["users"] < LEAST_USERS or row["success"] <= 0:
        return {"searches": row["searches"], "cost": None, "cost_interval": None}
    cost, margin = row["lost"] / row["success"], Z * row["error"] / row["success"]
    return {"searches": row["searches"], "cost": cost, "cost_interval": [cost - margin, cost + margin]}
