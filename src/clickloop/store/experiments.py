"""Experiments and releases, as the ledger holds them."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from clickloop.store import tables
from clickloop.store.loop import Loop


@dataclass(frozen=True)
class Experiment:
    """`treatment` and `control` name outputs. With no control, that arm gets the engine's order."""

    id: str
    number: int
    challenger: str
    snapshot: str
    treatment: str
    control: str | None
    salt: str
    plan: dict[str, Any]
    started_on: date
    exposed_on: date | None
    looked_on: date | None
    running: bool | None
    verdict: str | None
    reason: str
    lift: float | None
    low: float | None
    high: float | None
    users: int

    @property
    def ends_on(self) -> date:
        """The first day that is no longer part of it. The clock starts at the first exposure."""
        return (self.exposed_on or self.started_on) + timedelta(self.plan["max_days"])


@dataclass(frozen=True)
class Release:
    id: str
    number: int
    champion: str | None
    experiment: str | None
    ends_on: date | None
    reason: str


def history(loop: Loop, *conditions: sa.ColumnElement[bool]) -> list[Experiment]:
    query = sa.select(tables.experiments).where(*conditions).order_by(tables.experiments.c.number)
    return [Experiment(**row) for row in loop.ledger.rows(query)]


def get(loop: Loop, experiment_id: str) -> Experiment:
    return history(loop, tables.experiments.c.id == experiment_id)[0]


def running(loop: Loop) -> Experiment | None:
    return next(iter(history(loop, tables.experiments.c.running)), None)


def last_win(loop: Loop) -> Experiment | None:
    return next(reversed(history(loop, tables.experiments.c.verdict == "win")), None)


def update(loop: Loop, experiment: Experiment, **values: Any) -> bool:
    """False if it has already ended, for a verdict is final."""
    table = tables.experiments
    values["running"] = None if values.get("verdict") else True
    return bool(
        loop.ledger.run(
            table.update().where(table.c.id == experiment.id, table.c.running).values(values)
        ).rowcount
    )


def release(loop: Loop, release_id: str | None = None) -> Release | None:
    """The newest release, unless one is named."""
    table = tables.releases
    query = sa.select(table).where(*([table.c.id == release_id] if release_id else []))
    return next(
        (Release(**row) for row in loop.ledger.rows(query.order_by(table.c.number.desc()).limit(1))), None
    )


def champion(loop: Loop) -> str | None:
    return current.champion if (current := release(loop)) else None


def issue(loop: Loop, champion: str | None, reason: str) -> None:
    """Record the next release: this champion, and whichever experiment is running."""
    number, experiment = loop.ledger.next_number("r"), running(loop)
    testing, ends_on = (experiment.id, experiment.ends_on) if experiment else (None, None)
    new = Release(f"r{number}", number, champion, testing, ends_on, reason)
    loop.ledger.run(tables.releases.insert().values(vars(new)))
    loop.ledger.record("release", f"{new.id}: {reason}")


def why_no_push(loop: Loop) -> str | None:
    if experiment := running(loop):
        return f"{experiment.id} is running. {experiment.reason}"
    paused = loop.ledger.get("paused")
    return f"{paused} Run `clickloop resume` to allow pushes." if paused else None
