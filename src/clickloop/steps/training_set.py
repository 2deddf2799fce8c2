"""Builds the training set of a winning snapshot. History ends before the snapshot's first day."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa

from clickloop.errors import BadInput, Blocked, Waiting
from clickloop.steps import features
from clickloop.store import days, files, hops, snapshots
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql
from clickloop.training import clicks, leaks, training_set
from clickloop.training.catalog import ENDINGS
from clickloop.training.rows import beside, feature_names
from clickloop.training.table import KEYS
from clickloop_client.features import AFFINITY, PREFIX, History

log = logging.getLogger(__name__)
VERSION = 3
MOST_QUERIES = 100_000
_NO_AFFINITIES = pa.schema(
    {"user_id": pa.string(), "doc_id": pa.string(), "score": pa.float64()}
).empty_table()


@dataclass(frozen=True)
class Days:
    """The snapshot's days that are still stored, and those before them that history may read."""

    window: list[days.Day]
    earlier: list[days.Day]


def build(loop: Loop, experiment_id: str, snapshot: Output) -> Output:
    first, last = (date.fromisoformat(snapshot.summary[name]) for name in ("first_day", "last_day"))
    usable, chosen = days.usable(loop, date.max), loop.settings.training
    # An engine computes all of a model's features itself, so it can have none of the loop's.
    length = 0 if chosen.serving == "engine" else snapshot.summary["settings"]["window_days"]
    stored = Days(
        days.of(snapshot, usable),
        [day for day in usable if 0 < (first - day.day).days <= length],
    )
    with loop.sql() as sql:
        snapshots.read(sql, snapshot)
        clicks.count(sql, stored.window, snapshot.summary)
        labels = sql.arrow("training/labels", top=chosen.top, queries=MOST_QUERIES).to_pandas()
        known, catalog = features.of_pairs(loop, sql, labels[KEYS], last)
        # Each row's place in `known`. The two stay apart, since a feature may have any name.
        places = labels[KEYS].merge(known[KEYS].assign(place=range(len(known))), "left", KEYS)["place"]
        own = known.drop(columns=KEYS).iloc[places.dropna().astype(int)].astype("float32")
        labels, own = labels[places.notna()].reset_index(drop=True), own.reset_index(drop=True)
        described = {"coverage": len(labels) / max(len(places), 1), "feature_source": features.source(loop)}
        listed = json.dumps(catalog and vars(catalog), sort_keys=True)

        def write(folder: Path) -> Summary:
            log.info("Building a training set from %s", snapshot.id)
            pairs = pd.concat(
                [training_set.by_pair(labels, snapshot.summary, chosen.confidence), own], axis=1
            )
            rows, found, context = _with_the_loops_features(loop, sql, pairs, snapshot, stored)
            rows = _leave_out(rows, chosen.leave_out)
            with (folder / "rows.parquet").open("wb") as file:
                rows.to_parquet(file, use_dictionary=False, compression="lz4")
            (folder / "context.json").write_text(json.dumps(context)[:-1] + f', "catalog": {listed}}}')
            suspects = own[[name for name in own.columns if name in rows.columns]]
            return training_set.summarize(rows) | leaks.measure(labels, suspects) | described | found

        fingerprint = files.digest(
            VERSION,
            [day.output.fingerprint for day in (*stored.earlier, *stored.window)],
            chosen.model_dump(include={"leave_out", "labels", "confidence", "position_bias", "top"}),
            [
                chosen.serving == "engine",
                loop.settings.vocabulary.min_users,
                described,
                listed,
                list(own.columns),
            ],
            [hashlib.sha256(column.to_numpy().tobytes()).hexdigest() for _, column in own.items()],
        )
        return hops.guard(loop, Hop.TRAINING_SET, experiment_id, fingerprint, write)


def _with_the_loops_features(
    loop: Loop, sql: Sql, rows: pd.DataFrame, snapshot: Output, stored: Days
) -> tuple[pd.DataFrame, Summary, Summary]:
    """The rows, what the suite should know of them, and what serving them needs."""
    chosen, min_users = loop.settings.training, loop.settings.vocabulary.min_users
    first, labels, segments, served = snapshot.summary["first_day"], "judgments", [], History()
    ends = [str(day.day) for day in stored.earlier[-1:]]
    if chosen.labels != "judgments" and stored.window:
        labels, segments = (
            chosen.labels,
            [row["segment"] for row in sql.rows("training/segments", min_users=min_users)],
        )
        affinities = _affinities(loop, date.fromisoformat(first)) if stored.earlier else None
        if affinities:
            sql.read("affinities", [affinities.path / "affinities.parquet"])
            ends.append(affinities.summary["last_day"])
        else:
            sql.register("affinities", _NO_AFFINITIES)
        rows = training_set.by_search(sql, rows, chosen, segments)
        unusable = [AFFINITY] * (not affinities)
        if chosen.serving == "engine":
            unusable = [name for name in feature_names(rows) if name.startswith(PREFIX)]
        rows = rows.drop(columns=unusable, errors="ignore")
    if stored.earlier:
        clicks.count(sql, stored.earlier, snapshot.summary)
        rows = beside(rows, ["query"], clicks.history(sql, min_users).columns)
        # Live, the labels' days are the past. As many of them give the same features, and fresher.
        clicks.count(sql, [*stored.earlier, *stored.window][-len(stored.earlier) :], snapshot.summary)
        served = clicks.history(sql, min_users)
    gap = (date.fromisoformat(first) - date.fromisoformat(max(ends))).days if ends else None
    found = {
        "labels": labels,
        "history_days": len(stored.earlier),
        "history_ends_days_before_labels": gap,
        "days_gone": len(snapshot.summary["days"]) - len(stored.window),
    }
    return rows, found, {"segments": segments, "history": vars(served)}


def _affinities(loop: Loop, before: date) -> Output | None:
    from clickloop.steps import mining

    with suppress(Waiting, Blocked):
        return mining.affinities(loop, before)
    return None


def _leave_out(rows: pd.DataFrame, unwanted: tuple[str, ...]) -> pd.DataFrame:
    names = feature_names(rows)
    # A catalog's field stands for all of its features.
    meant = {name: {name + ending for ending in ("", *ENDINGS)} & set(names) for name in unwanted}
    # The loop's own features come and go with the days that it has.
    if len(rows) and (
        unknown := [name for name in unwanted if not meant[name] and not name.startswith(PREFIX)]
    ):
        raise BadInput(
            f"training.leave_out names {', '.join(unknown)}. The features are: {', '.join(names)}."
        )
    return rows.drop(columns=sorted(set().union(*meant.values())))
