"""Releases, as the ledger holds them. Change them under the `release` lock, inside a transaction."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from clickloop.store import experiments, files
from clickloop.store.experiments import Ranking
from clickloop.store.loop import Loop
from clickloop.store.tables import releases


@dataclass(frozen=True)
class Release:
    id: str
    number: int
    champion: Ranking
    experiment: str | None
    terms: dict[str, Any]
    reason: str


def history(loop: Loop) -> list[Release]:
    return [Release(**row) for row in loop.ledger.rows(sa.select(releases).order_by(releases.c.number))]


def newest(loop: Loop) -> Release | None:
    rows = loop.ledger.rows(sa.select(releases).order_by(releases.c.number.desc()).limit(1))
    return Release(**rows[0]) if rows else None


def champion(loop: Loop) -> Ranking:
    return current.champion if (current := newest(loop)) else {}


def issue(loop: Loop, reason: str, new_champion: Ranking | None = None, by: str | None = None) -> None:
    """Record a release, if what users should get has changed."""
    experiment, current, chosen = experiments.running(loop), newest(loop), loop.settings
    terms = {
        "off": bool(loop.ledger.get("off")),
        "never_queries": list(chosen.override.never_queries),
        "never_docs": list(chosen.override.never_docs),
        # The same users stay held back from win to win, so that they show the total gain.
        "holdback": {
            "salt": files.digest(chosen.name, "holdback")[:12],
            "share": chosen.experiment.holdback_share,
        },
        "ends_on": experiment and str(experiment.ends_on),
        "share": experiment and experiment.share,
    }
    due = (
        champion(loop) if new_champion is None else new_champion,
        experiment.id if experiment else None,
        terms,
    )
    if due != (current.champion, current.experiment, current.terms) if current else experiment:
        number = loop.ledger.next_number("r")
        loop.ledger.run(releases.insert().values(vars(Release(f"r{number}", number, *due, reason))))
        loop.ledger.record("release", f"r{number}: {reason}", by)


def crown(loop: Loop, new_champion: Ranking, reason: str, by: str | None = None) -> None:
    """Issue a new champion. The holdback measures it afresh, from the day that it starts to serve."""
    if new_champion != champion(loop):
        loop.ledger.set("champion_since", str(loop.today()))
        loop.ledger.set("holdback", False)
    issue(loop, reason, new_champion, by)
