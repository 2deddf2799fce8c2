"""Beta distributions over a document's chance of satisfying a user who examines it."""

from dataclasses import dataclass

import numpy as np

from clickloop.arrays import Floats


@dataclass(frozen=True)
class Evidence:
    """What a click model gives for each document.

    `certainty` is the chance that a showing was examined, and `error` the relative error of `examines`.
    """

    clicks: Floats
    examines: Floats
    certainty: Floats | float = 1.0
    error: Floats | float = 0.0


@dataclass(frozen=True)
class Beta:
    alpha: Floats | float
    beta: Floats | float

    @staticmethod
    def of(mean: Floats, variance: Floats) -> "Beta":
        strength = np.maximum(mean * (1 - mean) / variance - 1, 1e-3)
        return Beta(mean * strength, (1 - mean) * strength)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.alpha / (self.alpha + self.beta))

    @property
    def variance(self) -> Floats:
        return np.asarray(self.mean * (1 - self.mean) / (self.alpha + self.beta + 1))

    def interval(self, mass: float = 0.9) -> tuple[Floats, Floats]:
        from scipy.special import betaincinv

        low, high = (np.asarray(betaincinv(self.alpha, self.beta, (1 + side * mass) / 2)) for side in (-1, 1))
        return low, high


def posterior(evidence: Evidence, prior: Beta) -> Beta:
    """Shrink thin evidence toward the prior, so that one lucky click cannot earn a top grade.

    An inferred examine teaches less than an observed one, so it narrows the distribution less.
    """
    strength = prior.alpha + prior.beta
    mean = (prior.alpha + evidence.clicks) / (strength + evidence.examines)
    strength = strength + evidence.examines * (1 - mean) / (1 - evidence.certainty * mean)
    variance = mean * (1 - mean) / (strength + 1) + (mean * evidence.error) ** 2
    return Beta.of(mean, variance)
