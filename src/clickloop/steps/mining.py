"""Builds boosts, affinities and vocabulary from the passed days."""

import logging
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from clickloop.steps import signals
from clickloop.store import days, files, hops
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql

log = logging.getLogger(__name__)
VERSION = 1


def boosts(loop: Loop, today: date | None = None) -> Output:
    """From every day before `today`, since the half-life does the forgetting."""
    chosen = loop.settings.boosts

    def write(sql: Sql, newest: date, folder: Path) -> Summary:
        from clickloop.mining import boosts

        return boosts.write(sql, newest, chosen, folder)

    # Switching them on changes no boost.
    return _mine(loop, Hop.BOOSTS, today, chosen.model_dump(mode="json", exclude={"enabled"}), write)


def affinities(loop: Loop, before: date | None = None) -> Output:
    """From what happened strictly before `before`, so that the ranker can have them as a feature."""
    chosen = loop.settings.affinities

    def write(sql: Sql, newest: date, folder: Path) -> Summary:
        from clickloop.mining import affinities

        return affinities.write(sql, newest, chosen.top, folder)

    return _mine(loop, Hop.AFFINITIES, before, chosen.model_dump(mode="json"), write)


def vocabulary(loop: Loop, today: date | None = None) -> Output:
    """Vetoed entries are in its files. They are left out wherever it is read, so a veto acts at once."""
    used: dict[str, Any] = loop.settings.vocabulary.model_dump(mode="json") | {
        "gap_minutes": loop.settings.signals.visit_gap_minutes,
        "short_dwell": loop.settings.judgments.short_dwell_seconds,
    }

    def write(sql: Sql, _: date, folder: Path) -> Summary:
        from clickloop.mining import vocabulary

        return vocabulary.write(sql, folder, used["min_users"], used["gap_minutes"], used["short_dwell"])

    return _mine(loop, Hop.VOCABULARY, today, used, write)


BUILDERS: dict[Hop, Callable[[Loop, date | None], Output]] = {
    Hop.BOOSTS: boosts,
    Hop.AFFINITIES: affinities,
    Hop.VOCABULARY: vocabulary,
}


def _mine(
    loop: Loop,
    hop: Hop,
    before: date | None,
    settings: dict[str, Any],
    mine: Callable[[Sql, date, Path], Summary],
) -> Output:
    with loop.lock("writer"):
        window = signals.window(loop, before, settings.get("window_days", float("inf")))
        newest = window[-1].day

        def write(folder: Path) -> Summary:
            log.info("Mining %s from %s to %s", hop, window[0].day, newest)
            with loop.sql() as sql:
                days.read(sql, window)
                summary = mine(sql, newest, folder)
            return summary | {
                "first_day": str(window[0].day),
                "last_day": str(newest),
                "searches": sum(day.searches for day in window),
                "settings": settings,
            }

        fingerprint = files.digest(VERSION, [day.output.fingerprint for day in window], settings)
        return hops.guard(loop, hop, str(newest), fingerprint, write)
