"""Estimates, before a start, how many days a verdict will take."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from clickloop.experiments import metrics
from clickloop.experiments.override import Lists, Pins
from clickloop.experiments.statistics import Arm, Estimate
from clickloop.experiments.verdict import MIN_USERS, Plan
from clickloop_client import apply_pins

POWER_Z = 0.84  # For a win four times in five.
HORIZON_DAYS = 366


@dataclass(frozen=True)
class Audience:
    """Those who, over the last `days`, searched for what the challenger changes."""

    arm: Arm
    days: int
    daily_users: float

    def users(self, days: float) -> float:
        """Distinct users grow more slowly than days do, since some come back."""
        if not self.arm.users:
            return 0
        growth = math.log(self.arm.users / self.daily_users, self.days) if self.days > 1 else 1
        return float(self.daily_users * days ** min(growth, 1))

    def tuned_for(self, max_days: int) -> int:
        return max(round(self.users(max_days) / 2), 2 * MIN_USERS)


@dataclass(frozen=True)
class Forecast:
    """`days` is None if a year would not do."""

    lift: float
    days: int | None
    advice: str


def success(grades: Iterable[float], model: Mapping[str, Any]) -> float:
    """The reciprocal rank of the first click that a click model expects on a list."""
    examination = model.get("examination") or [model.get("continuation", 0.9) ** rank for rank in range(20)]
    total, still_looking = 0.0, 1.0
    for rank, (grade, seen) in enumerate(zip(grades, examination, strict=False), 1):
        total += still_looking * seen * grade / rank
        still_looking *= 1 - seen * grade
    return total


def expected_lift(
    every_query: Iterable[Lists],
    searches: Mapping[str, int],
    control: Pins,
    treatment: Pins,
    model: Mapping[str, Any],
) -> float:
    """The gain in reciprocal rank on the changed queries, if the judgments are right."""
    before = after = 0.0
    for lists in every_query:
        for query in lists.keys() & searches.keys():
            grades = {result.doc_id: result.grade or 0 for result in lists[query]}
            old, new = (
                success(map(grades.__getitem__, apply_pins(list(grades), pins.get(query, ()))), model)
                for pins in (control, treatment)
            )
            before, after = before + searches[query] * old, after + searches[query] * new
    return after / before - 1 if before else 0.0


def forecast(audience: Audience, lift: float, plan: Plan, first_share: float) -> Forecast:
    days = next(
        (
            n
            for n in range(plan.min_days, HORIZON_DAYS + 1)
            if _enough(audience, lift, plan, n - 1 + first_share)
        ),
        None,
    )
    expected = (
        f"The judgments predict a lift of {lift:+.1%} for about {audience.daily_users:,.0f} users a day"
    )
    if days and days <= plan.max_days:
        return Forecast(lift, days, f"{expected}, so a verdict should take about {days} days.")
    need = f"about {days} days" if days else "more than a year"
    longer = f"Set experiment.max_days to {days} or more, log" if days else "Log"
    return Forecast(
        lift,
        days,
        f"This site is probably too small for a verdict in {plan.max_days} days. {expected}, "
        f"which needs {need}. "
        f"{longer} a user id with every search, "
        "or widen judgments.window_days so that more queries earn pins.",
    )


def _enough(audience: Audience, lift: float, plan: Plan, days: float) -> bool:
    if audience.users(days) < 2 * MIN_USERS:
        return False
    means, spread = audience.arm.means(metrics.METRIC)
    # Each arm has half of the users, and their difference has the variance of both.
    error = 2 * math.sqrt(max(float(spread[0, 0]), 0) * audience.days / days)
    unlucky = Estimate(lift * float(means[0]) - POWER_Z * error, error)
    return unlucky.interval(audience.users(days), plan.tuned_for, plan.alpha)[0] > 0
