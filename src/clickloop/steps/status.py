"""Where the loop stands, and what it is waiting for. Reads the ledger only."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from clickloop.steps import exploration, signals, training
from clickloop.store import days, experiments, hops, releases, tables
from clickloop.store.experiments import Experiment, Queued
from clickloop.store.loop import Loop
from clickloop.store.releases import Release


@dataclass(frozen=True)
class Status:
    name: str
    today: date | None
    release: str | None
    releases: list[Release]
    days: list[days.Day]
    experiments: list[Experiment]
    models: list[hops.Output]
    queue: list[Queued]
    holdback: dict[str, Any] | None
    exploration: dict[str, Any] | None
    paused: bool
    off: bool
    waiting_for: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "today": self.today and str(self.today),
            "release": self.release,
            "releases": [
                {"id": r.id, "champion": r.champion, "experiment": r.experiment} for r in self.releases
            ],
            "days": {
                status: sum(day.status == status for day in self.days) for status in ("passed", "blocked")
            },
            "experiments": [_experiment(experiment) for experiment in self.experiments],
            "standing_wins": [win["id"] for release in self.releases[-1:] for win in release.wins],
            "models": [
                {"id": m.id, "snapshot": m.summary["snapshot"], "experiment": m.key} for m in self.models
            ],
            "queue": [
                {"challenger": q.challenger, "id": q.output, "approved": q.approved} for q in self.queue
            ],
            "holdback": self.holdback,
            "exploration": self.exploration,
            "paused": self.paused,
            "off": self.off,
            "waiting_for": self.waiting_for,
        }


def status(loop: Loop) -> Status:
    issued, undelivered = releases.history(loop), loop.ledger.get("undelivered")
    waits = (
        undelivered and undelivered["cause"],
        loop.ledger.get("left_out"),
        _gate_waits_for(loop),
        training.waits_for(loop),
        _serving_waits_for(loop),
    )
    return Status(
        name=loop.settings.name,
        today=loop.today(),
        release=str(loop.release_path) if issued else None,
        releases=issued,
        days=days.built(loop),
        experiments=experiments.history(loop),
        models=training.models(loop),
        queue=experiments.queued(loop),
        holdback=loop.ledger.get("holdback") or None,
        exploration=exploration.report(loop),
        off=bool(loop.ledger.get("off")),
        paused=bool(loop.ledger.get("paused")),
        waiting_for=list(filter(None, waits)),
    )


def history(loop: Loop) -> list[dict[str, Any]]:
    """Who or what made each change, and when, oldest first."""
    events = tables.events
    return loop.ledger.rows(
        sa.select(events.c.at, events.c.actor, events.c.action, events.c.detail).order_by(events.c.seq)
    )


def _gate_waits_for(loop: Loop) -> str:
    if held := experiments.why_no_push(loop):
        return held
    if not loop.ledger.rows(sa.select(tables.batches).limit(1)):
        return signals.NONE_YET
    return loop.ledger.get("push_waits") or "The next run will push a challenger if the labels support one."


def _serving_waits_for(loop: Loop) -> str | None:
    if loop.settings.training.serving or not (models := training.models(loop)):
        return None
    return f"{models[-1].id} can be tested live once training.serving says how: sidecar, client or engine."


def _experiment(experiment: Experiment) -> dict[str, Any]:
    shown = (
        "id",
        "challenger",
        "snapshot",
        "verdict",
        "reason",
        "decided_by",
        "lift",
        "users",
        "share",
        "forecast",
    )
    return {name: getattr(experiment, name) for name in shown} | {
        "interval": None if experiment.lift is None else [experiment.low, experiment.high],
        "started_on": str(experiment.started_on),
        **(experiment.detail or {}),
    }
