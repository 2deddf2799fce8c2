"""Estimates from sums over users, with intervals that stay valid however often they are looked at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from clickloop.arrays import Floats

# A user's totals, from `users.sql`. `usual_*` are earlier values of the metric, to reduce variance.
COLUMNS = (
    *("searches", "metric", "usual_for_query", "usual_for_user"),
    *("abandoned", "purchases", "revenue", "clicks", "negatives", "followed_up"),
)
USER_CAP = 10


@dataclass(frozen=True)
class Ratio:
    numerator: str
    denominator: str = "searches"
    covariates: Sequence[str] = ()


@dataclass(frozen=True)
class Arm:
    """Sums over users of their totals, and of the products of each two."""

    users: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros(len(COLUMNS)))
    products: Floats = field(default_factory=lambda: np.zeros((len(COLUMNS),) * 2))

    @staticmethod
    def of(totals: Floats) -> "Arm":
        """From a row for each user."""
        return Arm(len(totals), totals.sum(axis=0), totals.T @ totals)

    def __add__(self, other: "Arm") -> "Arm":
        return Arm(self.users + other.users, self.sums + other.sums, self.products + other.products)

    def total(self, name: str) -> float:
        return float(self.sums[COLUMNS.index(name)])

    def means(self, ratio: Ratio) -> tuple[Floats, Floats]:
        """The ratio and its covariates, and their covariance by the delta method, as users are the unit."""
        rows, base = (
            [COLUMNS.index(name) for name in (ratio.numerator, *ratio.covariates)],
            COLUMNS.index(ratio.denominator),
        )
        means = self.sums[rows] / self.sums[base]
        gradient = np.eye(len(COLUMNS))[rows]
        gradient[:, base] -= means
        scale = self.users / max(self.users - 1, 1) / self.sums[base] ** 2
        return means, gradient @ self.products @ gradient.T * scale


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def interval(self, users: float, tuned_for: float, alpha: float) -> tuple[float, float]:
        """An asymptotic confidence sequence, narrowest near `tuned_for` users."""
        r = (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / tuned_for
        k = users * r + 1
        margin = self.error * math.sqrt(2 * k / (users * r) * math.log(math.sqrt(k) / alpha))
        return self.value - margin, self.value + margin


def capped(totals: Floats) -> Floats:
    """A heavy user counts as at most `USER_CAP` searches, at their own averages."""
    return np.asarray(totals * USER_CAP / np.maximum(totals[:, :1], USER_CAP))


def difference(control: Arm, treatment: Arm, ratio: Ratio) -> Estimate:
    """Treatment less control, with what the covariates explain taken out (CUPED)."""
    (before, one), (after, other) = control.means(ratio), treatment.means(ratio)
    spread, weights = one + other, np.ones(1)
    if ratio.covariates:
        # A covariate that does not vary is rounding noise, and the small ridge gives it no weight.
        ridge = (1e-6 * abs(spread[0, 0]) + 1e-18) * np.eye(len(ratio.covariates))
        weights = np.append(1, -np.linalg.solve(spread[1:, 1:] + ridge, spread[1:, 0]))
    return Estimate(
        float(weights @ (after - before)), math.sqrt(max(float(weights @ spread @ weights), 1e-18))
    )


def chance_of_split(control: int, treatment: int) -> float:
    """The chi-squared p-value that equal arms would be this uneven."""
    return math.erfc(abs(treatment - control) / math.sqrt(2 * max(control + treatment, 1)))
