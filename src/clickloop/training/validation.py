"""Tunes and checks a ranker on queries that it has not seen."""

from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import stdtrit

from clickloop.arrays import Floats
from clickloop.training import ranker
from clickloop.training.ranker import Recipe
from clickloop.training.rows import CLICKS, ENGINE_RANK, GROUP, TARGET, feature_names, lots
from clickloop_client.features import NEUTRAL

# Leaves, trees and learning rate. A larger model must do clearly better to replace the one before.
# The largest still scores 100 candidates within 2 ms.
LARGER = ((6, 120, 0.1), (12, 120, 0.15))
CLEARLY = 2
TUNING_QUERIES, TUNING_ROWS = 30, 50_000
FOLDS, ENOUGH_QUERIES, MOST_QUERIES = 4, 120, 5000
# From this share of the queries, what was held out is worth another fit.
WORTH_REFITTING = 0.06
CONFIDENCE = 0.99


def tune(rows: pd.DataFrame, recipe: Recipe) -> Recipe:
    """On queries outside the check's first fold."""
    lot = lots(rows, "held out")
    rows = rows[(lot >= 1 / FOLDS) & (lots(rows, "sample") < TUNING_ROWS / len(rows))]
    held = lots(rows, "tuning") < 1 / 3
    if rows["query"].nunique() < TUNING_QUERIES or held.all() or not held.any():
        return recipe

    def tried(candidate: Recipe) -> "pd.Series[float]":
        model = ranker.fit(rows[~held], candidate)
        return _agreement(rows[held], ranker.predict(model, rows[held][feature_names(rows)]))["right"]

    best = tried(recipe)
    for leaves, trees, learning_rate in LARGER:
        found = tried(larger := replace(recipe, leaves=leaves, trees=trees, learning_rate=learning_rate))
        gain = (found - best).to_numpy()
        if len(gain) < 5 or gain.mean() <= CLEARLY * gain.std(ddof=1) / len(gain) ** 0.5:
            break
        recipe, best = larger, found
    return recipe


def fit_and_check(rows: pd.DataFrame, recipe: Recipe) -> tuple[lightgbm.Booster, dict[str, float]]:
    """A small set is checked fold by fold, until enough queries have been held out."""
    lot, names = lots(rows, "held out"), feature_names(rows)
    share = min(1 / FOLDS, MOST_QUERIES / rows["query"].nunique())
    known, cold, model = np.full(len(rows), np.nan), np.full(len(rows), np.nan), None
    for fold in range(FOLDS):
        if (held := lot // share == fold).any() and not held.all():
            model, features = ranker.fit(rows[~held], recipe), rows.loc[held, names]
            neutral = {name: value for name, value in NEUTRAL.items() if name in names}
            known[held] = ranker.predict(model, features)
            cold[held] = ranker.predict(model, features.assign(**neutral)) if neutral else known[held]
        if rows["query"][~np.isnan(known)].nunique() >= ENOUGH_QUERIES:
            break
    metrics, held = {"held_out_queries": 0.0}, ~np.isnan(known)
    if held.any():
        right, possible = _agreement(rows[held], known[held]).sum()
        metrics = {"held_out_queries": rows["query"][held].nunique(), "agreement": right / (possible or 1)}
        metrics |= _lift(rows[held], known[held], "lift") | _lift(rows[held], cold[held], "cold_lift")
    return model if model and share < WORTH_REFITTING else ranker.fit(rows, recipe), metrics


def _agreement(rows: pd.DataFrame, scores: Floats) -> pd.DataFrame:
    """By query: the weighted differences that the scores put `right`, less those wrong, and all of them."""
    pairs, target = ranker.pair_weights(rows), rows[TARGET].to_numpy()
    first, second = pairs.coords
    gap = pairs.data * (target[first] - target[second])
    found = pd.DataFrame({"right": gap * np.sign(scores[first] - scores[second]), "possible": np.abs(gap)})
    return found.groupby(rows["query"].factorize()[0][first]).sum()


def _lift(rows: pd.DataFrame, scores: Floats, name: str) -> dict[str, Any]:
    """DCG of propensity-weighted clicks, against the engine's order of the same results, which ties keep."""
    rows = rows[["query", GROUP, ENGINE_RANK, CLICKS]].assign(score=scores).dropna()
    rows = rows.sort_values([GROUP, ENGINE_RANK])
    ranks = {"engine": rows.groupby(GROUP).cumcount() + 1}
    ranks["model"] = rows.groupby(GROUP)["score"].rank(ascending=False, method="first")
    dcg = pd.DataFrame({who: rows[CLICKS] / np.log2(rank + 1) for who, rank in ranks.items()})
    dcg = dcg.groupby(rows["query"]).sum()
    if len(dcg) < 3 or not dcg["engine"].any():
        return {}
    lift = (dcg["model"] - dcg["engine"]) / dcg["engine"].mean()
    margin = stdtrit(len(lift) - 1, CONFIDENCE) * lift.sem()
    return {
        name: lift.mean(),
        f"{name}_at_least": lift.mean() - margin,
        f"{name}_at_most": lift.mean() + margin,
    }
