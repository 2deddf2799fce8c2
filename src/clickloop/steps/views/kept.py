"""Figures too slow to work out for a page. They name no query, document or user, so none needs erasing."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from clickloop.errors import Waiting
from clickloop.store import newest
from clickloop.store.loop import Loop

if TYPE_CHECKING:
    from clickloop.diagnosis.report import Diagnosis

QUALITY_DAYS = 366


def keep_quality(loop: Loop) -> dict[str, Any]:
    """Score the window's days again, and return the newest. A day before the window keeps its last score."""
    from clickloop.steps.evaluation import live_quality

    snapshot = newest.snapshot(loop)
    if not snapshot or not (scored := live_quality(loop, snapshot)):
        raise Waiting("No search can be scored until a snapshot has judged its results.")
    earlier = [row for row in quality(loop) if row["day"] < snapshot.summary["first_day"]]
    rows = earlier + [row | {"day": str(row["day"])} for row in scored]
    loop.ledger.set("quality", rows[-QUALITY_DAYS:])
    return dict(rows[-1])


def quality(loop: Loop) -> list[dict[str, Any]]:
    return loop.ledger.get("quality") or []


def keep_diagnosis(loop: Loop, found: "Diagnosis") -> None:
    unquoted = replace(found, symptoms=tuple(replace(one, examples=()) for one in found.symptoms))
    loop.ledger.set("diagnosis", outline(unquoted))


def diagnosis(loop: Loop) -> dict[str, Any] | None:
    return loop.ledger.get("diagnosis") or None


def outline(found: "Diagnosis") -> dict[str, Any]:
    """What the report and the page both show, as plain data."""
    coverage = found.facts.coverage
    return {
        "headline": found.headline,
        "scope": found.scope,
        "symptoms": [asdict(one) for one in found.symptoms],
        "readings": [asdict(one) for one in found.readings],
        "measurements": found.document()["measurements"],
        "grid": None if isinstance(coverage, str) or not coverage.worst else asdict(coverage.worst),
    }
