"""LambdaMART on a training set, checked on queries that it has not seen."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from clickloop.training.training_set import LABEL, WEIGHT, feature_names
from clickloop_client import bucket

LEVELS = 100
HELD_OUT = 0.2
TREES = 150
ROWS_FOR_THREADS = 200_000
PARAMETERS = {
    "objective": "lambdarank",
    # LightGBM takes whole-number labels only, so grades become fine levels with a linear gain.
    "label_gain": list(range(LEVELS + 1)),
    "learning_rate": 0.05,
    "num_leaves": 15,
    "deterministic": True,
    "force_row_wise": True,
    "seed": 0,
    "verbosity": -1,
}


def write(rows: pd.DataFrame, folder: Path) -> dict[str, Any]:
    """Check a model on held-out queries, then fit and save one on all of them."""
    held = rows["query"].map(
        {query: bucket("held out", query) < HELD_OUT for query in rows["query"].unique()}
    )
    check = _check(fit(rows[~held]), rows[held]) if held.any() and not held.all() else {}
    model = fit(rows)
    (folder / "model.txt").write_text(model.model_to_string())
    scores = predict(load(folder), rows[feature_names(rows)])
    return {
        "rows": len(scores),
        "trees": model.num_trees(),
        "features": feature_names(rows),
        "not_finite": int((~np.isfinite(scores)).sum()),
        "distinct_scores": len(np.unique(scores)),
        "held_out_queries": 0,
        "gain_over_chance": None,
        "gain_over_chance_at_most": None,
    } | check


def fit(rows: pd.DataFrame) -> lightgbm.Booster:
    data = lightgbm.Dataset(
        rows[feature_names(rows)].to_numpy(float),
        label=np.rint(rows[LABEL].to_numpy() / max(rows[LABEL].max(), 1e-9) * LEVELS),
        weight=(rows[WEIGHT] / rows[WEIGHT].mean()).to_numpy(),
        group=rows.groupby("query", sort=False).size().to_numpy(),
    )
    leaf = int(np.clip(len(rows) // 50, 1, 20))
    return lightgbm.train(
        PARAMETERS | {"num_threads": _threads(rows), "min_data_in_leaf": leaf, "min_data_in_bin": 1},
        data,
        TREES,
    )


def load(folder: Path) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=(folder / "model.txt").read_text())


def predict(model: lightgbm.Booster, features: pd.DataFrame) -> np.ndarray[Any, Any]:
    return np.asarray(model.predict(features.to_numpy(float), num_threads=_threads(features)))


def _threads(rows: pd.DataFrame) -> int:
    """On a busy machine, threads that wait for each other make a small job many times slower."""
    return 1 if len(rows) < ROWS_FOR_THREADS else 0


def _check(model: lightgbm.Booster, rows: pd.DataFrame) -> dict[str, Any]:
    label, by_query = rows[LABEL], rows["query"]

    def dcg(gains: "pd.Series[float]", scores: "pd.Series[float]") -> "pd.Series[float]":
        rank = scores.groupby(by_query).rank(ascending=False, method="first")
        return (gains * (rank <= 10) / (rank + 1).map(np.log2)).groupby(by_query).sum()

    scores = pd.Series(predict(model, rows[feature_names(rows)]), rows.index)
    ideal = dcg(label, label).replace(0, np.nan)
    # Tied scores share their gains, so that the rows' own order earns nothing.
    ndcg = dcg(label.groupby([by_query, scores]).transform("mean"), scores) / ideal
    chance = dcg(label.groupby(by_query).transform("mean"), label) / ideal
    gain = (ndcg - chance).dropna()
    if len(gain) < 2:
        return {}
    return {
        "held_out_queries": len(gain),
        "held_out_ndcg": float(ndcg.mean()),
        "chance_ndcg": float(chance.mean()),
        "gain_over_chance": float(gain.mean()),
        "gain_over_chance_at_most": float(gain.mean() + 2.58 * gain.std() / len(gain) ** 0.5 + 1e-9),
    }
