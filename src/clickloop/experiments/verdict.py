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


@dataclass(frozen=True)
class Check:
    passed: bool
    detail: str

    @staticmethod
    def of(failed: bool, finding: str, fix: str) -> "Check":
        return Check(not failed, f"{finding} {fix}" if failed else finding)


def decide(evidence: Evidence, plan: Plan) -> Look:
    if failed := [check.detail for check in checks(evidence, plan).values() if not check.passed]:
        return Look("invalid", failed[0])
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
        result = f"Success changed by {change} over {evidence.users:,} users and {evidence.days} day"
        result += "s" * (evidence.days != 1)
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


def checks(evidence: Evidence, plan: Plan) -> dict[str, Check]:
    """Whether the experiment ran as designed. A failure makes it invalid."""
    control, treatment = evidence.control.users, evidence.treatment.users
    uneven = not plan.external and statistics.chance_of_split(control, treatment) < UNEVEN_P
    found = {
        "even arms": Check.of(
            uneven,
            f"The arms {'are uneven:' if uneven else 'have'} {control} control and {treatment} "
            "treatment users.",
            "Log exposures in both arms.",
        ),
        "one arm each": Check.of(
            evidence.users_in_both > MOST_IN_BOTH * max(evidence.users, MIN_USERS),
            f"{evidence.users_in_both} of {evidence.users} users were in both arms.",
            "Give the client the same user id that is logged.",
        ),
    }
    for arm, page in {"treatment": "challenger's pins or order", "control": "champion's page"}.items():
        checked, wrong = (evidence.delivery.get(f"{arm}_{count}", 0) for count in ("checked", "wrong"))
        found[f"{arm} delivered"] = Check.of(
            checked >= DELIVERY_SEARCHES and wrong > checked / 2,
            f"In {wrong} of {checked} logged lists, {arm} did not get the {page}."
            if wrong
            else f"All {checked:,} lists that could be checked were right."
            if checked
            else "No logged list can show this yet.",
            "Show and log the client's results.",
        )
    nobody = "Nobody was exposed by the last day." if evidence.over else "Nobody has been exposed yet."
    found["exposed"] = Check.of(
        evidence.over and not evidence.users,
        f"{evidence.users:,} users were exposed." if evidence.users else nobody,
        "Check that the application reads the release and logs exposures.",
    )
    return found
