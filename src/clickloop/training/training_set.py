"""Joins a snapshot's labels to features: one row per (query, document)."""

from typing import Any

import pandas as pd

from clickloop.training.features import KEYS

# Stored beside the features, under names that no feature table can clash with.
LABEL, WEIGHT = "clickloop:label", "clickloop:weight"


def build(labels: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """`labels` has a grade and examines for judged pairs, and neither for those only shown."""
    examines = labels["examines"].fillna(0)
    labelled = labels[KEYS].assign(
        # Confidence grows with evidence. Its root keeps head queries from drowning the rest.
        **{LABEL: labels["grade"].fillna(0), WEIGHT: (1 + examines) ** 0.5}
    )
    return labelled.merge(features, on=KEYS)


def feature_names(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in (*KEYS, LABEL, WEIGHT)]


def summarize(rows: pd.DataFrame, labelled: int) -> dict[str, Any]:
    names = feature_names(rows)
    varying = [name for name in names if rows[name].nunique(dropna=False) > 1]
    # Judged rows only: a grade pasted in as a feature has no value for the rest.
    judged = rows[rows[LABEL] > 0]
    ranks = judged[[name for name in varying if judged[name].nunique() > 2]].rank()
    closeness = (
        ranks.corrwith(judged[LABEL].rank()).abs().dropna() if judged[LABEL].nunique() > 2 else pd.Series()
    )
    return {
        "rows": len(rows),
        "queries": rows["query"].nunique(),
        "features": names,
        "coverage": len(rows) / labelled,
        "rankable_queries": int((rows.groupby("query")[LABEL].nunique() > 1).sum()),
        "varying_features": len(varying),
        "closest_feature": None if closeness.empty else closeness.idxmax(),
        "closest_to_label": None if closeness.empty else float(closeness.max()),
    }
