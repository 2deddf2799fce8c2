"""Beta distributions over a document's chance of satisfying a user who examines it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Beta:
    alpha: Floats | float
    beta: Floats | float

    @property
    def mean(self) -> Floats:
        return np.asarray(self.alpha / (self.alpha + self.beta))

    @property
    def variance(self) -> Floats:
        return np.asarray(self.mean * (1 - self.mean) / (self.alpha + self.beta + 1))


def posterior(clicks: Floats, examines: Floats, prior: Beta) -> Beta:
    """Shrink thin evidence toward the prior, so that one lucky click cannot earn a top grade."""
    return Beta(prior.alpha + clicks, prior.beta + examines - clicks)
