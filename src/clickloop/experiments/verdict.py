"""Turns one look at an experiment into a verdict, or a reason to wait."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from clickloop.experiments import statistics
from clickloop.experiments.statistics import Arm

Verdict = Literal["win", "lose", "inconclusive", "invalid"]

MIN_USERS = 200
USER_CAP = 10
UNEVEN_P = 1e-4
MOST_IN_BOTH = 0.01
DELIVERY_SEARCHES = 50


@dataclass(frozen=True)
class Plan:
    """Frozen when the experiment starts."""

    min_days: int
    max_days: int
    alpha: float
    tuned_for: int
    short_dwell: float
    long_dwell: float


@dataclass(frozen=True)
class Evidence:
    """`days` run from the first exposure, or from the start while there is none."""

    days: int
    control: Arm = field(default_factory=Arm)
    treatment: Arm = field(default_factory=Arm)
    users_in_both: int = 0
    delivery: Mapping[str, int] = field(default_factory=dict)

    @property
    def users(self) -> int:
        return self.control.users + self.treatment.users - self.users_in_both


@dataclass(frozen=True)
class Look:
    verdict: Verdict | None
    reason: str
    lift: float | None = None
    low: float | None = None
    high: float | None = None


def decide(evidence: Evidence, plan: Plan) -> Look:
    over = evidence.days >= plan.max_days
    control, treatment = evidence.control, evidence.treatment
    if fault := _fault(evidence, over):
        return Look("invalid", fault)
    if not evidence.users:
        return Look(None, "Waiting for traffic: no exposure has been logged yet.")
    if min(control.users, treatment.users) < MIN_USERS:
        count = (
            f"{control.users} control and {treatment.users} treatment users, "
            f"and a verdict needs {MIN_USERS} of each."
        )
        return (
            Look("inconclusive", f"{plan.max_days} days brought {count}")
            if over
            else Look(None, f"Waiting for traffic: {count}")
        )

    # The absolute difference decides. The lift is the same interval, as a share of the control's level.
    estimate = statistics.difference(control, treatment)
    low, high = estimate.interval(evidence.users, plan.tuned_for, plan.alpha)
    figures = [value / control.mean for value in (estimate.value, low, high)] if control.mean else []
    size = "{:+.1%} ({:+.1%} to {:+.1%})".format(*figures) if figures else f"{estimate.value:+.3f} from zero"
    result = f"Reciprocal rank changed by {size} over {evidence.users:,} users and {evidence.days} days"
    if high < 0:
        return Look("lose", f"{result}: the challenger is worse.", *figures)
    if low > 0 and evidence.days >= plan.min_days:
        return Look("win", f"{result}: the challenger is better.", *figures)
    if over:
        return Look("inconclusive", f"{result}: no clear difference by the last day.", *figures)
    needs = f"a win needs {plan.min_days} days" if low > 0 else "no clear difference yet"
    return Look(None, f"{result}: {needs}.", *figures)


def _fault(evidence: Evidence, over: bool) -> str | None:
    control, treatment = evidence.control.users, evidence.treatment.users
    if statistics.chance_of_split(control, treatment) < UNEVEN_P:
        return (
            f"The arms are uneven: {control} control and {treatment} treatment users. "
            "Log exposures in both arms."
        )
    if evidence.users_in_both > MOST_IN_BOTH * max(evidence.users, MIN_USERS):
        return (
            f"{evidence.users_in_both} of {evidence.users} users were in both arms. "
            "Give the client the same user id that is logged."
        )
    for arm, fault in (
        ("treatment", "did not get the challenger's pins"),
        ("control", "did not get the champion's page"),
    ):
        checked, wrong = (evidence.delivery.get(f"{arm}_{count}", 0) for count in ("checked", "wrong"))
        if checked >= DELIVERY_SEARCHES and wrong > checked / 2:
            return f"In {wrong} of {checked} logged lists, {arm} {fault}. Show and log the client's results."
    if over and not evidence.users:
        return (
            "Nobody was exposed by the last day. "
            "Check that the application reads the release and logs exposures."
        )
    return None
