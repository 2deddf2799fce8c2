"""Renders pages. Templates escape every value, since queries and ids come from the public."""

from collections.abc import Iterator
from datetime import timedelta

import jinja2

from clickloop.chance import percent
from clickloop.diagnosis import window
from clickloop.diagnosis.facts import Facts
from clickloop.diagnosis.report import Diagnosis
from clickloop.web.charts import Bar, Bars

CHARTED_DAYS = 90
LISTED_DAYS = 10

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("clickloop.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {"percent": percent, "thousands": "{:,}".format}


def diagnosis(found: Diagnosis) -> str:
    """One file, with no script and nothing from another host."""
    facts = found.facts
    blocked = [day for day in facts.days if day.status == "blocked"]
    aside = [
        Bar(reason, count) for reason, count in sorted(facts.set_aside.items(), key=lambda pair: -pair[1])
    ]
    return templates.get_template("diagnosis.html").render(
        diagnosis=found,
        charts=[*_measurements(facts), *_pipeline(facts)],
        set_aside=Bars("Signals set aside", "List them with `clickloop signals --set-aside REASON`.", aside),
        grid=None if isinstance(facts.coverage, str) else facts.coverage.worst,
        blocked=blocked[::-1][:LISTED_DAYS],
        more_blocked=max(0, len(blocked) - LISTED_DAYS),
    )


def _measurements(facts: Facts) -> Iterator[Bars]:
    if any(rank.count for rank in facts.log.ranks):
        bars = [Bar(str(rank), clicks.rate or 0) for rank, clicks in enumerate(facts.log.ranks, 1)]
        yield Bars("Click rate by rank", "Clicks over the searches that showed each rank.", bars, percent)
    if not isinstance(facts.grades, str):
        bands = zip(window.EXAMINE_BANDS, facts.grades.bands, strict=True)
        bars = [Bar(band, count) for band, count in bands]
        yield Bars("Judgments by examines", "A grade with few examines is mostly its prior.", bars)


def _pipeline(facts: Facts) -> Iterator[Bars]:
    """A day with no signals keeps its place, so that an outage shows."""
    if not facts.days:
        return
    last = facts.window_days[-1] if facts.window_days else facts.days[-1].day
    built = {day.day: day for day in facts.days if 0 <= (last - day.day).days < CHARTED_DAYS}
    volumes, unjoined = [], []
    for offset in range((last - min(built)).days + 1):
        date = min(built) + timedelta(offset)
        label = f"{date:%b} {date.day}"
        if day := built.get(date):
            tone = "bad" if day.status == "blocked" else ""
            volumes.append(Bar(label, day.searches, tone, day.output.summary["baseline"] or None))
            unjoined.append(Bar(label, day.output.summary["unjoined"], tone))
        else:
            volumes.append(Bar(label, 0))
            unjoined.append(Bar(label, 0))
    yield Bars("Searches by day", "A tick is that weekday's usual volume. Blocked days are red.", volumes)
    if any(bar.value for bar in unjoined):
        yield Bars(
            "Clicks that join no list", "The share of each day's clicks and feedback.", unjoined, percent
        )
