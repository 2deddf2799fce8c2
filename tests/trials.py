"""Simulated experiments, as arrays: 28 days of a site whose users' activity is heavy-tailed.

The totals are those of `sql/experiments/users.sql`, and the verdicts come from the gate's own code.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import clicklogs
from clickloop.experiments import metrics, verdict
from clickloop.experiments.statistics import COLUMNS, Arm, Ratio, capped
from clickloop.experiments.verdict import Evidence, Plan

DAYS, QUERIES, FIRST_SHARE = 28, 300, 0.2
ENGINE = np.tile(np.arange(10), (QUERIES, 1))
_world = np.random.default_rng(0)
GRADES = _world.choice(3, (QUERIES, 10), p=[0.7, 0.2, 0.1])
PRICES = _world.lognormal(3.5, 1, (QUERIES, 10))
POPULARITY = 1 / np.arange(10, QUERIES + 10)
# In a click-rate test, `metric` holds whether a search had any click.
CLICK_RATE = Ratio("metric")


@dataclass(frozen=True)
class Site:
    """By grade: the chance of a click once examined, and that it satisfies. Grade 3 is clickbait."""

    users: Callable = clicklogs.position_based
    dwell_share: float = 1.0
    grades: np.ndarray = field(default_factory=lambda: GRADES)
    attractive: tuple = (0.1, 0.4, 0.8, 0.85)
    satisfying: tuple = (0.3, 0.7, 0.9, 0.1)


@dataclass(frozen=True)
class Traffic:
    """Searches of the 28 days before the start, which have negative days, and of the 28 after."""

    user: np.ndarray
    day: np.ndarray
    query: np.ndarray
    keenness: np.ndarray


def traffic(people, random):
    activity = np.minimum(random.pareto(1.2, people) + 1, 2000)
    user = np.repeat(np.arange(people), random.poisson(activity))
    query = random.choice(QUERIES, len(user), p=POPULARITY / POPULARITY.sum())
    return Traffic(user, random.integers(-DAYS, DAYS, len(user)), query, random.beta(3, 1.5, people))


def outcomes(site, seen, order, seed):
    """A row of totals for each search under `order`, and whether it had any click."""
    random, docs = (
        np.random.default_rng(seed),
        np.where(seen.day[:, None] < 0, ENGINE[seen.query], order[seen.query]),
    )
    grade = site.grades[seen.query[:, None], docs]
    clicks = site.users(np.take(site.attractive, grade) * seen.keenness[seen.user, None], random)
    satisfied = random.random(clicks.shape) < np.take(site.satisfying, grade)
    timed = clicks & (random.random(clicks.shape) < site.dwell_share)
    # A dwell misleads about one time in ten.
    short = timed & (satisfied == (random.random(clicks.shape) < 0.1))
    bought = clicks & satisfied & (random.random(clicks.shape) < 0.05)
    metric = ((clicks & ~short) / np.arange(1, 11)).max(axis=1)

    earlier = seen.day < 0
    count, total = (np.bincount(seen.query[earlier], values, QUERIES) for values in (None, metric[earlier]))
    by_query = ((total + 5 * metric[earlier].mean()) / (count + 5))[seen.query]
    count, total = (
        np.bincount(seen.user[earlier], v, len(seen.keenness)) for v in (None, (metric - by_query)[earlier])
    )
    revenue = (bought * PRICES[seen.query[:, None], docs]).sum(1)
    columns = [np.ones(len(metric)), metric, by_query, (total / (count + 5))[seen.user], metric == 0]
    return np.column_stack(
        [*columns, bought.sum(1), revenue, clicks.sum(1), short.sum(1), timed.sum(1)]
    ), clicks.any(1)


def as_click_rate(rows, clicked):
    return np.column_stack([rows[:, 0], clicked, np.zeros((len(rows), len(COLUMNS) - 2))])


def by_look(seen, rows, included, staged=True):
    """Each user's capped totals at each daily look."""
    totals = np.zeros((len(seen.keenness), len(COLUMNS)))
    enrolled = (seen.day > 0) | (seen.user % round(1 / FIRST_SHARE) == 0) | (not staged)
    for day in range(DAYS):
        today = included & enrolled & (seen.day == day)
        np.add.at(totals, seen.user[today], rows[today])
        yield capped(totals)


def split(control_looks, treatment_looks, treated):
    """For each look, the two arms of each run. `treated` is indexed by run and user."""
    for pair in zip(control_looks, treatment_looks, strict=True):
        arms = []
        for totals, members in zip(pair, (~treated, treated), strict=True):
            active = np.flatnonzero(totals[:, 0])
            rows, members = totals[active], members[:, active].astype(float)
            products = members @ (rows[:, :, None] * rows[:, None]).reshape(-1, len(COLUMNS) ** 2)
            sums = zip(
                members.sum(1).astype(int).tolist(),
                members @ rows,
                products.reshape(len(members), len(COLUMNS), -1),
                strict=True,
            )
            arms.append([Arm(*one) for one in sums])
        yield list(zip(*arms, strict=True))


def gate(control, treatment, day, plan):
    return verdict.decide(Evidence(day, day == DAYS, control, treatment), plan)


def click_rate_test(control, treatment, day, plan):
    """The same interval, cap and minimums on the share of searches with a click, and no guardrails."""
    if min(control.users, treatment.users) >= verdict.MIN_USERS:
        change = metrics.change(control, treatment, CLICK_RATE, plan.tuned_for, plan.alpha)
        if change.high < 0 or (change.low > 0 and day >= plan.min_days):
            return verdict.Look("lose" if change.high < 0 else "win", "")
    return verdict.Look("inconclusive" if day == DAYS else None, "")


def verdicts(looks, expected_users, test=gate):
    """The final look of each run."""
    plan, final = Plan(7, DAYS, 0.05, max(expected_users // 2, 2 * verdict.MIN_USERS)), {}
    for day, runs in enumerate(looks, 1):
        for run, arms in enumerate(runs):
            if run not in final and (seen := test(*arms, day, plan)).verdict:
                final[run] = seen
    return list(final.values())


def trial(site, order, people, runs, seed, test=gate, included=None):
    """Random splits of one simulated site. The engine's own order is a challenger with no effect."""
    random = np.random.default_rng(seed)
    seen = traffic(people, random)
    included = np.ones(len(seen.user), bool) if included is None else included[seen.query]
    arms = [outcomes(site, seen, one, seed) for one in (ENGINE, order)]
    rows = [arm[0] if test is gate else as_click_rate(*arm) for arm in arms]
    looks = split(
        *(by_look(seen, one, included, test is gate) for one in rows), random.random((runs, people)) < 0.5
    )
    return verdicts(looks, len(np.unique(seen.user[included & (seen.day >= 0)])), test)


def pinned(docs, places=0):
    """The engine's order, with one document of each query moved up to a place."""
    return np.argsort(np.where(docs[:, None] == ENGINE, np.reshape(places, (-1, 1)) - 0.5, ENGINE), axis=1)


IDEAL = np.argsort(-GRADES, axis=1, kind="stable")
BAITED = np.where(ENGINE == 5, 3, np.take_along_axis(GRADES, IDEAL, 1))
