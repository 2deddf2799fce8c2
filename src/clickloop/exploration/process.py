"""A Gaussian process from features to grades, with each judgment's variance as its noise.

The kernel is linear plus squared-exponential, the latter through landmarks (Nyström), so time grows
linearly with the judgments and memory not at all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from clickloop.arrays import Floats

LANDMARKS = 150
BLOCK = 4000
LEVELS = np.linspace(0, 1, 101)
# The shares of the grades' variance that each part of the kernel may explain. The evidence picks among them.
SHARES = (0.01, 0.1, 0.5, 2.0)
# The share that no feature explains.
NUGGET = 0.7


@dataclass(frozen=True)
class Belief:
    mean: Floats
    spread: Floats

    def probability_of_improvement(self, best: Floats, theta: float) -> Floats:
        return np.asarray(ndtr((self.mean - best - theta) / self.spread))


def standardize(values: Floats) -> Floats:
    """Each feature by its rank, as a normal score, so that no scale or outlier matters. A gap is typical."""
    scores = np.zeros(values.shape, np.float32)
    for at, column in enumerate(values.T):
        if (known := ~np.isnan(column)).any():
            steps, counts = np.unique(
                np.quantile(column[known], LEVELS, method="nearest"), return_counts=True
            )
            # Equal values share the middle of their ranks.
            scores[known, at] = np.interp(
                column[known], steps, ndtri((counts.cumsum() - counts / 2) / len(LEVELS))
            )
    return scores


def believe(judged: Floats, grades: Floats, variances: Floats, candidates: Floats) -> Belief:
    """The posterior of each candidate's grade. Both sets of features are standardized."""
    width = judged.shape[1]
    landmarks = np.unique(candidates[np.linspace(0, len(candidates) - 1, LANDMARKS).astype(int)], axis=0)

    def kernel(rows: Floats) -> Floats:
        distances = (rows**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * rows @ landmarks.T
        return np.asarray(np.exp(-distances / (2 * width)))

    values, vectors = np.linalg.eigh(kernel(landmarks).astype(float))
    whitening = (vectors[:, values > 1e-3] / np.sqrt(values[values > 1e-3])).astype(judged.dtype)

    def bases(rows: Floats) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, len(rows), BLOCK):
            block = rows[start : start + BLOCK]
            yield slice(start, start + BLOCK), np.hstack([block / width**0.5, kernel(block) @ whitening])

    level, scale = grades.mean(), max(float(grades.var()), 1e-9)
    precision = 1 / (variances + NUGGET * scale)
    size = width + whitening.shape[1]
    gram, moment = np.zeros((size, size)), np.zeros(size)
    for rows, basis in bases(judged):
        weighted = basis * np.sqrt(precision[rows, None]).astype(basis.dtype)
        gram += weighted.T @ weighted
        moment += basis.T @ (precision[rows] * (grades[rows] - level))

    def evidence(prior: Floats) -> float:
        inner = gram + np.diag(1 / prior)
        return float(
            moment @ np.linalg.solve(inner, moment) - np.linalg.slogdet(inner)[1] - np.log(prior).sum()
        )

    prior = max(
        (np.repeat(pair, (width, size - width)) * scale for pair in product(SHARES, SHARES)), key=evidence
    )
    covariance = np.linalg.inv(gram + np.diag(1 / prior))
    means, variance = np.empty(len(candidates)), np.empty(len(candidates))
    for rows, basis in bases(candidates):
        # What the landmarks do not span keeps its prior variance.
        unspanned = prior[-1] * np.maximum(1 - (basis[:, width:] ** 2).sum(1), 0)
        means[rows] = level + basis @ (covariance @ moment)
        variance[rows] = (
            ((basis @ covariance.astype(basis.dtype)) * basis).sum(1) + unspanned + NUGGET * scale
        )
    return Belief(means, np.sqrt(variance))
