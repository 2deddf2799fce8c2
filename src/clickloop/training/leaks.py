"""Finds a feature that is the label in disguise.

A strong feature is no leak, so strength is a poor test. What gives a leak away is that it knows the
window's luck. Whatever an honest feature says of a document, its click rates on odd and on even days are
related positively, or not at all. Given a feature made from their sum, more of one means less of the other.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from clickloop.arrays import Floats

SAMPLE = 30_000
LEAST_ROWS, LEAST_VALUES = 12, 10
# Below these, the truth could match the grades by chance: squared ranks out of place, and changes of level.
LEAST_MISPLACED, LEAST_TURNS = 40, 6


def measure(labels: pd.DataFrame, features: pd.DataFrame) -> dict[str, Any]:
    """`labels` has the columns of `labels.sql`, and `features` the same rows."""
    sample = np.random.default_rng(0).permutation(len(labels))[:SAMPLE]
    labels, features = labels.iloc[sample], features.iloc[sample]
    found: dict[str, Any] = {}
    closeness = _closeness(labels, features)
    measures = {
        "closest": closeness,
        "copied": _copies(labels, features, closeness),
        "luckiest": _luck(labels, features),
    }
    for name, scores in measures.items():
        worst = int(np.argmax(scores)) if scores.any() else None
        found[f"{name}_feature"] = None if worst is None else features.columns[worst]
        found[name] = float(scores.max(initial=0))
    return found


def _closeness(labels: pd.DataFrame, features: pd.DataFrame) -> Floats:
    """Each feature's highest rank correlation with the grade, or with its makings. It needs no signals."""
    makings = [labels["grade"], labels["clicks"], labels["clicks"] / labels["examines"]]
    makings += [labels["raw_clicks"], labels["raw_clicks"] / labels["shown"]]
    closest, values = np.zeros(features.shape[1]), features.to_numpy(float)
    # Clicked rows only: a number that was pasted in may be blank or zero for the rest.
    clicked = (labels["clicks"] > 0).to_numpy()
    ranks = rankdata(np.nan_to_num(values[clicked], nan=-np.inf), axis=0)
    for making in makings:
        if making[clicked].nunique() >= LEAST_VALUES:
            target = rankdata(making[clicked].fillna(0))[:, None]
            closest = np.maximum(closest, np.abs(_unit(target).T @ _unit(ranks))[0])
    return closest


def _copies(labels: pd.DataFrame, features: pd.DataFrame, closeness: Floats) -> Floats:
    """1 for a feature that follows the grades better than the truth itself could, given their noise."""
    clicked = (labels["clicks"] > 0).to_numpy()
    grade, examines = (labels[name].to_numpy(float)[clicked] for name in ("grade", "examines"))
    if len(np.unique(grade)) < 4:
        return np.zeros(features.shape[1])
    values = np.nan_to_num(features.to_numpy(float)[clicked], nan=-1e30)
    # What another window might have given.
    again = np.random.default_rng(0).normal(grade, np.sqrt(grade * (1 - grade) / (examines + 1)))

    def turns(order: Floats) -> Floats:
        steps = np.diff(values[np.argsort(order)], axis=0)
        return np.asarray(np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)))

    misplaced = float(np.square(rankdata(grade) - rankdata(again)).sum())
    chance = 6 * misplaced / len(grade) ** 3 if misplaced >= LEAST_MISPLACED else 0
    scaled = np.abs(_unit(grade[:, None]).T @ _unit(values))[0] > 1 - 1e-6
    rounded = (turns(grade) == 0) & (turns(again) >= LEAST_TURNS)
    return np.asarray(scaled | rounded | (1 - closeness < min(0.01, chance / 4)), float)


def _luck(labels: pd.DataFrame, features: pd.DataFrame) -> Floats:
    """For each feature, by how many standard errors it turns odd days against even days."""
    odd, shown = labels["odd_shown"], labels["shown"]
    halves = np.c_[labels["odd_clicks"] / odd, (labels["raw_clicks"] - labels["odd_clicks"]) / (shown - odd)]
    usable = np.flatnonzero(np.isfinite(halves).all(axis=1))
    # Among pairs shown about as often and about as high, a grade, a rate and a count all rise together.
    bands = pd.DataFrame(
        {"often": np.log2(shown) // 1, "high": np.log2(labels["expected"] / shown + 1e-9) // 1}
    )
    values = features.to_numpy(float)
    total, freedom, worst = np.zeros(values.shape[1]), 0, np.zeros(values.shape[1])
    # Thin pairs are the most a matter of luck, so they go first, and thick ones cannot dilute what they show.
    for _, places in sorted(bands.iloc[usable].groupby(["often", "high"]).indices.items()):
        if len(rows := usable[places]) >= LEAST_ROWS and halves[rows].std(axis=0).all():
            total += (len(rows) - 3) * _partial_correlations(halves[rows], values[rows])
            freedom += len(rows) - 3
            worst = np.maximum(worst, -total / np.sqrt(freedom))
    return worst


def _partial_correlations(halves: Floats, values: Floats) -> Floats:
    """Between the two halves, given each feature's value and its rank, since a leak may be rescaled."""
    floor = np.where(np.isnan(values), np.inf, values).min(axis=0)
    values = np.where(np.isnan(values), np.where(np.isfinite(floor), floor, 0), values)
    plain, ranks = _unit(values), _unit(rankdata(values, axis=0))
    ranks = _unit(ranks - plain * (plain * ranks).sum(axis=0))
    halves = _unit(halves)
    explained = np.stack([halves.T @ plain, halves.T @ ranks])
    left = np.maximum(1 - np.square(explained).sum(axis=0), 1e-6)
    shared = halves[:, 0] @ halves[:, 1] - (explained[:, 0] * explained[:, 1]).sum(axis=0)
    return np.asarray(shared / np.sqrt(left[0] * left[1]))


def _unit(columns: Floats) -> Floats:
    """Centred, and of length one, so that a product is a correlation. A constant column becomes zeros."""
    centred = columns - columns.sum(axis=0) / max(len(columns), 1)
    lengths = np.sqrt(np.square(centred).sum(axis=0))
    return np.asarray(centred / np.where(lengths > 1e-9, lengths, np.inf))
