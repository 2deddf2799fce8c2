"""Where the loop stands, and what it is waiting for. Reads the ledger only."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from clickloop.steps import training
from clickloop.store import days, experiments, hops, tables
from clickloop.store.experiments import Experiment, Release
from clickloop.store.loop import Loop


@dataclass(frozen=True)
class Status:
    name: str
    today: date | None
    release: str | None
    releases: list[Release]
    days: list[days.Day]
    experiments: list[Experiment]
    models: list[hops.Output]
    paused: bool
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
            "models": [
                {"id": m.id, "snapshot": m.summary["snapshot"], "experiment": m.key} for m in self.models
            ],
            "paused": self.paused,
            "waiting_for": self.waiting_for,
        }


def status(loop: Loop) -> Status:
    releases = [Release(**row) for row in loop.ledger.rows(sa.select(tables.releases).order_by("number"))]
    return Status(
        name=loop.settings.name,
        today=loop.today(),
        release=str(loop.release_path) if releases else None,
        releases=releases,
        days=days.built(loop),
        experiments=experiments.history(loop),
        models=training.models(loop),
        paused=bool(loop.ledger.get("paused")),
        waiting_for=[reason for reason in (_gate_waits_for(loop), training.waits_for(loop)) if reason],
    )


def _gate_waits_for(loop: Loop) -> str:
    if held := experiments.why_no_push(loop):
        return held
    if not loop.ledger.rows(sa.select(tables.batches).limit(1)):
        return "No signals are stored yet. Run `clickloop ingest FILE`, or name a source in the settings."
    return loop.ledger.get("push_waits") or "The next run will push a challenger if the labels support one."


def _experiment(experiment: Experiment) -> dict[str, Any]:
    shown = ("id", "challenger", "snapshot", "verdict", "reason", "lift", "users")
    return {name: getattr(experiment, name) for name in shown} | {
        "interval": None if experiment.lift is None else [experiment.low, experiment.high],
        "started_on": str(experiment.started_on),
    }
