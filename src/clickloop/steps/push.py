"""Starts the next challenger's experiment. Every kind of challenger takes this one path."""

from contextlib import suppress
from dataclasses import asdict
from datetime import date

from clickloop.errors import Blocked, Undelivered, Waiting
from clickloop.experiments import verdict
from clickloop.steps import challengers, engine, planning, proposal, release, rendering
from clickloop.store import experiments, files, hops, releases, tables
from clickloop.store.experiments import AA, BOOSTS, LABELS, MODEL, OVERRIDE, Experiment, Queued, Ranking
from clickloop.store.loop import Loop

# A challenger that has waited this long for a person gives way to one from fresher labels.
OFFER_DAYS = 7


def push(loop: Loop, today: date) -> Experiment:
    """Start an experiment and publish it, or raise `Waiting` with the reason."""
    with loop.lock("writer"):
        loop.advance(today)
        try:
            if releases.champion(loop) and not experiments.running(loop) and not _offer(loop, today):
                with suppress(Waiting):
                    proposal.expire(loop, proposal.fresh_snapshot(loop, today))
            champion = _open_for_challenge(loop)
            experiment = _start(loop, _next(loop, champion, today), champion, today)
        except (Waiting, Blocked, Undelivered) as reason:
            loop.ledger.set("push_waits", not experiments.why_no_push(loop) and str(reason))
            loop.ledger.set("push_failed", not isinstance(reason, Waiting) and str(reason))
            raise
    release.publish(loop)
    return experiment


def _open_for_challenge(loop: Loop) -> Ranking:
    if reason := experiments.why_no_push(loop):
        raise Waiting(reason)
    return releases.champion(loop)


def _offer(loop: Loop, today: date) -> Queued | None:
    """The challenger that a person was asked about, while it is still the one to test."""
    for entry in experiments.queued(loop) if loop.settings.experiment.approval else ():
        current = (
            entry.against == releases.champion(loop)
            and (today - (entry.queued_on or today)).days < OFFER_DAYS
        )
        # Tomorrow's override is nearly today's, so its rejection stands for a while.
        if current and (entry.approved is not False or entry.challenger in (OVERRIDE, LABELS)):
            return entry
    return None


def _next(loop: Loop, champion: Ranking, today: date) -> Queued:
    entry = next(iter(waiting := experiments.queued(loop)), None)
    if not entry or entry.challenger != AA:
        snapshot = proposal.fresh_snapshot(loop, today)
        if not (entry := _offer(loop, today)):
            for stale in waiting:
                experiments.dequeue(loop, stale)
            kind, output, labels = challengers.choose(loop, snapshot, champion, today)
            approved = None if loop.settings.experiment.approval else True
            experiments.enqueue(loop, entry := Queued(kind, output.id, labels, champion, today, approved))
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
    if entry.challenger == MODEL:
        return f"The model {entry.output}, trained on {entry.snapshot}, would rank every query."
    if entry.challenger == BOOSTS:
        return f"The boosts {entry.output} would apply to {summary['queries']:,} queries."
    return (
        f"The override {entry.output}, from {entry.snapshot}, "
        f"would change {summary['changed_queries']:,} queries."
    )


def _start(loop: Loop, entry: Queued, champion: Ranking, today: date) -> Experiment:
    control = {} if entry.challenger == LABELS else champion
    kind = OVERRIDE if entry.challenger == LABELS else entry.challenger
    treatment = control | ({kind: entry.output} if entry.output else {})
    if entry.challenger == MODEL:
        model, snapshot = hops.get(loop, treatment[MODEL]), proposal.fresh_snapshot(loop, today)
        if fewer := proposal.under(loop, model, snapshot, champion):
            treatment[OVERRIDE] = fewer.id
    share = 1.0 if entry.challenger == AA else loop.settings.experiment.first_share
    plan, expected = planning.draw_up(loop, entry, control, treatment, share, today)
    try:
        engine.sync(loop, lambda: rendering.arms(loop, treatment))
    except engine.LeftOut as failed:
        # A model that the engine cannot serve must not hold up the challengers after it.
        if entry.output in failed.models:
            experiments.turn_down(loop, entry)
            experiments.dequeue(loop, entry)
            raise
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
            control=control,
            # Fresh for each experiment, yet the same when the same history is replayed.
            salt=files.digest(loop.settings.name, number, today, rendering.pins(loop, treatment))[:12],
            plan=asdict(plan),
            forecast=asdict(expected) if expected else None,
            started_on=today,
            share=share,
            reason=verdict.decide(verdict.Evidence(), plan).reason,
        )
        loop.ledger.run(tables.experiments.insert().values(vars(experiment)))
        experiments.dequeue(loop, entry)
        for key in ("push_waits", "push_failed"):
            loop.ledger.set(key, False)
        releases.issue(loop, f"{experiment.id} starts, testing {entry.output or 'A/A'}.")
    return experiment
