"""For each query, the unshown candidates that most probably beat its best result."""

import math
from typing import Any

import numpy as np
import pandas as pd

from clickloop.arrays import Floats
from clickloop.exploration import process
from clickloop.settings.gate import ExplorationSettings

# About how often a result at the third slot is examined.
EXAMINED = 0.4
# Stand-ins, for a request whose results lack the first choices.
SPARE = 10


def choose(known: pd.DataFrame, values: Floats, days: int, settings: ExplorationSettings) -> dict[str, Any]:
    """`values` are the features of `known`'s rows. A query with no candidate left gets an empty pool."""
    judged = known["grade"].notna().to_numpy()
    if not judged.any():
        return {}
    features = process.standardize(values)
    grades, variances = (known[name].to_numpy(float)[judged] for name in ("grade", "variance"))
    belief = process.believe(features[judged], grades, variances, features)
    by_query = known.assign(excess=known["grade"] - belief.mean).groupby("query")
    # Some queries draw more clicks than others, whatever the features, and `best` is per query.
    level = (by_query["excess"].transform("sum") / (by_query["excess"].transform("count") + 2)).to_numpy()
    best = by_query["grade"].transform("max").to_numpy() - level
    chance = belief.probability_of_improvement(best, settings.theta)
    # Without this limit, a candidate that only looks good on paper would be shown for ever.
    fresh = ~known["listed"] & (known["examines"] < settings.examines) & np.isfinite(chance)
    ranked = known.assign(chance=chance)[fresh].sort_values(["chance", "doc_id"], ascending=[False, True])
    docs = ranked.groupby("query")["doc_id"].agg(list)
    pools = {}
    for query, searches in by_query["searches"].first().items():
        showings = searches / days * settings.share * (1 - settings.shuffled)
        width = max(1, math.ceil(showings * EXAMINED / settings.examines))
        pools[str(query)] = {"docs": docs.get(query, [])[: width + SPARE], "width": width}
    return pools


def summarize(pools: dict[str, Any], known: pd.DataFrame, settings: ExplorationSettings) -> dict[str, Any]:
    """For the suite, from the pools as they will be published."""
    pairs = pd.DataFrame(
        [(query, doc) for query in pools for doc in pools[query]["docs"]], columns=["query", "doc_id"]
    )
    found = pairs.astype(str).merge(known.astype({"query": str, "doc_id": str}), how="left")
    return {
        "queries": int(pairs["query"].nunique()),
        "candidates": len(pairs),
        "repeated": int(pairs.duplicated().sum()),
        "without_features": int(found["position"].isna().sum()),
        "already_known": int((found["listed"].eq(True) | (found["examines"] >= settings.examines)).sum()),
        "share": settings.share,
    }
