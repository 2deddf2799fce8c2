"""Starts the next challenger's experiment. Every kind of challenger takes this one path."""

from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date

from clickloop.errors import Blocked, Waiting
from clickloop.experiments import forecast, measuring, override, verdict
from clickloop.experiments.verdict import Plan
from clickloop.steps import proposal, release, signals
from clickloop.store import days, experiments, files, hops, releases, tables
from clickloop.store.experiments import AA, OVERRIDE, Experiment, Queued, Ranking
from clickloop.store.loop import Loop

# An override that has waited this long for a person gives way to one from fresher labels.
OFFER_DAYS = 7


def push(loop: Loop, today: date) -> Experiment:
    """Start an experiment and publish it, or raise `Waiting` with the reason."""
    with loop.lock("writer"):
        loop.advance(today)
        if releases.champion(loop) and not experiments.running(loop) and not _offer(loop, today):
            with suppress(Waiting):
                proposal.expire(loop, proposal.fresh_snapshot(loop, today))
        champion = _open_for_challenge(loop)
        try:
            experiment = _start(loop, _next(loop, champion, today), champion, today)
        except (Waiting, Blocked) as reason:
            loop.ledger.set("push_waits", str(reason))
            raise
    release.publish(loop)
    return experiment


def _open_for_challenge(loop: Loop) -> Ranking:
    if reason := experiments.why_no_push(loop):
        raise Waiting(reason)
    return releases.champion(loop)


def _offer(loop: Loop, today: date) -> Queued | None:
    """The override that a person was asked about, while it is still the one to test."""
    for entry in experiments.queued(loop) if loop.settings.experiment.approval else ():
        if (
            entry.against == releases.champion(loop)
            and (today - (entry.queued_on or today)).days < OFFER_DAYS
        ):
            return entry
    return None


def _next(loop: Loop, champion: Ranking, today: date) -> Queued:
    entry = next(iter(experiments.queued(loop)), None)
    if not entry or entry.challenger == OVERRIDE:
        snapshot = proposal.fresh_snapshot(loop, today)
        if not (entry := _offer(loop, today)):
            experiments.dequeue(loop, Queued(OVERRIDE))
            experiments.enqueue(loop, entry := proposal.propose(loop, snapshot, champion, today))
    if entry.approved is None:
        raise Waiting(
            f"{describe(loop, entry)} It waits for `clickloop approve {entry.output}`, or `reject`."
        )
    if not entry.approved:
        raise Waiting(
            f"{entry.output} was rejected. A fresh override is offered {OFFER_DAYS} days after it was."
        )
    return entry


def describe(loop: Loop, entry: Queued) -> str:
    summary = hops.get(loop, str(entry.output)).summary
    return (
        f"The override {entry.output}, from {entry.snapshot}, "
        f"would change {summary['changed_queries']:,} queries."
    )


def _start(loop: Loop, entry: Queued, champion: Ranking, today: date) -> Experiment:
    treatment = champion | ({entry.challenger: entry.output} if entry.output else {})
    share = 1.0 if entry.challenger == AA else loop.settings.experiment.first_share
    plan, expected = _plan(loop, entry, champion, treatment, share, today)
    with loop.lock("release"), loop.ledger.transaction():
        if _open_for_challenge(loop) != champion or entry not in experiments.queued(loop):
            raise Waiting("A person changed the champion or the queue while the challenger was built.")
        number = loop.ledger.next_number("e")
        experiment = Experiment(
            id=f"e{number}",
            number=number,
            challenger=entry.challenger,
            snapshot=entry.snapshot,
            treatment=treatment,
            control=champion,
            # Fresh for each experiment, yet the same when the same history is replayed.
            salt=files.digest(loop.settings.name, number, today, release.pins(loop, treatment))[:12],
            plan=asdict(plan),
            forecast=asdict(expected) if expected else None,
            started_on=today,
            share=share,
            reason=verdict.decide(verdict.Evidence(), plan).reason,
        )
        loop.ledger.run(tables.experiments.insert().values(vars(experiment)))
        experiments.dequeue(loop, entry)
        loop.ledger.set("push_waits", False)
        releases.issue(loop, f"{experiment.id} starts, testing {entry.output or 'A/A'}.")
    return experiment


def _plan(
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
    before, after = release.pins(loop, control), release.pins(loop, treatment)
    with loop.sql() as sql:
        days.read(sql, window)
        sql.register(
            "changed", pa.table({"query": pa.array(override.changed_queries(before, after), pa.string())})
        )
        summary = measuring.measure(sql, "audience", window[0].day, plan, everyone=entry.challenger == AA)
        queries = sql.rows("experiments/audience/queries")
    daily_users = queries[0]["user_days"] / len(window) if queries else 0
    audience = forecast.Audience(measuring.evidence(summary).control, len(window), daily_users)
    plan = replace(plan, tuned_for=audience.tuned_for(plan.max_days))
    if not entry.snapshot:
        return plan, None
    snapshot, searches = hops.get(loop, entry.snapshot), {row["query"]: row["searches"] for row in queries}
    model = snapshot.summary.get("parameters") or {}
    lift = forecast.expected_lift(proposal.contenders(loop, snapshot), searches, before, after, model)
    return plan, forecast.forecast(audience, lift, plan, share)
