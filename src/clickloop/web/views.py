"""What each view's template is given. A view takes the loop and its address's query."""

import calendar
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from itertools import islice
from typing import Any

from clickloop.chance import percent
from clickloop.errors import BadInput
from clickloop.steps import status, training
from clickloop.steps.exploration import report
from clickloop.steps.views import judgments as queries
from clickloop.steps.views import kept
from clickloop.steps.views import models as cards
from clickloop.steps.views import overview as summary
from clickloop.steps.views import signals as checks
from clickloop.store import days, newest
from clickloop.store import experiments as tests
from clickloop.store.loop import Loop
from clickloop.web import pages
from clickloop.web.charts import Bar, Bars, Lines

MONTHS = 3
LONGEST_QUERY = 1000
EVENTS = 300

Asked = Mapping[str, str]
Context = dict[str, Any]


def overview(loop: Loop, asked: Asked) -> Context:
    found, scored = summary.overview(loop), kept.quality(loop)
    quality = scored and Lines(
        "Ranking quality",
        "NDCG@10 by the loop's own judgments, so read the trend and not the level.",
        [date.fromisoformat(row["day"]) for row in scored],
        {
            "as shown": [row["shown"] for row in scored],
            "the engine's order": [row["engine"] for row in scored],
        },
        "{:.2f}".format,
        events={day: f"{challenger} won" for day, challenger in found.promotions.items()},
        width=760,
    )
    return {"overview": found, "quality": quality}


def signals(loop: Loop, asked: Asked) -> Context:
    built, today = {day.day: day for day in days.built(loop)}, loop.now()
    latest = max((day for day in built if day < today), default=max(built, default=today))
    chosen = parse_day(asked["day"]) if asked.get("day") else latest
    # The calendar stays put while its days are opened, and pages back from the newest by whole screens.
    end = _month(latest) - (_month(latest) - _month(chosen)) // MONTHS * MONTHS
    first, last = _first_day(end - MONTHS + 1), _first_day(end + 1) - timedelta(1)
    shown = [day for day in built.values() if first <= day.day <= last]
    rates = {day.day: rate for day in shown if (rate := day.join_rate) is not None}
    aside = sum((Counter(day.output.summary["counts"].get("set_aside")) for day in shown), Counter[str]())
    caption = "The share of clicks and feedback that join a logged list."
    return {
        "states": {day: checks.state(one, today) for day, one in built.items()},
        "chosen": chosen,
        "day": built.get(chosen),
        "failures": checks.failures(loop, built[chosen]) if chosen in built else [],
        "join_rate": rates.get(chosen),
        "months": {
            (start := _first_day(month)): calendar.Calendar().monthdatescalendar(start.year, start.month)
            for month in range(end - MONTHS + 1, end + 1)
        },
        "earlier": max((day for day in built if day < first), default=None),
        "later": min((day for day in built if day > last), default=None),
        "volume": list(islice(pages.pipeline(shown, shown[-1].day), 1)) if shown else [],
        "joined": rates
        and Lines("Join rate", caption, list(rates), {"joined": [*rates.values()]}, percent, holds=[0.9, 1]),
        "set_aside": pages.set_aside(aside, "Over the calendar's days."),
    }


def judgments(loop: Loop, asked: Asked) -> Context:
    if len(text := asked.get("q", "")) > LONGEST_QUERY:
        raise BadInput(f"A query can have {LONGEST_QUERY:,} characters at most.")
    snapshot = newest.snapshot(loop)
    return {"text": text, "snapshot": snapshot, "found": snapshot and queries.search(loop, snapshot, text)}


def experiments(loop: Loop, asked: Asked) -> Context:
    history = tests.history(loop)[::-1]
    if not (chosen := _pick({one.id: one for one in history}, asked, "experiment")):
        return {"chosen": None, "waiting_for": status.status(loop).waiting_for}
    looks = [look for look in (chosen.detail or {}).get("looks", []) if look["lift"] is not None]
    narrowing = looks and Lines(
        "Change in success, look by look",
        "The interval holds however often the gate looks. A win needs all of it above zero.",
        [date.fromisoformat(look["day"]) for look in looks],
        {"change": [look["lift"] for look in looks]},
        lambda value: f"{value:+.0%}" if value else "0",
        band=[(look["low"], look["high"]) for look in looks],
        holds=[0],
    )
    return {"chosen": chosen, "tested": summary.tested(loop, chosen), "history": history, "looks": narrowing}


def models(loop: Loop, asked: Asked) -> Context:
    every = cards.every(loop)
    context = {"models": every, "waits_for": training.waits_for(loop)}
    if not (chosen := _pick({one.output.id: one for one in every}, asked, "model")):
        return context | {"chosen": None}
    snapshot, won = cards.lineage(loop, chosen.output)
    shares = Counter(chosen.output.summary.get("importances")).most_common(12)
    importances = Bars(
        "What it ranks by", "Each feature's share of importance.", [Bar(*s) for s in shares], percent
    )
    return context | {"chosen": chosen, "snapshot": snapshot, "won": won, "importances": importances}


def exploration(loop: Loop, asked: Asked) -> Context:
    found = report(loop)
    return {"report": found, "grids": [_grid(pair) for pair in found["pairs"][:4]] if found else []}


def diagnosis(loop: Loop, asked: Asked) -> Context:
    found = kept.diagnosis(loop)
    return {"diagnosis": found, "charts": list(pages.measurements(found["measurements"])) if found else []}


def history(loop: Loop, asked: Asked) -> Context:
    events = status.history(loop)
    return {"events": events[::-1][:EVENTS], "more": max(0, len(events) - EVENTS)}


VIEWS: dict[str, Callable[[Loop, Asked], Context]] = {
    view.__name__: view
    for view in (overview, signals, judgments, experiments, models, exploration, diagnosis, history)
}


def parse_day(text: str) -> date:
    try:
        if 1 < (day := date.fromisoformat(text)).year < 9999:
            return day
    except ValueError:
        pass
    raise BadInput("That is not a day. Write it as 2026-03-04.")


def _grid(pair: Mapping[str, Any]) -> Context:
    cells = [
        [{"count": count, "total": total} for count, total in zip(*rows, strict=True)]
        for rows in zip(pair["judged"], pair["candidates"], strict=True)
    ]
    return {"features": pair["features"], "bands": pair["bands"], "cells": cells}


def _pick(newest_first: Mapping[str, Any], asked: Asked, kind: str) -> Any:
    if "id" in asked and asked["id"] not in newest_first:
        raise BadInput(f"This loop has no such {kind}.")
    return newest_first[asked["id"]] if "id" in asked else next(iter(newest_first.values()), None)


def _month(day: date) -> int:
    return day.year * 12 + day.month - 1


def _first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)
