"""Allows for chance, so that a small healthy log is neither blocked nor given a symptom."""

import math
from dataclasses import dataclass

Z = 2.33  # One-sided 99%.


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @property
    def rate(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def at_least(self) -> float:
        """The lowest rate that the counts allow (Wilson)."""
        if not self.count:
            return 0.0
        count = min(self.count, self.total)
        spread = Z * math.sqrt(count * (self.total - count) / self.total + Z**2 / 4)
        return (count + Z**2 / 2 - spread) / (self.total + Z**2)

    @property
    def at_most(self) -> float:
        return 1 - Share(self.total - self.count, self.total).at_least

    def of(self, things: str) -> str:
        return f"{self.count:,} of {self.total:,} {things} ({percent(self.rate or 0)})"


def percent(rate: float) -> str:
    """Never rounds a few to none, or most to all."""
    if 0 < rate < 0.001 or 0.999 < rate < 1:
        return "<0.1%" if rate < 0.5 else ">99.9%"
    return f"{rate:.1%}" if 0 < rate < 0.1 or 0.99 < rate < 1 else f"{rate:.0%}"


def weakest_correlation(found: float, freedom: int) -> float:
    """The least strength that a correlation with these degrees of freedom allows (Fisher)."""
    if freedom < 3:
        return 0.0
    return max(0.0, math.tanh(math.atanh(min(abs(found), 0.999)) - Z / math.sqrt(freedom - 2)))
