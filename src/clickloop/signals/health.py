"""Summarises a day for the signals suite, which alone holds the thresholds."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from statistics import median_high, median_low
from typing import Any

from clickloop.chance import Share

BASELINE_WEEKS = 4
UNREADABLE = (
    *("bad_list", "bad_value", "list_too_long", "not_utf8", "spreadsheet_number"),
    *("missing_query_id", "missing_target", "missing_type"),
)


def searches(counts: Mapping[str, Mapping[str, int]]) -> int:
    return sum(counts.get("searches", {}).values())


def baseline(day: date, volumes: Mapping[date, int]) -> int | None:
    """The usual volume on this weekday. The low median keeps a sale from raising it."""
    recent = {
        other: volume
        for other, volume in volumes.items()
        if volume and 0 < (day - other).days <= 7 * BASELINE_WEEKS
    }
    same = [volume for other, volume in recent.items() if other.weekday() == day.weekday()]
    if len(same) == 1:
        return min(same[0], median_low(recent.values()))  # That one day may itself have been a sale.
    return median_low(same) if same else None


def share_after_gap(day: date, volumes: Mapping[date, int]) -> float | None:
    """After a silent week, the volume against a typical earlier day. A wrong clock makes such a day."""
    earlier = sorted(other for other, volume in volumes.items() if volume and other < day)
    if not earlier or not volumes[day] or (day - earlier[-1]).days <= 7:
        return None
    return volumes[day] / median_high(volumes[other] for other in earlier[-7 * BASELINE_WEEKS :])


def summarize(
    day: date, counts: Mapping[str, Mapping[str, int]], volumes: Mapping[date, int]
) -> dict[str, Any]:
    read, used, aside, found, ids, responses = (
        Counter(counts.get(measure, {}))
        for measure in ("read", "used", "set_aside", "searches", "ids", "responses")
    )
    volume, usual = found.total(), baseline(day, volumes)
    unjoined = (
        responses["orphan"]
        + responses["no_list"]
        + responses["missing_query_id"]
        + responses["missing_target"]
    )
    joined = responses[""] + responses["repeat"] + responses["not_shown"]
    faults = {
        "unlisted": (found["no_list"], volume),
        "empty_lists": (found["empty_list"], volume),
        "unjoined": (unjoined, unjoined + joined),
        "not_shown": (responses["not_shown"], joined),
        "reused": (aside["reused_id"], aside["reused_id"] + used.total()),
        "bots": (ids["bot"], ids["bot"] + volume),
        "unreadable": (sum(aside[reason] for reason in UNREADABLE), read.total()),
        "unknown_types": (aside["unknown_type"], read.total()),
    }
    summary: dict[str, Any] = {
        "day": day.isoformat(),
        "counts": counts,
        "read": read.total(),
        "own_signals": read.total() - aside["other_application"] - aside["duplicate"],
        "unaccounted": read.total() - used.total() - aside.total(),
        "searches": volume,
        "responses": joined,
        "share_after_gap": share_after_gap(day, volumes),
        "baseline": usual or 0,
        "volume_share": volume / usual if usual else None,
    }
    for name, (count, total) in faults.items():
        summary[name] = count / total if total else 0.0
        summary[f"{name}_at_least"] = Share(count, total).at_least
    return summary
