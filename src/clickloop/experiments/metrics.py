"""The metric that decides, and the guardrails around it."""

from dataclasses import dataclass
from typing import Any, Literal

from clickloop.experiments import statistics
from clickloop.experiments.statistics import Arm, Estimate, Ratio

_EARLIER = ("usual_for_query", "usual_for_user")
METRIC = Ratio("metric", covariates=_EARLIER)
# Each with the direction of harm. Negatives are per click: per search, a perfect ranking would fail.
GUARDRAILS = {
    "abandonment": (Ratio("abandoned", covariates=_EARLIER), 1),
    "purchases": (Ratio("purchases"), -1),
    "revenue": (Ratio("revenue"), -1),
    "negatives_per_click": (Ratio("negatives", "clicks"), 1),
}
# Harm is likely when a one-sided test at 5% would find it, were this the only look.
LIKELY = 1.645
MIN_EVENTS = 10


@dataclass(frozen=True)
class Change:
    """The absolute difference decides. The lift is the same interval, as a share of the control's level."""

    estimate: Estimate
    low: float
    high: float
    level: float

    @property
    def relative(self) -> dict[str, Any]:
        figures = {"lift": self.estimate.value, "low": self.low, "high": self.high}
        return {name: value / self.level for name, value in figures.items()}

    def __str__(self) -> str:
        return "{lift:+.1%} ({low:+.1%} to {high:+.1%})".format(**self.relative)


@dataclass(frozen=True)
class Guardrail:
    """`worst` is the largest relative harm that the interval leaves open."""

    state: Literal["holds", "harm likely", "harmed", "not measured"]
    lift: float | None = None
    low: float | None = None
    high: float | None = None
    worst: float | None = None


def change(control: Arm, treatment: Arm, ratio: Ratio, tuned_for: float, alpha: float) -> Change:
    estimate = statistics.difference(control, treatment, ratio)
    low, high = estimate.interval(control.users + treatment.users, tuned_for, alpha)
    # Where the control has none at all, the change is given as a share of the treatment's level.
    levels = (abs(arm.total(ratio.numerator)) / arm.total(ratio.denominator) for arm in (control, treatment))
    return Change(estimate, low, high, next(filter(None, levels), 1))


def guardrails(control: Arm, treatment: Arm, tuned_for: float, alpha: float) -> dict[str, Guardrail]:
    found = {}
    for name, (ratio, harm) in GUARDRAILS.items():
        events = control.total(ratio.numerator) + treatment.total(ratio.numerator)
        if not events or min(arm.total(ratio.denominator) for arm in (control, treatment)) < MIN_EVENTS:
            found[name] = Guardrail("not measured")
            continue
        seen = change(control, treatment, ratio, tuned_for, alpha / len(GUARDRAILS))
        least, most = sorted((harm * seen.low, harm * seen.high))
        likely = harm * seen.estimate.value > LIKELY * seen.estimate.error
        worst = max(most, 0) / seen.level
        found[name] = Guardrail(
            "harmed" if least > 0 else "harm likely" if likely else "holds", **seen.relative, worst=worst
        )
    return found
