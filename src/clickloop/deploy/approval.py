"""Keeps to one open request for approval in Airflow, however often the gate runs."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clickloop.store.loop import Loop

OPEN_FOR = timedelta(hours=12)
_KEY = "request_open_until"


def open_request(loop: "Loop") -> None:
    """It lapses by itself, so that a run that died holding it cannot silence the gate for good."""
    loop.ledger.set(_KEY, (datetime.now(UTC) + OPEN_FOR).isoformat())


def close_request(loop: "Loop") -> None:
    loop.ledger.set(_KEY, False)


def request_is_open(loop: "Loop") -> bool:
    until = loop.ledger.get(_KEY)
    return bool(until) and datetime.now(UTC) < datetime.fromisoformat(until)
