"""Fits LightGBM's trees to the differences between the documents of a list."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse

from clickloop.arrays import Floats
from clickloop.training.rows import ENGINE_RANK, GROUP, SHOWN_RANK, TARGET, VARIANCE, feature_names
from clickloop_client.features import BEHAVIOURAL

LEVELS = 100
# Each row is set against this many others of its list, on either side, so that long lists stay cheap.
PARTNERS = 12
# Any trend of the labels with the engine's rank may be a mistake about position bias. So this share of the
# error along that trend is forgiven, and features prove themselves among results of like rank.
DOUBT = 0.85
ROWS_FOR_THREADS = 200_000
BEHAVIOURAL_TREES = 30
_BEHAVIOURAL = {"num_leaves": 4, "learning_rate": 0.1, "feature_fraction": 1, "extra_trees": False}


@dataclass(frozen=True)
class Recipe:
    """`objective` is `pairs`, `lambdarank`, or `position` for LambdaMART with LightGBM's position field."""

    objective: str
    leaves: int = 4
    trees: int = 100
    learning_rate: float = 0.05


def parameters(recipe: Recipe, rows: int, features: int) -> dict[str, Any]:
    """Clicks are noisy labels. Random thresholds on a few features at a time average much of that away."""
    return {
        "num_leaves": recipe.leaves,
        "learning_rate": recipe.learning_rate,
        "extra_trees": True,
        "feature_fraction": float(np.clip(14 / features, 0.3, 1)),
        "min_data_in_leaf": int(np.clip(rows // 50, 1, 30)),
        "min_data_in_bin": 1,
        "max_bin": 63,
        "deterministic": True,
        "force_col_wise": True,
        "seed": 0,
        "num_threads": _threads(rows),
        "verbosity": -1,
    }


def fit(rows: pd.DataFrame, recipe: Recipe) -> lightgbm.Booster:
    """Behavioural features get trees of their own, after the others have learnt all that they can.

    So a query or a document with no history is ranked as well as if there were no history at all.
    """
    names, target = feature_names(rows), rows[TARGET].to_numpy(float)
    late = np.isin(names, BEHAVIOURAL).astype(int)
    chosen = parameters(recipe, len(rows), len(names)) | {"objective": "none"}
    if late.any():
        chosen |= {"monotone_constraints": late.tolist(), "feature_contri": (1 - late).tolist()}
    data, objective = lightgbm.Dataset(rows[names].to_numpy(np.float32), params=chosen), None
    if recipe.objective == "pairs":
        objective = _PairLoss(rows)
    else:
        # LambdaMART takes whole-number labels only, so they become fine levels with a linear gain.
        chosen |= {"objective": "lambdarank", "label_gain": list(range(LEVELS + 1))}
        data.set_label(np.rint(target / max(target.max(), 1e-9) * LEVELS))
        data.set_group(rows.groupby(GROUP, sort=False).size().to_numpy())
        data.set_weight((weight := 1 / rows[VARIANCE].to_numpy()) / weight.mean())
        data.set_position(rows[SHOWN_RANK].to_numpy() if recipe.objective == "position" else None)
    booster = lightgbm.Booster(chosen, data)
    if not any(map(data.feature_num_bin, range(len(names)))):
        return booster
    for _ in range(recipe.trees):
        booster.update(fobj=objective)
    if late.any():
        booster.reset_parameter(_BEHAVIOURAL | {"feature_contri": late.tolist()})
        for _ in range(BEHAVIOURAL_TREES):
            booster.update(fobj=objective)
    return booster


def predict(model: lightgbm.Booster, features: pd.DataFrame) -> Floats:
    return np.asarray(model.predict(features.to_numpy(np.float32), num_threads=_threads(len(features))))


def pair_weights(rows: pd.DataFrame) -> sparse.coo_array:
    """Each pair of rows in a list, once, weighted by 1 / (the sum of their variances)."""
    group, variance = rows[GROUP].to_numpy(), rows[VARIANCE].to_numpy(np.float32)
    order = np.argsort(group + np.random.default_rng(0).random(len(rows)) / 2).astype(np.int32)
    group = group[order]
    steps = [(step, np.flatnonzero(group[step:] == group[:-step])) for step in range(1, PARTNERS + 1)]
    first = np.concatenate([order[at] for _, at in steps])
    second = np.concatenate([order[at + step] for step, at in steps])
    return sparse.coo_array((1 / (variance[first] + variance[second]), (first, second)), (len(rows),) * 2)


class _PairLoss:
    """Weighted squared error in each pair's difference. Its gradient is linear, so label noise cancels."""

    def __init__(self, rows: pd.DataFrame) -> None:
        pairs = pair_weights(rows)
        weights = sparse.csr_array(pairs + pairs.T)
        self.weights = weights * np.float32(len(rows) / max(float(weights.sum()), 1e-9))
        self.totals: Floats = np.asarray(self.weights.sum(axis=1), np.float32)
        self.target = rows[TARGET].to_numpy() / max(rows[TARGET].mean(), 1e-9)
        rank = rows[ENGINE_RANK].transform(np.log)
        self.rank = rank.fillna(rank.mean()).fillna(0).to_numpy(np.float32)
        slope = self._gradient(self.rank)
        self.doubted = DOUBT * slope / max(float((slope * self.rank).sum()), 1.0)

    def __call__(self, scores: Floats, _: lightgbm.Dataset) -> tuple[Floats, Floats]:
        gradient = self._gradient((scores - self.target).astype(np.float32))
        return gradient - self.doubted * (gradient * self.rank).sum(), self.totals

    def _gradient(self, error: Floats) -> Floats:
        return np.asarray(self.totals * error - self.weights @ error)


def _threads(rows: int) -> int:
    """On a busy machine, threads that wait for each other make a small job many times slower."""
    return 1 if rows < ROWS_FOR_THREADS else 0
