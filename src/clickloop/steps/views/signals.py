"""The days of signals, and the rows behind one day's failed expectations."""

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from clickloop.signals import health
from clickloop.store import days, suites
from clickloop.store.days import Day
from clickloop.store.hops import Hop
from clickloop.store.loop import Loop

SAMPLES = 5
# For each measure of the suite that counts signals set aside, their reasons.
REASONS = {
    "unjoined": ("orphan", "no_list", "missing_query_id", "missing_target"),
    "not_shown": ("not_shown",),
    "reused": ("reused_id",),
    "bots": ("bot",),
    "unreadable": health.UNREADABLE,
    "unknown_types": ("unknown_type",),
}


@dataclass(frozen=True)
class Failure:
    message: str
    blocks: bool
    samples: list[dict[str, Any]]


def state(day: Day, now: date) -> str:
    """A day that is not over has only part of its signals, so its checks say little."""
    if day.decision:
        return "accepted" if day.status == "passed" else "excluded"
    if day.day == now:
        return "arriving"
    return "warned" if day.status == "passed" and day.warnings else day.status


def failures(loop: Loop, day: Day) -> list[Failure]:
    if not (messages := day.problems + day.warnings):
        return []
    expectations = json.loads(suites.locate(loop.home, Hop.SIGNALS).read_text())["expectations"]
    with loop.sql() as sql:
        days.read(sql, [day], "set_aside")

        def samples(measure: str) -> list[dict[str, Any]]:
            return sql.rows("views/samples", measure=measure, reasons=REASONS.get(measure, ()), most=SAMPLES)

        return [Failure(one, one in day.problems, samples(_measure(one, expectations))) for one in messages]


def _measure(message: str, expectations: list[dict[str, Any]]) -> str:
    """The ledger keeps a failure's message only. The expectation is the one whose description it fills."""
    for one in expectations:
        words = re.split(r"\{.*?\}", one.get("description") or "")
        if re.fullmatch(".*".join(map(re.escape, words)), message):
            return str(one["kwargs"].get("column", "")).removesuffix("_at_least")
    return ""
