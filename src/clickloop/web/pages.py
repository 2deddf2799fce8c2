"""Renders pages. Templates escape every value, since queries and ids come from the public."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import jinja2

from clickloop.chance import percent
from clickloop.diagnosis.report import Diagnosis
from clickloop.steps.views import kept
from clickloop.store.days import Day
from clickloop.web.charts import Bar, Bars

CHARTED_DAYS = 90
LISTED_DAYS = 10


def short(day: date) -> str:
    return f"{day:%b} {day.day}"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("clickloop.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "percent": percent,
    "thousands": "{:,}".format,
    "change": "{:+.1%}".format,
    "short": short,
    "words": lambda name: name.replace("_", " "),
}


def diagnosis(found: Diagnosis) -> str:
    """One file, with no script and nothing from another host."""
    facts, outline = found.facts, kept.outline(found)
    blocked = [day for day in facts.days if day.status == "blocked"]
    last = facts.window_days[-1] if facts.window_days else max((day.day for day in facts.days), default=None)
    return templates.get_template("diagnosis.html").render(
        diagnosis=outline,
        facts=facts,
        charts=[*measurements(outline["measurements"]), *(pipeline(facts.days, last) if last else ())],
        set_aside=set_aside(facts.set_aside, "List them with `clickloop signals --set-aside REASON`."),
        blocked=blocked[::-1][:LISTED_DAYS],
        more_blocked=max(0, len(blocked) - LISTED_DAYS),
    )


def set_aside(counts: Mapping[str, int], caption: str) -> Bars:
    return Bars("Signals set aside", caption, [Bar(*pair) for pair in Counter(counts).most_common()])


def measurements(measured: Mapping[str, Any]) -> Iterator[Bars]:
    if any(measured["ctr_by_rank"]):
        bars = [Bar(str(rank), rate) for rank, rate in enumerate(measured["ctr_by_rank"], 1)]
        yield Bars("Click rate by rank", "Clicks over the searches that showed each rank.", bars, percent)
    if evidence := measured["judgment_evidence"]:
        bars = [Bar(*band) for band in evidence["by_examines"].items()]
        yield Bars("Judgments by examines", "A grade with few examines is mostly its prior.", bars)


def pipeline(days: Sequence[Day], last: date) -> Iterator[Bars]:
    """A day with no signals keeps its place, so that an outage shows."""
    if not (built := {day.day: day for day in days if 0 <= (last - day.day).days < CHARTED_DAYS}):
        return
    volumes, unjoined = [], []
    for offset in range((last - min(built)).days + 1):
        label = short(on := min(built) + timedelta(offset))
        if day := built.get(on):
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
