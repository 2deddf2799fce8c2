"""Gives rows their labels and their confidence: one row per (query, document), or per result of a search."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clickloop.settings.training import TrainingSettings
from clickloop.store.sql import Sql
from clickloop.training.rows import (
    CLICKS,
    ENGINE_RANK,
    GROUP,
    LABEL,
    SHOWN_RANK,
    TARGET,
    VARIANCE,
    beside,
    feature_names,
    varies,
)
from clickloop.training.table import KEYS
from clickloop_client.features import context

# Features never explain a rate exactly. What is left is about the noise of this many clicks, so evidence
# beyond them adds little, and a head query cannot drown the rest.
ENOUGH_CLICKS = 2.5
# A query counts for at most this many searches: as lists to learn from, and in the offline check.
MOST_SEARCHES = 100


def by_pair(labels: pd.DataFrame, snapshot: Mapping[str, Any], confidence: str) -> pd.DataFrame:
    """`labels` has the columns of `labels.sql`.

    A thin pair's grade is mostly its prior, which follows the old ranker. So the ranker fits the evidence
    that the grade was made from, and trusts it by its variance.
    """
    clicks, looks = labels["clicks"].fillna(0), _looks(labels, snapshot).clip(lower=1e-3)
    usual = (clicks.sum() + 0.5) / (looks.sum() + 1)
    grade = labels["grade"].fillna(0)
    own = {
        GROUP: labels["query"].factorize()[0],
        LABEL: grade,
        TARGET: clicks / looks if confidence == "pairs" else grade,
        # At the usual rate. By a pair's own, those that nobody clicks would count as the surest.
        VARIANCE: 1.0 if confidence == "none" else 1 / (looks * usual) + 1 / ENOUGH_CLICKS,
        ENGINE_RANK: labels["engine_rank"].astype(float),
        CLICKS: labels["raw_clicks"] / labels["looks"] * labels["shown"].clip(upper=MOST_SEARCHES),
    }
    return labels[KEYS].assign(**own)


def by_search(
    sql: Sql, pairs: pd.DataFrame, settings: TrainingSettings, segments: Sequence[str]
) -> pd.DataFrame:
    """The searches on `pairs`, with who searched and when. Reads `affinities` and the counted days."""
    shown = sql.arrow("training/per_search", most=MOST_SEARCHES, top=settings.top).to_pandas()
    liked: dict[str | None, dict[str, float]] = {}
    for row in sql.rows("training/liked"):
        liked.setdefault(row["user_id"], {})[row["doc_id"]] = row["score"]
    fallback = liked.get(None, {})

    def columns(_: int, user_id: Any, segment: Any, time: Any, docs: Sequence[str]) -> dict[str, list[Any]]:
        return context(docs, segment, time.tz_localize("UTC"), liked.get(user_id, fallback), segments)

    added = beside(shown, ["search", "user_id", "segment", "ts"], columns).drop(columns=list(shown.columns))
    clicked = (shown["stage"] > 0).astype(float)
    label = shown["stage"].astype(float) if settings.labels == "funnel" else clicked
    weighted = settings.position_bias == "weights"
    own = {
        GROUP: shown["search"],
        LABEL: label,
        TARGET: label / shown["propensity"] if weighted else label,
        VARIANCE: 1 / shown["propensity"] if weighted else 1.0,
        SHOWN_RANK: shown["rank"],
        CLICKS: clicked / shown["propensity"],
    }
    searched: pd.DataFrame = pd.concat([shown[KEYS].assign(**own), added], axis=1)
    rows = searched.merge(pairs[[*KEYS, ENGINE_RANK, *feature_names(pairs)]], on=KEYS)
    rows = rows[[*KEYS, *own, ENGINE_RANK, *feature_names(pairs), *added.columns]]
    return rows.sort_values([GROUP, SHOWN_RANK], ignore_index=True)


def summarize(rows: pd.DataFrame) -> dict[str, Any]:
    names, labels = feature_names(rows), rows.groupby(GROUP)[LABEL]
    return {
        "rows": len(rows),
        "queries": rows["query"].nunique(),
        "features": names,
        "rankable_lists": int((labels.max() > labels.min()).sum()),
        "varying_features": sum(varies(rows, rows[name]) for name in names),
    }


def _looks(labels: pd.DataFrame, snapshot: Mapping[str, Any]) -> "pd.Series[float]":
    """How often each pair was examined, counted so that clicks over looks is a fair estimate of its rate."""
    examines, clicks, grade = labels["examines"], labels["clicks"], labels["grade"].clip(upper=0.95)
    if chances := (snapshot.get("parameters") or {}).get("examination"):
        # The model takes a click for an examine, which understates a thin pair far down. This undoes that.
        seen = np.take(chances, labels["engine_rank"].fillna(len(chances)).astype(int) - 1, mode="clip")
        examines = seen * clicks + (examines - clicks) * (1 - seen * grade) / (1 - grade)
    elif snapshot["model"] == "sdbn":  # It leaves out searches with no click.
        examines = examines.combine_first(labels["looks"]).clip(lower=labels["looks"].fillna(0))
    return examines.fillna(labels["looks"])
