"""Scores rankings against outside labels, query by query, with bootstrap intervals over queries."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clickloop.arrays import Floats

DEPTHS = (5, 10)
RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    """A mean over queries with its 95% interval, and the same for its difference from the baseline."""

    value: float
    interval: tuple[float, float]
    difference: float
    difference_interval: tuple[float, float]


def compare(
    rows: pd.DataFrame, rankings: Mapping[str, "pd.Series[float]"], baseline: str
) -> dict[str, dict[str, Score]]:
    """`rows` has `query` and `label`. A ranking scores each row, higher first; unscored rows go last."""
    measured = {name: per_query(rows, scores.fillna(-np.inf)) for name, scores in rankings.items()}
    return {
        name: {
            metric: Score(*_mean(table[metric]), *_mean(table[metric] - measured[baseline][metric]))
            for metric in table.columns
            if table[metric].notna().any()
        }
        for name, table in measured.items()
    }


def per_query(rows: pd.DataFrame, scores: "pd.Series[float]") -> pd.DataFrame:
    """NDCG with gains 2^label - 1, and the share of differently labelled pairs in the right order.

    Ties share their gains, and count as half right, so that the order of the rows earns nothing.
    """
    query, label = rows["query"], rows["label"]
    gain = 2.0**label - 1
    shared = gain.groupby([query, scores]).transform("mean")

    def dcg(gains: "pd.Series[float]", by: "pd.Series[float]", depth: int) -> "pd.Series[float]":
        rank = by.groupby(query).rank(ascending=False, method="first")
        return (gains * (rank <= depth) / np.log2(rank.to_numpy() + 1)).groupby(query).sum()

    table = {
        f"ndcg@{depth}": dcg(shared, scores, depth) / dcg(gain, gain, depth).replace(0, np.nan)
        for depth in DEPTHS
    }
    labels, values = label.to_numpy(), scores.rank().to_numpy()
    agreement = {
        name: _agreement(labels[at], values[at]) for name, at in query.groupby(query).indices.items()
    }
    return pd.DataFrame({**table, "agreement": pd.Series(agreement)})


def _agreement(labels: Floats, scores: Floats) -> float:
    better = labels[:, None] > labels
    return float(np.sign(scores[:, None] - scores)[better].mean() + 1) / 2 if better.any() else np.nan


def _mean(by_query: "pd.Series[float]") -> tuple[float, tuple[float, float]]:
    values, random = by_query.dropna().to_numpy(), np.random.default_rng(0)
    low, high = np.quantile(
        [random.choice(values, len(values)).mean() for _ in range(RESAMPLES)], [0.025, 0.975]
    )
    return float(values.mean()), (float(low), float(high))
