"""Freezes an experiment's settings, and forecasts how long its verdict will take."""

import logging
from dataclasses import replace
from datetime import date

from clickloop.experiments import forecast, measuring, override, verdict
from clickloop.experiments.verdict import Plan
from clickloop.steps import contenders, rendering, signals
from clickloop.store import days, hops
from clickloop.store.experiments import AA, BOOSTS, MODEL, Queued, Ranking
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
# A large site's forecast reads only its newest days: at least a week, and no more once they hold this many.
ENOUGH_SEARCHES, LEAST_DAYS = 5_000_000, 7


def draw_up(
    loop: Loop, entry: Queued, control: Ranking, treatment: Ranking, share: float, today: date
) -> tuple[Plan, forecast.Forecast | None]:
    import pyarrow as pa

    chosen, clicks = loop.settings.experiment, loop.settings.judgments
    plan = Plan(
        *(chosen.min_days, chosen.max_days, chosen.alpha, 2 * verdict.MIN_USERS),
        *(clicks.short_dwell_seconds, clicks.long_dwell_seconds),
        margin=chosen.guardrail_margin,
        external=bool(chosen.verdict_url),
    )
    signals.refresh(loop)
    if not (window := days.usable(loop, today)[-clicks.window_days :]):
        return plan, None
    while len(window) > LEAST_DAYS and sum(day.searches for day in window[1:]) >= ENOUGH_SEARCHES:
        del window[0]
    before, after = rendering.served(loop, control), rendering.served(loop, treatment)
    changed = override.changed_queries(before.pins, after.pins) + override.changed_queries(
        before.boosts, after.boosts
    )
    log.info("Forecasting the experiment")
    with loop.runner() as sql:
        days.read(sql, window)
        sql.register("changed", pa.table({"query": pa.array(changed, pa.string())}))
        everyone = entry.challenger in (AA, MODEL)
        summary = measuring.measure(sql, "audience", window[0].day, plan, everyone=everyone)
        queries = sql.rows("experiments/audience/queries")
        daily_users = sql.rows("experiments/audience/user_days")[0]["user_days"] / len(window)
    audience = forecast.Audience(measuring.evidence(summary).control, len(window), daily_users)
    plan = replace(plan, tuned_for=audience.tuned_for(plan.max_days))
    if not entry.snapshot or entry.challenger in (MODEL, BOOSTS):
        return plan, None
    snapshot, searches = hops.get(loop, entry.snapshot), {row["query"]: row["searches"] for row in queries}
    model = snapshot.summary.get("parameters") or {}
    lift = forecast.expected_lift(
        contenders.read(loop, snapshot, list(searches), control), searches, before.pins, after.pins, model
    )
    return plan, forecast.forecast(audience, lift, plan, share)
