"""What a person should hear about: each thing that happened, and what to do. Reads the ledger only."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa

from clickloop.steps import absent_pins
from clickloop.store import days, experiments, tables
from clickloop.store.loop import Loop

# Older days and verdicts are history. A new channel is not told all of it.
RECENT_DAYS = 28
AFTER_VERDICT = {
    "win": ("won", "Nothing needs doing. `clickloop rollback --to RELEASE` restores an earlier champion."),
    "lose": ("lost", "Users are back on the champion. Read its guardrails, and run `clickloop diagnose`."),
    "inconclusive": ("ended with no winner", "`clickloop status` says what users get, and what is next."),
    "invalid": ("is invalid", "Users get the champion. Fix the cause, then run `clickloop resume`."),
}


@dataclass(frozen=True)
class Incident:
    """`subject` tells it from others of its kind. `pins` are (query, document): text from the public."""

    kind: str
    subject: str
    title: str
    happened: str
    advice: str
    pins: tuple[tuple[str, str], ...] = ()

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.subject}"


def find(loop: Loop, built: list[days.Day], today: date) -> list[Incident]:
    """The most pressing first. The signals of the days before `today` should have arrived."""
    return [
        *_failures(loop),
        *_harm(loop),
        *_silence(built, today, loop.settings.alerts.silent_days),
        *_blocked_days(built, today),
        *_absent_pins(loop),
        *_verdicts(loop, today),
    ]


def _failures(loop: Loop) -> Iterator[Incident]:
    if failure := loop.ledger.get("undelivered"):
        yield Incident(
            "undelivered",
            failure["release"],
            f"Release {failure['release']} was not delivered",
            failure["cause"],
            "Users may still get the release before it, even after a rollback. Fix the cause: "
            "every run of the gate tries again.",
        )
    if cause := loop.ledger.get("push_failed"):
        advice = (
            "Fix the cause. Every run tries again, "
            "but a model that the engine refused needs `clickloop resume`."
        )
        yield Incident("push_failed", "", "A challenger could not be pushed", cause, advice)
    if cause := loop.ledger.get("left_out"):
        advice = "Pins and boosts still apply. Restore the model's features, and the next run puts it back."
        yield Incident("left_out", "", "The engine is serving without its model", cause, advice)


def _harm(loop: Loop) -> Iterator[Incident]:
    events = tables.events.c
    since = sa.select(sa.func.coalesce(sa.func.max(events.seq), 0)).where(events.action == "resume")
    query = sa.select(events.seq, events.detail).where(
        events.actor == "the holdback", events.action == "release", events.seq > since.scalar_subquery()
    )
    for event in loop.ledger.rows(query):
        advice = "Everyone gets the engine's order. Find the cause, then run `clickloop resume`."
        yield Incident("harm", str(event["seq"]), "The champion was rolled back", event["detail"], advice)


def _silence(built: list[days.Day], today: date, silent_days: int) -> Iterator[Incident]:
    last = max((day.day for day in built if day.searches and day.day <= today), default=None)
    if last and (today - last).days > silent_days:
        yield Incident(
            "silence",
            str(last),
            "Signals have stopped arriving",
            f"The newest day with searches is {last}.",
            "Nothing new is pushed, and no experiment is watched for harm. "
            "Check the application's logging, the export, and that the signals DAG runs.",
        )


def _blocked_days(built: list[days.Day], today: date) -> Iterator[Incident]:
    for day in reversed(built):
        if day.status == "blocked" and not day.decision and 0 < (today - day.day).days <= RECENT_DAYS:
            advice = (
                "The loop leaves this day out. Deliver its signals again, or settle it with "
                f"`clickloop accept {day.day} --reason ...` or `exclude`."
            )
            yield Incident(
                "blocked_day", str(day.day), f"{day.day} is blocked", " ".join(day.problems), advice
            )


def _absent_pins(loop: Loop) -> Iterator[Incident]:
    by_day = defaultdict(list)
    for pin in absent_pins.known(loop):
        by_day[pin["noticed"]].append((pin["query"], pin["doc_id"]))
    for noticed, pins in sorted(by_day.items()):
        yield Incident(
            "absent_pins",
            noticed,
            "Pinned documents have stopped appearing",
            f"As of {noticed}, the engine no longer returns the document of {len(pins):,} "
            f"{'pin' if len(pins) == 1 else 'pins'}.",
            "If they were withdrawn, do nothing: such pins have no effect, and expire. "
            "If not, check the index, and whether ids have changed.",
            tuple(pins),
        )


def _verdicts(loop: Loop, today: date) -> Iterator[Incident]:
    columns = tables.experiments.c
    recent = sa.func.coalesce(columns.looked_on, columns.started_on) >= today - timedelta(RECENT_DAYS)
    for one in experiments.history(loop, columns.verdict.is_not(None), recent):
        outcome, advice = AFTER_VERDICT[str(one.verdict)]
        yield Incident(
            "verdict", one.id, f"Experiment {one.id} ({one.challenger}) {outcome}", one.reason, advice
        )
