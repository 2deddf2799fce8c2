"""Experiments and their queue, as the ledger holds them."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from clickloop.store import tables
from clickloop.store.loop import Loop

# For each kind of challenger, the output in use. With none, users get the engine's order.
Ranking = dict[str, str]
OVERRIDE, MODEL, BOOSTS = "override", "model", "boosts"
# Two experiments promote nothing: an A/A run, and a test of the labels that lets an aged model be retrained.
AA, LABELS = "aa", "labels"


@dataclass(frozen=True)
class Queued:
    """`against` is the champion that it was made for. `approved` is None until a person says."""

    challenger: str
    output: str | None = None
    snapshot: str | None = None
    against: Ranking | None = None
    queued_on: date | None = None
    approved: bool | None = None


@dataclass(frozen=True)
class Experiment:
    id: str
    number: int
    challenger: str
    snapshot: str | None
    treatment: Ranking
    control: Ranking
    salt: str
    plan: dict[str, Any]
    forecast: dict[str, Any] | None
    started_on: date
    share: float
    reason: str
    exposed_on: date | None = None
    looked_on: date | None = None
    running: bool | None = True
    verdict: str | None = None
    decided_by: str | None = None
    lift: float | None = None
    low: float | None = None
    high: float | None = None
    users: int = 0
    detail: dict[str, Any] | None = None

    @property
    def fairly_tested(self) -> bool:
        """Its verdict speaks of the labels, and not of a broken setup or a person's rollback."""
        return self.verdict != "invalid" and self.decided_by in ("gate", "external")

    @property
    def ends_on(self) -> date:
        """The first day that is no longer part of it. The clock starts at the first exposure."""
        return (self.exposed_on or self.started_on) + timedelta(self.plan["max_days"])


def history(loop: Loop, *conditions: sa.ColumnElement[bool]) -> list[Experiment]:
    query = sa.select(tables.experiments).where(*conditions).order_by(tables.experiments.c.number)
    return [Experiment(**row) for row in loop.ledger.rows(query)]


def get(loop: Loop, experiment_id: str) -> Experiment:
    return history(loop, tables.experiments.c.id == experiment_id)[0]


def running(loop: Loop) -> Experiment | None:
    return next(iter(history(loop, tables.experiments.c.running)), None)


def update(loop: Loop, experiment: Experiment, **values: Any) -> bool:
    """False if it has already ended, for a verdict is final."""
    table = tables.experiments
    values["running"] = None if values.get("verdict") else True
    return bool(
        loop.ledger.run(
            table.update().where(table.c.id == experiment.id, table.c.running).values(values)
        ).rowcount
    )


def queued(loop: Loop) -> list[Queued]:
    """An A/A run comes first."""
    return [Queued(**row) for row in loop.ledger.rows(sa.select(tables.queue).order_by("challenger"))]


def enqueue(loop: Loop, entry: Queued) -> None:
    """In place of any of its kind."""
    loop.ledger.put(tables.queue, **vars(entry))


def dequeue(loop: Loop, entry: Queued) -> None:
    loop.ledger.run(tables.queue.delete().where(tables.queue.c.challenger == entry.challenger))


def turn_down(loop: Loop, entry: Queued) -> None:
    """Keep a challenger from being offered again, until `resume`."""
    loop.ledger.set("turned_down", [*(loop.ledger.get("turned_down") or []), entry.output])


def why_no_push(loop: Loop) -> str | None:
    if experiment := running(loop):
        return f"{experiment.id} is running. {experiment.reason}"
    paused = loop.ledger.get("paused")
    return f"{paused} Run `clickloop resume` to go on." if paused else None
