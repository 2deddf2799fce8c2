"""Measures the days that judgments come from, and the judgments themselves."""

from dataclasses import dataclass

import pyarrow as pa

from clickloop.chance import Share
from clickloop.diagnosis.findings import EXAMPLES, Examples, examples
from clickloop.settings.judgments import JudgmentSettings
from clickloop.store.sql import Sql

THIN_EXAMINES = 5
EXAMINE_BANDS = ("0-1", "2-5", "6-20", "21-100", "over 100")
# A thin pair's grade is extreme when it is this high, or this far from a fixed prior's mean.
HIGHEST_GRADE = 0.9
FURTHEST_FROM_PRIOR = 0.15
# Two click rates differ when one is this many times the other, beyond chance.
RATE_RATIO = 1.5
FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Contrast:
    """Documents or queries that differ between groups of searches, of those with enough traffic to test."""

    differing: Share
    examples: Examples
    click_share: float = 0


@dataclass(frozen=True)
class Repeats:
    """Of `followers` of an earlier search for the query, `varied` got another list than it did.

    Of users' `repeats`, `own` matched only their own last list, and `others` only the last user's.
    """

    followers: int
    varied: int
    repeats: int
    own: int
    others: int


@dataclass(frozen=True)
class Window:
    searches: int
    segments: int
    conversion_only: Share
    drift: Contrast
    changed: Contrast
    segment_clicks: Contrast
    segment_lists: Contrast
    repeats: Repeats


@dataclass(frozen=True)
class Grades:
    judgments: int
    median_examines: float
    bands: tuple[int, ...]
    thin: Share
    extreme: Share
    extreme_examples: Examples
    priced_pairs: int
    priced_queries: int
    price_correlation: float | None


def measure(sql: Sql, listed: pa.Table, settings: JudgmentSettings) -> Window:
    """Reads the window's `searches` and `actions`, and leaves the table `showings`."""
    sql.register("listed", listed)
    sql.view("diagnosis/windowed")
    sql.table("diagnosis/shown_lists")
    sql.table("diagnosis/showings")
    sql.drop("shown_lists")
    [totals] = sql.rows("diagnosis/window_totals", long_dwell=settings.long_dwell_seconds)
    [changed] = sql.rows("diagnosis/changed_documents", examples=EXAMPLES)
    clicks = lists = Contrast(Share(0, 0), ())
    if totals["segments"] > 1:
        clicks = _click_rates(sql, by="segment")
        [row] = sql.rows("diagnosis/segment_lists", false_alarms=FALSE_ALARMS, examples=EXAMPLES)
        lists = Contrast(Share(row["differing"], row["tested"]), examples(row["examples"]))
    return Window(
        searches=totals["searches"],
        segments=totals["segments"],
        conversion_only=Share(totals["converted"], totals["confirmed"]),
        drift=_click_rates(sql, by="time"),
        changed=Contrast(Share(changed["changed"], changed["documents"]), examples(changed["examples"])),
        segment_clicks=clicks,
        segment_lists=lists,
        repeats=Repeats(**sql.rows("diagnosis/repeats", by_segment=settings.segments)[0]),
    )


def measure_grades(sql: Sql, listed: pa.Table, settings: JudgmentSettings) -> Grades | None:
    """Reads the views `judgments` and `actions`."""
    sql.register("listed", listed)
    prior = settings.prior
    [row] = sql.rows(
        "diagnosis/evidence",
        thin=THIN_EXAMINES,
        highest=HIGHEST_GRADE,
        furthest=FURTHEST_FROM_PRIOR,
        prior_mean=prior[0] / sum(prior) if isinstance(prior, tuple) else None,
        examples=EXAMPLES,
    )
    if not (judgments := row["judgments"]):
        return None
    [price] = sql.rows("diagnosis/price_following", thin=THIN_EXAMINES)
    return Grades(
        judgments=judgments,
        median_examines=row["median_examines"],
        bands=tuple(row["bands"]),
        thin=Share(row["thin"], judgments),
        extreme=Share(row["extreme"], judgments),
        extreme_examples=examples(row["examples"]),
        priced_pairs=price["pairs"],
        priced_queries=price["queries"],
        price_correlation=price["correlation"],
    )


def _click_rates(sql: Sql, by: str) -> Contrast:
    sql.table("diagnosis/contrasts", by=by)
    [row] = sql.rows(
        "diagnosis/contrast_totals", by=by, ratio=RATE_RATIO, false_alarms=FALSE_ALARMS, examples=EXAMPLES
    )
    return Contrast(Share(row["differing"], row["tested"]), examples(row["examples"]), row["click_share"])
