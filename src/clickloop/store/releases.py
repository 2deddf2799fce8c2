"""Releases, as the ledger holds them. Change them under the `release` lock, inside a transaction."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from clickloop.store import experiments, files
from clickloop.store.experiments import BOOSTS, LABELS, MODEL, OVERRIDE, Ranking
from clickloop.store.loop import Loop
from clickloop.store.tables import releases


@dataclass(frozen=True)
class Standing:
    """The champion, and the wins that made it: an experiment's `id`, and the day it was promoted `on`."""

    champion: Ranking
    wins: list[dict[str, str]]


@dataclass(frozen=True)
class Release(Standing):
    id: str
    number: int
    experiment: str | None
    terms: dict[str, Any]
    reason: str


def history(loop: Loop) -> list[Release]:
    return [Release(**row) for row in loop.ledger.rows(sa.select(releases).order_by(releases.c.number))]


def newest(loop: Loop) -> Release | None:
    rows = loop.ledger.rows(sa.select(releases).order_by(releases.c.number.desc()).limit(1))
    return Release(**rows[0]) if rows else None


def standing(loop: Loop) -> Standing:
    return newest(loop) or Standing({}, [])


def champion(loop: Loop) -> Ranking:
    return standing(loop).champion


def serving_since(loop: Loop, win: int = -1) -> date:
    """The day of a standing win, or the first whole day after a rollback restored it."""
    return date.fromisoformat(max(standing(loop).wins[win]["on"], loop.ledger.get("restored_on") or ""))


def last_win(loop: Loop) -> experiments.Experiment | None:
    """The last win of labels. One that a rollback has withdrawn no longer counts."""
    wins = (experiments.get(loop, win["id"]) for win in reversed(standing(loop).wins))
    return next((win for win in wins if win.challenger in (OVERRIDE, LABELS)), None)


def switches(loop: Loop) -> dict[str, Any]:
    return {"serving": loop.settings.training.serving, "boosts": loop.settings.boosts.enabled}


def in_use(ranking: Ranking, terms: dict[str, Any]) -> Ranking:
    """Switching off boosts or the model withdraws them, even after their win."""
    switch = {MODEL: "serving", BOOSTS: "boosts"}
    return {kind: output for kind, output in ranking.items() if kind not in switch or terms[switch[kind]]}


def issue(loop: Loop, reason: str, new: Standing | None = None, by: str | None = None) -> None:
    """Record a release, if what users should get has changed. Exploration's daily renewal needs none."""
    experiment, current, chosen = experiments.running(loop), newest(loop), loop.settings
    terms = {
        "off": bool(loop.ledger.get("off")),
        "never_queries": list(chosen.override.never_queries),
        "never_docs": list(chosen.override.never_docs),
        "anonymous_ids": sorted(map(str.lower, chosen.signals.anonymous_ids)),
        # The same users stay held back from win to win, so that they show the total gain.
        "holdback": {
            "salt": files.digest(chosen.name, "holdback")[:12],
            "share": chosen.experiment.holdback_share,
        },
        **switches(loop),
        "ends_on": experiment and str(experiment.ends_on),
        "share": experiment and experiment.share,
    }
    new, testing = new or standing(loop), experiment.id if experiment else None
    due = (new.champion, new.wins, testing, terms)
    if (
        due == (current.champion, current.wins, current.experiment, current.terms)
        if current
        else not (experiment or loop.ledger.get("exploration"))
    ):
        return
    if current and new.wins != current.wins:
        loop.ledger.set("holdback", False)
    number = loop.ledger.next_number("r")
    release = Release(new.champion, new.wins, f"r{number}", number, testing, terms, reason)
    loop.ledger.run(releases.insert().values(vars(release)))
    loop.ledger.record("release", f"{release.id}: {reason}", by)
