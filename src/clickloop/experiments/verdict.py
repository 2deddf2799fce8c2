"""Turns one look at an experiment into a verdict, or a reason to wait."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from clickloop.experiments import metrics, statistics
from clickloop.experiments.metrics import Guardrail
from clickloop.experiments.statistics import Arm

Verdict = Literal["win", "lose", "inconclusive", "invalid"]

MIN_USERS = 200
UNEVEN_P = 1e-4
MOST_IN_BOTH = 0.01
DELIVERY_SEARCHES = 50


@dataclass(frozen=True)
class Plan:
    """Frozen when the experiment starts. `external` leaves arms and wins to another platform."""

    min_days: int
    max_days: int
    alpha: float
    tuned_for: int
    short_dwell: float = 10
    long_dwell: float = 30
    margin: float | None = None
    external: bool = False


@dataclass(frozen=True)
class Evidence:
    """`days` are the passed days from the first exposure on. `over` says that no more will come."""

    days: int = 0
    over: bool = False
    control: Arm = field(default_factory=Arm)
    treatment: Arm = field(default_factory=Arm)
    users_in_both: int = 0
    delivery: Mapping[str, int] = field(default_factory=dict)

    @property
    def users(self) -> int:
        return self.control.users + self.treatment.users - self.users_in_both

    @property
    def follow_up_share(self) -> float:
        clicks, followed = (
            self.control.total(n) + self.treatment.total(n) for n in ("clicks", "followed_up")
        )
        return followed / clicks if clicks else 0.0


@dataclass(frozen=True)
class Look:
    verdict: Verdict | None
    reason: str
    lift: float | None = None
    low: float | None = None
    high: float | None = None
    guardrails: Mapping[str, Guardrail] = field(default_factory=dict)


def decide(evidence: Evidence, plan: Plan) -> Look:
    if fault := _fault(evidence, plan):
        return Look("invalid", fault)
    return compare(evidence, plan)


def decide_aa(evidence: Evidence, plan: Plan) -> Look:
    """Both arms get one page, so a difference is a fault, and none is a pass."""
    seen = decide(evidence, plan)
    if seen.verdict == "lose" or (seen.low or 0) > 0:
        return replace(
            seen,
            verdict="invalid",
            reason=(
                "The arms differ, though both should get the same page. Check how users are identified, "
                "and that both arms log alike."
            ),
        )
    if seen.verdict != "invalid" and seen.lift is not None and evidence.days >= plan.min_days:
        passed = f"The A/A run passed: over {evidence.users:,} users the arms are even and do not differ."
        return replace(seen, verdict="inconclusive", reason=f"{passed} {_sight(evidence)}")
    return seen


def compare(evidence: Evidence, plan: Plan) -> Look:
    """What the numbers say, taking the arms to be sound."""
    control, treatment = evidence.control, evidence.treatment
    last: Verdict | None = "inconclusive" if evidence.over else None
    if min(control.users, treatment.users) < MIN_USERS:
        count = (
            f"{control.users} control and {treatment.users} treatment users, "
            f"and a verdict needs {MIN_USERS} of each"
        )
        count = count if evidence.users else "no exposure has been logged"
        return Look(last, f"{'Too little' if last else 'Waiting for'} traffic: {count}.")

    change = metrics.change(control, treatment, metrics.METRIC, plan.tuned_for, plan.alpha)
    guardrails = metrics.guardrails(control, treatment, plan.tuned_for, plan.alpha)

    def look(verdict: Verdict | None, conclusion: str) -> Look:
        result = f"Success changed by {change} over {evidence.users:,} users and {evidence.days} days"
        reason = f"{result}: {conclusion}." + f" {_sight(evidence)}" * bool(verdict)
        return Look(verdict, reason, **change.relative, guardrails=guardrails)

    def named(*states: str) -> str:
        return " and ".join(name.replace("_", " ") for name, one in guardrails.items() if one.state in states)

    if change.high < 0:
        return look("lose", "the challenger is worse")
    if harmed := named("harmed"):
        return look("lose", f"the challenger does harm in {harmed}")
    if change.low <= 0:
        return look(last, "no clear difference" + (" by the last day" if last else " yet"))
    if evidence.days < plan.min_days:
        return look(last, f"a win needs {plan.min_days} passed days")
    if likely := named("harm likely"):
        return look(last, f"better, but with harm likely in {likely}")
    worst, name = max(((one.worst or 0, name.replace("_", " ")) for name, one in guardrails.items()))
    unruled = (
        f"harm of up to {worst:.1%} in {name} is not ruled out"
        if worst
        else "no guardrail can have been harmed"
    )
    if plan.margin and worst > plan.margin:
        return look(last, f"better, but {unruled}, and the margin is {plan.margin:.1%}")
    return look("win", f"the challenger is better; {unruled}")


def _sight(evidence: Evidence) -> str:
    if not evidence.follow_up_share:
        return "No click had a follow-up signal such as dwell, so this test cannot see clickbait."
    return f"{evidence.follow_up_share:.0%} of clicks had a follow-up signal."


def _fault(evidence: Evidence, plan: Plan) -> str | None:
    control, treatment = evidence.control.users, evidence.treatment.users
    if not plan.external and statistics.chance_of_split(control, treatment) < UNEVEN_P:
        return (
            f"The arms are uneven: {control} control and {treatment} treatment users. "
            "Log exposures in both arms."
        )
    if evidence.users_in_both > MOST_IN_BOTH * max(evidence.users, MIN_USERS):
        return (
            f"{evidence.users_in_both} of {evidence.users} users were in both arms. "
            "Give the client the same user id that is logged."
        )
    faults = {"treatment": "did not get the challenger's pins", "control": "did not get the champion's page"}
    for arm, fault in faults.items():
        checked, wrong = (evidence.delivery.get(f"{arm}_{count}", 0) for count in ("checked", "wrong"))
        if checked >= DELIVERY_SEARCHES and wrong > checked / 2:
            return f"In {wrong} of {checked} logged lists, {arm} {fault}. Show and log the client's results."
    if evidence.over and not evidence.users:
        return (
            "Nobody was exposed by the last day. "
            "Check that the application reads the release and logs exposures."
        )
    return None
