"""Estimates from sums over users, with intervals that stay valid however often they are looked at."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Arm:
    """Sums over users of their searches `n`, their metric total `y`, and the products of the two."""

    users: int = 0
    n: float = 0
    y: float = 0
    nn: float = 0
    yy: float = 0
    ny: float = 0

    @property
    def mean(self) -> float:
        return self.y / self.n

    @property
    def variance(self) -> float:
        """Of the mean, by the delta method, since one user's searches are not independent."""
        residuals = self.yy - 2 * self.mean * self.ny + self.mean**2 * self.nn
        return max(residuals, 0) * self.users / (self.users - 1) / self.n**2


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def interval(self, users: int, tuned_for: float, alpha: float) -> tuple[float, float]:
        """An asymptotic confidence sequence, narrowest near `tuned_for` users."""
        r = (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / tuned_for
        k = users * r + 1
        margin = self.error * math.sqrt(2 * k / (users * r) * math.log(math.sqrt(k) / alpha))
        return self.value - margin, self.value + margin


def difference(control: Arm, treatment: Arm) -> Estimate:
    return Estimate(treatment.mean - control.mean, math.sqrt(control.variance + treatment.variance))


def lift(control: Arm, treatment: Arm) -> Estimate:
    ratio = treatment.mean / control.mean
    return Estimate(ratio - 1, math.sqrt(treatment.variance + ratio**2 * control.variance) / control.mean)


def chance_of_split(control: int, treatment: int) -> float:
    """The chi-squared p-value that equal arms would be this uneven."""
    return math.erfc(abs(treatment - control) / math.sqrt(2 * max(control + treatment, 1)))
